"""Arrays, xarray objects and results as named components in the methods' layout, so that they can be compared."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pyrecon.api.layout import Layout
from pyrecon.api.names import choose_variables
from pyrecon.api.series import is_labelled, open_series
from pyrecon.errors import InputError


@dataclass(frozen=True)
class Axis:
    name: str
    positions: np.ndarray | None = None
    unit: str = ""


@dataclass(frozen=True)
class Fields:
    """Views of the user's memory: one (*space, time) array a component, with NaN where there is no value."""

    components: Sequence[np.ndarray]
    names: list[str]
    units: list[str]
    axes: list[Axis]
    variables: list[str] = field(default_factory=list)  # of a Dataset
    letters: str = ""  # the user's axes, with a leading c for a Dataset's variables

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.components), *self.components[0].shape)

    @classmethod
    def of(cls, data: Any, axes: str | None = None, variables: Sequence[str] | None = None) -> "Fields":
        if is_labelled(data):
            return _labelled(data, axes, variables)
        series = open_series(data, axes)
        count, layout = series.shape[0], series.layout
        names = ["value"] if count == 1 else list("uvw"[:count]) if count <= 3 else series.names
        components = [
            np.ma.filled(part.astype(series.dtype), np.nan) if isinstance(part, np.ma.MaskedArray) else part
            for part in series.components
        ]
        return cls(components, names, [""] * count, [Axis(letter) for letter in layout.inner[1:]], [], layout.letters)

    def alike(self, data: Any) -> list[np.ndarray]:
        """The components of a mask or another member of a result, which is laid out as these fields are."""
        arrays = [data[name] for name in self.variables] if self.variables else [data]
        if len(arrays) > 1:
            arrays = [a.transpose(*arrays[0].dims) if set(a.dims) == set(arrays[0].dims) else a for a in arrays]
        layout = Layout(self.letters[-arrays[0].ndim :])
        return [part for array in arrays for part in layout.inward(np.asarray(array))]

    def matching(self, truth: Any) -> list[np.ndarray]:
        """The components of `truth`, point for point beside these, whatever its own order of axes."""
        if not is_labelled(truth):
            other = Fields.of(truth, self.letters if np.ndim(truth) == len(self.letters) else None)
        else:
            has_ours = self.variables and all(name in getattr(truth, "data_vars", ()) for name in self.variables)
            names = self.variables if has_ours else None
            letters = {
                axis.name: letter for axis, letter in zip(self.axes, Layout(self.letters).inner[1:], strict=True)
            }
            dims = (truth[names[0]] if names else truth).dims
            is_known = all(dim in letters for dim in dims) and (names or not hasattr(truth, "data_vars"))
            other = Fields.of(truth, "".join(letters[dim] for dim in dims) if is_known else None, names)
        if [n for n in other.shape if n > 1] != [n for n in self.shape if n > 1] or other.shape[0] != self.shape[0]:
            raise InputError(
                f"the truth has shape {other.shape} as (component, space, time) and the result {self.shape}; "
                "give the same variables on the same grid"
            )
        ours, theirs = ([a for a, n in zip(f.axes, f.shape[1:], strict=True) if n > 1] for f in (self, other))
        index = tuple(slice(None, None, _direction(*pair)) for pair in zip(ours, theirs, strict=True))
        return [part.squeeze()[index].reshape(self.shape[1:]) for part in other.components]


def _labelled(data: Any, axes: str | None, variables: Sequence[str] | None) -> Fields:
    chosen = choose_variables(data, variables) if hasattr(data, "data_vars") else []
    arrays = [data[name] for name in chosen] or [data]
    first = arrays[0]
    series = open_series(data, axes and axes[-first.ndim :], chosen)
    dims = dict(zip(series.layout.letters[-first.ndim :], first.dims, strict=True))
    described = []
    for letter in series.layout.inner[1:]:
        dim = dims.get(letter, letter)
        if letter in dims and dim in first.coords:
            described.append(Axis(str(dim), first[dim].values, str(first[dim].attrs.get("units", ""))))
        else:
            described.append(Axis(str(dim)))
    units = [str(array.attrs.get("units", "")) for array in arrays] * (series.shape[0] // len(arrays))
    names = series.names if series.names != ["0"] else ["value"]
    return Fields(series.components, names, units, described, chosen, series.layout.letters)


def _direction(ours: Axis, theirs: Axis) -> int:
    """1 or -1: tables are read with rising coordinates, while other files keep falling ones."""
    a, b = ours.positions, theirs.positions
    if a is None or b is None or not {a.dtype.kind, b.dtype.kind} <= set("fiu"):
        return 1
    for direction in (1, -1):
        if np.allclose(a, b[::direction], rtol=0, atol=0.6 * np.abs(np.diff(a.astype(float))).max()):
            return direction
    raise InputError(f"the truth's {theirs.name} coordinates differ from the result's; give it on the same grid")
