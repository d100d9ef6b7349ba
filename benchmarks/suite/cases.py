"""The series that the suite runs on."""

from dataclasses import dataclass, replace

import numpy as np

import pyrecon
from benchmarks import common


@dataclass(frozen=True)
class Case:
    source: tuple[int, ...] | str  # the shape of generated waves, or a file with a complete series
    gaps: float = 0.4
    order: str = "C"
    dtype: str = "float32"
    factor: int = 2
    variables: list[str] | None = None
    axes: str | None = None

    def truth(self) -> np.ndarray:
        """As (component, *space, time)."""
        if isinstance(self.source, tuple):
            return common.waves(self.source).astype(self.dtype, copy=False)
        from pyrecon.api.series import open_series

        field = pyrecon.read(self.source, variables=self.variables, axes=self.axes)
        return open_series(field, variables=self.variables).working_copy().astype(self.dtype, copy=False)

    def __str__(self) -> str:
        source = "×".join(map(str, self.source)) if isinstance(self.source, tuple) else self.source
        return f"{source}, {self.gaps:.0%} gaps{', Fortran order' * (self.order == 'F')}, {self.dtype}"


_SMALL = Case((2, 41, 36, 128))
CASES = {
    "small": [_SMALL],
    "paper": [Case(shape) for shape in common.PAPER_SHAPES],
    "odd": [
        Case((2, 53, 47, 101)),
        Case((1, 11, 7, 20011)),
        Case((2, 307, 293, 3)),
        Case((2, 1009, 3, 97)),
        replace(_SMALL, order="F"),
        replace(_SMALL, gaps=0.01),
        replace(_SMALL, gaps=0.9),
    ],
}
