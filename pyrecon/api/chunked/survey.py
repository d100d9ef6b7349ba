"""A first pass over the series, for what no chunk can tell by itself: where the solids and the measurements are."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from pyrecon.api import solids
from pyrecon.api.chunked.chunks import Chunk, Reader
from pyrecon.api.chunked.outline import Outline
from pyrecon.api.chunked.tiling import Place, Tiling

Call = tuple[Callable[[Any], Any], Any]


class Survey:
    """`run` gives the values of calls. A column is all the chunks at one place in space."""

    def __init__(
        self, outline: Outline, tiling: Tiling, reader: Reader, run: Callable[[Iterable[Call]], Iterator[Any]]
    ) -> None:
        series, given = outline.series, outline.options.get("solid")
        is_decided = series.own_solid() is not None if given is None else given is not True
        self.infers_solid = not (is_decided or outline.model or outline.snapshots < solids.MIN_SNAPSHOTS)
        self.measured: dict[Place, np.ndarray] = {}  # by column: which (component, snapshot) holds a measurement
        self.buried: set[Place] = set()  # the columns that are solid throughout

        ever_measured = np.zeros(series.shape[:-1] if self.infers_solid else 0, bool)
        has_fluid, boxes = set(), {}
        found = run(_call(outline, Chunk(outline, tiling, place), reader) for place in tiling.places())
        for place, (points, snapshots, is_solid) in zip(tiling.places(), found, strict=True):
            column, (*space, time) = place[:-1], Chunk(outline, tiling, place).indices
            boxes[column] = (slice(None), *np.ix_(*space))
            self.measured.setdefault(column, np.zeros((len(snapshots), outline.snapshots), bool))[:, time] = snapshots
            if self.infers_solid:
                ever_measured[boxes[column]] |= points
            if not is_solid:
                has_fluid.add(column)

        # What the chunks get as `solid=`, so that none infers its own.
        self.solid = False if self.infers_solid else given
        if self.infers_solid and (mask := solids.infer_solid(~ever_measured)).any():
            self.solid = series.layout.outward(mask).squeeze(series.layout.letters.index("t"))
            has_fluid = {column for column, box in boxes.items() if not mask[box].all()}
        self.buried = set(boxes) - has_fluid if has_fluid else set()

    def has_blind_column(self) -> bool:
        """One with fluid to fill, and nothing ever measured of some component."""
        return not all(found.any(axis=1).all() or column in self.buried for column, found in self.measured.items())


def _call(outline: Outline, chunk: Chunk, reader: Reader) -> Call:
    options = chunk.options({**outline.options, "variables": outline.names, "holdout": None})
    needed = outline.data[[*outline.names, *["solid"] * ("solid" in outline.data)]]
    return partial(_look, reader=reader, operation=outline.operation, options=options), chunk.boxes(needed)


def _look(
    boxes: Any, reader: Reader, operation: Callable[..., Any], options: Mapping[str, Any]
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Which (component, *space) and which (component, time) hold a measurement, and whether all is solid."""
    outline = Outline(operation, reader(boxes), options)
    solid, components = outline.given_solid(), outline.opened(outline.data).components
    coarse_solid = outline.lattice.coarsen_mask(solid)
    points, snapshots = [], []
    for number, component in enumerate(components):
        missing = np.isnan(component)
        if coarse_solid.any():
            missing |= coarse_solid[number % len(coarse_solid)]
        points.append(~missing.all(axis=-1))
        snapshots.append(~missing.all(axis=tuple(range(missing.ndim - 1))))
    return np.array(points), np.array(snapshots), bool(solid.all())
