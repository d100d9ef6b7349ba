"""A repair or an upscaling that runs chunk by chunk, here or on a cluster."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import xarray as xr

from pyrecon.api import summaries
from pyrecon.api.chunked.chunks import Chunk, Load, Reader
from pyrecon.api.chunked.joining import joined
from pyrecon.api.chunked.outline import Outline
from pyrecon.api.chunked.pieces import Piece, Region, Solver
from pyrecon.api.chunked.planning import Planner
from pyrecon.api.chunked.summary import Totals
from pyrecon.api.chunked.survey import Call, Survey
from pyrecon.api.chunked.tiling import Place, Tiling
from pyrecon.api.progress import reporting
from pyrecon.api.refinement import fine_size
from pyrecon.cluster import map_in_order, workers_of
from pyrecon.errors import InputError
from pyrecon.memory import in_units, usable_memory
from pyrecon.methods.problem import Progress

_WORKER_SHARE = 0.6  # above it a Dask worker starts to spill


class ChunkedRun:
    """`load` brings a part of the outline's data into memory. `members` are those wanted besides the data."""

    def __init__(
        self,
        outline: Outline,
        memory: int | None = None,
        client: Any = None,
        members: Sequence[str] = (),
        load: Load = xr.Dataset.compute,
    ) -> None:
        self.outline, self._client, self._members = outline, client, members
        self._reader = Reader(load, [outline.dims_of(axis) for axis in range(len(outline.lattice.coarse))])
        workers = list(workers_of(client).values()) if client else []
        limits = [int(_WORKER_SHARE * worker["memory_limit"]) for worker in workers if worker["memory_limit"]]
        self._memory, self._workers = memory or min([usable_memory(), *limits]), len(workers)
        self._first_choice = self._largest_tiling()
        self.totals: Totals | None = None  # of the last complete run

    @property
    def is_one_chunk(self) -> bool:
        return self._first_choice.count == 1

    @property
    def tiling(self) -> Tiling:
        """Asking for this runs the first pass."""
        return self._surveyed[0]

    def pieces(self) -> Iterator[tuple[Region, Piece]]:
        """Whoever drops each piece before asking for the next holds one chunk."""
        outline, (tiling, survey) = self.outline, self._surveyed
        totals = Totals(outline, tiling.count, bool(survey and survey.infers_solid))
        pieces = joined(outline, tiling, self._map("Chunks", tiling, self.calls(self._members)))
        for place in tiling.places():
            region, piece = self.region(place), next(pieces)
            piece = self._as_in_whole(region, piece) if outline.upscales else piece
            totals.add(place, piece)
            yield region, piece
            del piece
        self.totals = totals

    def calls(self, members: Sequence[str]) -> Iterator[Call]:
        """For each chunk, the function that solves it, and the unread data to give that function."""
        outline, (tiling, survey) = self.outline, self._surveyed
        options = {**outline.options, "solid": survey.solid} if survey else outline.options
        for place in tiling.places():
            chunk = Chunk(outline, tiling, place, survey.measured[place[:-1]] if survey else None)
            own, kept = {}, {}
            for dim, axis in outline.axis_of.items():
                division, part, factor = tiling.divisions[axis], place[axis], outline.lattice.factors[axis]
                start = factor * int(np.searchsorted(chunk.positions[axis], division.own(part).start))
                own[dim] = slice(start, start + len(outline.refined(axis, division.own(part))))
                kept[dim] = slice(start, start + len(outline.refined(axis, division.kept(part))))
            is_buried = bool(survey and place[:-1] in survey.buried)
            solver = Solver(self._reader, outline.operation, chunk.options(options), members, own, kept, is_buried)
            yield solver, chunk.boxes(outline.data)

    def region(self, place: Place) -> Region:
        """Where a chunk's piece lies in the result."""
        parts = [self.outline.refined(axis, d.own(place[axis])) for axis, d in enumerate(self.tiling.divisions)]
        return {dim: slice(parts[axis].start, parts[axis].stop) for dim, axis in self.outline.axis_of.items()}

    def _as_in_whole(self, region: Region, piece: Piece) -> Piece:
        """A chunk refines its coordinates without knowing those beyond it, and is told a shape for a factor."""
        coords = self.outline.result.source.coords.to_dataset().isel(region, missing_dims="ignore").coords
        given = {name: self.outline.options.get(name) for name in ("factor", "shape") if name in piece.settings}
        members = {**piece.members, "data": piece.data.assign_coords(coords)}
        return replace(piece, members=members, settings=piece.settings | given)

    @cached_property
    def _surveyed(self) -> tuple[Tiling, Survey | None]:
        tiling = self._first_choice
        if tiling.count == 1:
            return tiling, None
        survey = self._survey(tiling)
        if tiling.cuts_space and survey.has_blind_column():
            tiling = self._largest_tiling(whole_grid=True)
            survey = self._survey(tiling)
        return tiling, survey

    def _survey(self, tiling: Tiling) -> Survey:
        return Survey(self.outline, tiling, self._reader, partial(self._map, "Looking for solids", tiling))

    def _largest_tiling(self, whole_grid: bool = False) -> Tiling:
        outline, planner = self.outline, Planner(self.outline, len(self._members))
        too_large = {}
        for tiling in planner.tilings(self._workers, whole_grid):
            if (needed := planner.memory_needed(tiling)) <= self._memory:
                break
            too_large[tiling] = needed
        else:
            need = f"needs {in_units(min(too_large.values()))} of memory even chunk by chunk"
            need += f", where {in_units(self._memory)} may be used; allow more memory, or "
            raise InputError(
                f"a large region is never measured and is not solid, so the series {need}mark that region as solid"
                if whole_grid
                else f"the result would be {fine_size(outline.series, outline.lattice)} values and {need}"
                "take a smaller grid or fewer variables"
            )
        advisable = [needed for other, needed in too_large.items() if planner.is_accurate(other)]
        if advisable and not planner.is_accurate(tiling):
            shape = summaries.size(outline.series.layout.outward_list((outline.series.shape[0], *tiling.widths), 1))
            warnings.warn(
                f"chunks of only {shape} values fit in memory, which can cost accuracy; "
                f"allow {in_units(min(advisable))} if you can",
                stacklevel=3,
            )
        return tiling

    def _map(self, stage: str, tiling: Tiling, calls: Iterable[Call]) -> Iterator[Any]:
        values = map_in_order(self._client, calls) if self._client else (call(data) for call, data in calls)
        with reporting(self.outline.options.get("progress"), self.outline.options.get("callback")) as report:
            for number in range(tiling.count):
                report(Progress(stage, number, tiling.count))
                yield next(values)
