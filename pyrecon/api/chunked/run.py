"""A repair or an upscaling that runs window by window, here or on a cluster."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import xarray as xr

from pyrecon.api import solids
from pyrecon.api.chunked.outline import Outline
from pyrecon.api.chunked.pieces import Cut, Load, Piece, fade_in, solve
from pyrecon.api.chunked.summary import Totals
from pyrecon.api.chunked.windows import FADE, Window, plan_windows
from pyrecon.api.grids import coordinates_by_letter
from pyrecon.api.progress import reporting
from pyrecon.api.series import open_series
from pyrecon.cluster import map_in_order, workers_of
from pyrecon.errors import InputError
from pyrecon.memory import in_units, usable_memory
from pyrecon.methods.problem import Progress

Call = tuple[Callable[[Any], Any], Any]
_SPREAD_SNAPSHOTS = 500  # a series is not cut finer than this just to employ more workers
_WORKER_SHARE = 0.6  # above it a Dask worker starts to spill


class ChunkedRun:
    """`load` brings a stretch of the outline's data into memory. `members` are those wanted besides the data."""

    def __init__(
        self,
        operation: Callable[..., Any],
        outline: Outline,
        options: Mapping[str, Any],
        memory: int | None = None,
        client: Any = None,
        members: Sequence[str] = (),
        load: Load = xr.Dataset.compute,
    ) -> None:
        self.outline, self._operation, self._client, self._load = outline, operation, client, load
        self._options, self._members = dict(options), members
        self._watchers = [self._options.pop(name, None) for name in ("progress", "callback")]
        workers = list(workers_of(client).values()) if client else []
        limits = [int(_WORKER_SHARE * worker["memory_limit"]) for worker in workers if worker["memory_limit"]]
        longest = outline.longest_window(memory or min([usable_memory(), *limits]), len(members))
        if longest < (advisable := outline.advisable_window()):
            warnings.warn(
                f"chunks of only {longest} snapshots fit in memory, which costs accuracy; "
                f"allow {in_units(outline.memory_needed(len(members), advisable))} if you can",
                stacklevel=2,
            )
        if workers:
            longest = min(longest, max(_SPREAD_SNAPSHOTS, advisable, outline.snapshots // len(workers)))
        self.windows = plan_windows(outline.snapshots, longest)
        if outline.grid.periodic[-1] and len(self.windows) > 1:
            raise InputError("time cannot wrap around in a series that is taken in chunks; leave it out of periodic=")
        self.totals: Totals | None = None  # of the last complete run

    def pieces(self) -> Iterator[Piece]:
        """The result in order of time. Whoever drops each piece before asking for the next holds one window."""
        totals, tail = Totals(self.outline, len(self.windows), self._inferred_solid is not None), None
        for piece, rest in self._map("Chunks", self.calls(self._members)):
            totals.add(piece)
            yield fade_in(piece, tail, self.outline.time)
            tail = rest
            del piece
        self.totals = totals

    def calls(self, members: Sequence[str]) -> list[Call]:
        """For each window, the function that solves it, and the stretches of unread data to give that function."""
        return [self._call(window, members) for window in self.windows]

    def kept(self, window: Window) -> range:
        """The snapshots of the result that a window's piece holds."""
        factor = self.outline.time_factor
        stop = self.outline.lattice.fine[-1] if window.is_last else (window.kept.stop - FADE) * factor
        return range(window.kept.start * factor, stop)

    def _call(self, window: Window, members: Sequence[str]) -> Call:
        outline, options = self.outline, dict(self._options)
        stretches = window.stretches(self._survey[1]) if len(self.windows) > 1 else [window.read]
        index = np.concatenate(stretches)
        if self._inferred_solid is not None:
            options["solid"] = self._inferred_solid
        if len(self.windows) > 1:
            given = coordinates_by_letter(outline.series, options.get("coords"))
            options["coords"] = given | {"t": outline.grid.times[index]}
            options |= {name: self._mask_at(options[name], index) for name in ("solid", "holdout") if name in options}
        if outline.upscales or not outline.model:
            options["progress"] = False
        start = int(np.searchsorted(index, window.kept.start)) * outline.time_factor
        shared = 0 if window.is_last else FADE * outline.time_factor
        cut = Cut(outline.time, slice(start, start + len(self.kept(window)) + shared), shared)
        operation = partial(self._operation, **options)
        return partial(solve, load=self._load, operation=operation, members=members, cut=cut), [
            self._unread(stretch) for stretch in stretches
        ]

    def _unread(self, stretch: range) -> xr.Dataset:
        return self.outline.data.isel({self.outline.time: slice(stretch.start, stretch.stop)}, missing_dims="ignore")

    def _mask_at(self, mask: Any, index: np.ndarray) -> Any:
        """A mask that varies in time, for some snapshots. It may count them in the input or in the result."""
        outline = self.outline
        fine = np.add.outer(index * outline.time_factor, np.arange(outline.time_factor)).ravel()
        by_length = {outline.lattice.fine[-1]: fine[: len(fine) - outline.time_factor + 1], outline.snapshots: index}
        if isinstance(mask, xr.DataArray | xr.Dataset) and mask.sizes.get(outline.time) in by_length:
            return mask.isel({outline.time: by_length[mask.sizes[outline.time]]})
        for order in solids.possible_orders(outline.series.layout.letters):
            if "t" in order and len(order) == np.ndim(mask) and np.shape(mask)[order.index("t")] in by_length:
                return np.take(mask, by_length[np.shape(mask)[order.index("t")]], order.index("t"))
        return mask

    @cached_property
    def _survey(self) -> tuple[np.ndarray, np.ndarray]:
        """A first pass over the series: which (component, *space) and which (component, time) are ever measured."""
        outline = self.outline
        look = partial(_measured, load=self._load, axes=self._options.get("axes"), names=outline.names)
        points, snapshots = np.zeros(outline.series.shape[:-1], bool), np.zeros((len(outline.series.names), 0), bool)
        step = len(self.windows[0].read)
        calls = [(look, self._unread(range(start, start + step))) for start in range(0, outline.snapshots, step)]
        for in_space, in_time in self._map("Looking for solids", calls):
            points |= in_space
            snapshots = np.hstack([snapshots, in_time])
        return points, snapshots

    @cached_property
    def _inferred_solid(self) -> np.ndarray | bool | None:
        """`solid=` for every window, or None where the user, the file, a model or a single window decides."""
        outline = self.outline
        given = self._options.get("solid")
        is_decided = outline.series.own_solid() is not None if given is None else given is not True
        if is_decided or outline.model or len(self.windows) == 1:
            return None
        mask, layout = solids.infer_solid(~self._survey[0]), outline.series.layout
        return layout.outward(mask).squeeze(layout.letters.index("t")) if mask.any() else False

    def _map(self, stage: str, calls: Sequence[Call]) -> Iterable[Any]:
        values = map_in_order(self._client, calls) if self._client else (call(data) for call, data in calls)
        with reporting(*self._watchers) as report:
            for number in range(len(calls)):
                report(Progress(stage, number, len(calls)))
                yield next(values)


def _measured(stretch: xr.Dataset, load: Load, axes: str | None, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    components = open_series(load(stretch[names]), axes, names).components
    found = [(~mask.all(axis=-1), ~mask.all(axis=tuple(range(mask.ndim - 1)))) for mask in map(np.isnan, components)]
    return np.array([points for points, _ in found]), np.array([snapshots for _, snapshots in found])
