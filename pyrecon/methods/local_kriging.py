"""Kriging with an autoregressive model that varies over the grid, learned in turns with the gaps that it fills."""

import numpy as np

from pyrecon.kernels.stencil import Filters
from pyrecon.methods.local_filters import FilterLearner
from pyrecon.methods.point_series import PointLayout, PointSeries
from pyrecon.methods.problem import Problem, Progress
from pyrecon.methods.taps import choose_taps, first_taps
from pyrecon.methods.trial import Trial

# A large ridge makes the gaps' equations easy to solve, and each solution starts the next, harder one.
_ROUGH_RIDGES, _FINE_RIDGES = (1e-1, 1e-2), (1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-7, 1e-8)
_SENSOR_RIDGES = (1e-4, 1e-6)
_STEPS = (30, 80)
_STEP_VALUES = 100 << 20  # values × steps in a round: a small series can afford more steps
_SHALLOW_TOLERANCE, _DEEP_TOLERANCE = 3e-3, 3e-4  # the inside of a patch settles long after its edge
_DEEP_SHARE = 0.01
_SMALL_GAIN, _FAIR_GAIN = 0.005, 0.03  # of a round, to go on
_COEFFICIENTS, _MOST_TAPS, _SAMPLES_PER_COEFFICIENT = 96, 64, 25
_MEMORY = 0.1  # of a round's moves, in the next round
_LONG = 24  # snapshots, from which each point's time mean is taken off


class LocalKriging:
    """Fills `trial.problem`, whose values must hold a start, for as long as the trial's error falls.

    A `thrifty` run gives up a few percent of accuracy for about half the time.
    """

    name = "local kriging"
    _model: tuple[FilterLearner, Filters]  # of the best round

    def __init__(self, trial: Trial, thrifty: bool) -> None:
        problem = trial.problem
        self._trial, self._thrifty, self._layout = trial, thrifty, PointLayout(problem)
        self._judged = self._layout.locate(trial.index)
        steps = int(np.clip(_STEP_VALUES // problem.values.size, *_STEPS))
        self._effort = steps, _DEEP_TOLERANCE if trial.deep_share > _DEEP_SHARE else _SHALLOW_TOLERANCE
        self._moves = np.zeros(())
        self._least = np.inf
        self.history: list[float] = []

        levels = np.tile(problem.survey.levels()[:, None], (int(self._layout.fluid.sum()), 1, 1))
        series = self._series(problem.values, trial.missing, levels)
        self._learn(series)
        self._means = series.means
        self.hints = self._hints(series) if self._layout.along_time else []
        series.store(problem.values)

    def finish(self, problem: Problem, missing: np.ndarray, before: np.ndarray) -> None:
        """Fill again, now that some of the values that were filled `before` are measured."""
        # The news travel far with the rough filters; the fine ones would need many steps for that.
        series = self._series(problem.values - before, missing, 0 * self._means)
        series.relax(*self._rough_model, *self._effort)
        news = series.field[..., : self._layout.times] * series.free
        del series
        series = self._series(problem.values, missing, self._means)
        series.field[..., : self._layout.times] += news
        series.relax(*self._model, *self._effort)
        series.store(problem.values)

    def _series(self, values: np.ndarray, missing: np.ndarray, means: np.ndarray) -> PointSeries:
        return PointSeries(self._layout, values, missing, means, self._trial.units[:, None])

    def _learn(self, series: PointSeries) -> None:
        problem, fluid, times = self._trial.problem, self._layout.fluid, self._layout.times
        components, snapshots = problem.survey.snapshot_counts.shape
        affordable = problem.survey.measured_count // _SAMPLES_PER_COEFFICIENT // components**2
        count = max(min(_COEFFICIENTS // components, _MOST_TAPS, affordable), 5)
        centre = snapshots >= _LONG
        # A dead sensor's time mean can be learned only while the means are still part of the field.
        dead = bool(((problem.survey.point_counts <= snapshots // 20) & (problem.gap_counts > 0)).any())

        def learner_for(taps: np.ndarray) -> FilterLearner:
            return FilterLearner(fluid, taps, components, times, series.gap_shares(), self._thrifty)

        learner = learner_for(first_taps((*fluid.shape, times), count))
        for done, ridge in enumerate(_ROUGH_RIDGES):
            self._least = np.inf  # the rough rounds always stand
            self._round(series, learner, ridge, centre and not dead, local=done > 0 and not (dead or self._thrifty))
        self._rough_model = self._model
        if (taps := choose_taps(fluid, series.field, learner.trust, times, count)) is not None:
            learner = learner_for(taps)
        for ridge in _SENSOR_RIDGES * dead:
            self._round(series, learner, ridge, centre=False, local=False)
        for done, ridge in enumerate(_FINE_RIDGES[dead:]):
            enough = _FAIR_GAIN if done > 1 or self._thrifty else _SMALL_GAIN
            if self._round(series, learner, ridge, centre, local=True) < enough:
                break

    def _round(self, series: PointSeries, learner: FilterLearner, ridge: float, centre: bool, local: bool) -> float:
        """Fit the filters and refill. Returns the share of the trial's error gained; a loss is undone."""
        before = series.field.copy(), series.means
        if centre:
            series.centre()
        filters = learner.fit(series.field, ridge, local)
        series.relax(learner, filters, *self._effort)
        self._moves = _MEMORY * self._moves + series.squared_moves(*before)
        score = self._trial.score(series.at(self._judged))
        gain = 1 - score / self._least if self._least else 0.0
        if gain > 0:
            self._least, self._model = score, (learner, filters)
        else:
            series.field[...], series.means = before
        self.history.append(score)
        most = len(_ROUGH_RIDGES + _SENSOR_RIDGES + _FINE_RIDGES)
        self._trial.problem.report(Progress(self.name, len(self.history), most))
        return gain

    def _hints(self, series: PointSeries) -> list[np.ndarray]:
        """Signs of error per (component, *space): the model's own variance, and how far the last rounds moved."""
        sums = np.stack([series.lone_variances(), self._moves]) / np.maximum(series.free.sum(axis=-1), 1)
        hints = np.zeros((2, *self._trial.missing.shape[:-1]))
        hints[:, :, self._layout.fluid] = sums.swapaxes(1, 2)
        return list(hints)
