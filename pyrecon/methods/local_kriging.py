"""Kriging with an autoregressive model that varies over the grid, learned in turns with the gaps that it fills."""

import numpy as np

from pyrecon.kernels.stencil import Filters, zero_field
from pyrecon.methods.local_filters import FilterLearner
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
_MEMORY = 0.1
_SHORT = 8  # snapshots. In a shorter record the longest space axis plays the part of time.
_LONG = 24  # snapshots, from which each point's time mean is taken off


class LocalKriging:
    """Fills `trial.problem`, whose values must hold a start, for as long as the trial's error falls.

    A `thrifty` run gives up a few percent of accuracy for about half the time.
    """

    name = "local kriging"

    def __init__(self, trial: Trial, thrifty: bool) -> None:
        problem = trial.problem
        shape = problem.values.shape
        last = len(shape) - 1 if shape[-1] >= _SHORT else 1 + int(np.argmax(shape[1:]))
        self._order = (*(axis for axis in range(1, len(shape)) if axis != last), 0, last)
        self._times, self._thrifty = shape[last], thrifty
        self._tolerance = _DEEP_TOLERANCE if trial.deep_share > _DEEP_SHARE else _SHALLOW_TOLERANCE
        self._steps = int(np.clip(_STEP_VALUES // problem.values.size, *_STEPS))
        self._fluid = ~np.broadcast_to(problem.solid, shape).transpose(self._order)[
            ..., : self._times if problem.solid.shape[last] > 1 else 1
        ].all(axis=(-2, -1))
        self._trial, self._report = trial, problem.report
        self._units = trial.units[:, None].astype(problem.values.dtype)
        self._means = np.tile(problem.survey.levels()[:, None], (int(self._fluid.sum()), 1, 1))
        point = np.full(self._fluid.shape, -1)
        point[self._fluid] = np.arange(len(self._means))
        *place, component, time = (trial.index[axis] for axis in self._order)
        self._judged = (point[*place], component, time)
        self.history: list[float] = []

        affordable = problem.survey.measured_count // _SAMPLES_PER_COEFFICIENT // shape[0] ** 2
        self._taps = max(min(_COEFFICIENTS // shape[0], _MOST_TAPS, affordable), 5)
        self._use(first_taps((*self._fluid.shape, self._times), self._taps), trial.missing)
        self._load(problem.values, trial.missing, self._means)
        dead = (problem.survey.point_counts <= shape[-1] // 20) & (problem.gap_counts > 0)
        self._learn(centre=last == len(shape) - 1 and self._times >= _LONG, has_dead=bool(dead.any()))
        self.hints = self._hints(shape) if last == len(shape) - 1 else []
        self._store(problem.values, trial.missing)

    def finish(self, problem: Problem, missing: np.ndarray, before: np.ndarray) -> None:
        """Fill again, now that some of the values that were filled `before` are measured."""
        # The news travel far with the rough filters; the fine ones would need many steps for that.
        self._load(problem.values - before, missing, 0)
        self._relax(*self._rough)
        news = self._values
        news *= self._scratch[0] != 0
        self._load(problem.values, missing, self._means)
        self._values += news
        self._relax(self._learner, self._filters)
        self._store(problem.values, missing)

    def _learn(self, centre: bool, has_dead: bool) -> None:
        # A dead sensor's time mean can be learned only while the means are still part of the field.
        self._centred = centre and not has_dead
        self._best, self._moves = np.inf, np.zeros(())
        for ridge in _ROUGH_RIDGES:
            self._round(ridge, local=ridge < _ROUGH_RIDGES[0] and not (has_dead or self._thrifty), always=True)
        self._rough = self._kept[:2]
        taps = choose_taps(self._fluid, self._values, self._learner.trust, self._times, self._taps)
        if taps is not None:
            self._use(taps, self._trial.missing)
        for ridge in _SENSOR_RIDGES * has_dead:
            self._round(ridge, local=False)
        self._centred = centre
        for done, ridge in enumerate(_FINE_RIDGES[has_dead:]):
            if self._round(ridge, local=True) < (_FAIR_GAIN if done > 1 or self._thrifty else _SMALL_GAIN):
                break
        self._learner, self._filters, self._means = self._kept

    def _round(self, ridge: float, local: bool, always: bool = False) -> float:
        """Fit the filters and refill. Returns the share of the trial's error gained; a loss is undone."""
        live = self._values[..., : self._times]
        before = self._values.copy(), self._means
        if self._centred:
            drift = live.mean(axis=-1, keepdims=True)
            live -= drift
            self._means = self._means + drift * self._units
        filters = self._learner.fit(self._values, ridge, local)
        self._relax(self._learner, filters)
        moves = np.subtract(self._values, before[0], out=self._scratch[1])
        moves[..., : self._times] += (self._means - before[1]) / self._units
        self._moves = self._moves * _MEMORY + np.einsum("pct,pct->pc", moves, moves)
        point, component, _ = self._judged
        score = self._trial.score(
            self._values[self._judged] * self._units[component, 0] + self._means[point, component, 0]
        )
        gain = 1 - score / self._best if self._best else 0.0
        if always or gain > 0:
            self._best, self._kept = score, (self._learner, filters, self._means)
        else:
            self._values[...], self._means = before
        self.history.append(score)
        self._report(Progress(self.name, len(self.history), len(_ROUGH_RIDGES + _SENSOR_RIDGES + _FINE_RIDGES)))
        return gain

    def _hints(self, shape: tuple[int, ...]) -> list[np.ndarray]:
        """Means over each point's gaps: the variance if all else were known, and the squared move of the last round."""
        variances = self._scratch[0]
        counts = np.maximum(np.count_nonzero(variances, axis=-1), 1)
        hints = np.zeros((2, *shape[:-1]))
        hints[:, :, self._fluid] = (variances.sum(axis=-1) / counts).T, (self._moves / counts).T
        return list(hints)

    def _relax(self, learner: FilterLearner, filters: Filters) -> None:
        learner.stencil.relax(
            self._values, filters, learner.unit_weights, self._has_gaps, self._scratch, self._steps, self._tolerance
        )

    def _use(self, taps: np.ndarray, missing: np.ndarray) -> None:
        free = self._points(missing)
        dtype = self._units.dtype
        gaps = zero_field(len(free), 1, self._times, dtype)
        np.mean(free, axis=1, keepdims=True, dtype=dtype, out=gaps[..., : self._times])
        self._learner = FilterLearner(self._fluid, taps, len(self._units), self._times, gaps, self._thrifty)

    def _load(self, values: np.ndarray, missing: np.ndarray, means: np.ndarray | float) -> None:
        self._scratch = []
        self._values, *self._scratch = (zero_field(*self._means.shape[:2], self._times, values.dtype) for _ in range(5))
        live = self._values[..., : self._times]
        np.subtract(self._points(values), np.asarray(means, values.dtype), out=live)
        live /= self._units
        live[np.isnan(live)] = 0  # solids that move, or that only some components have
        free = self._points(missing)
        self._scratch[0][..., : self._times] = free
        self._has_gaps = free.any(axis=(1, 2))

    def _store(self, values: np.ndarray, missing: np.ndarray) -> None:
        live = self._values[..., : self._times]
        live *= self._units
        live += self._means.astype(values.dtype)
        values.transpose(self._order)[self._fluid] = np.where(self._points(missing), live, self._points(values))
        del self._values
        self._scratch = []

    def _points(self, array: np.ndarray) -> np.ndarray:
        return array.transpose(self._order)[self._fluid]
