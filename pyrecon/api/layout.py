"""Axis orders: between the user's and the one that the methods see, (component, *space, time)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pyrecon.api.names import PLAIN_ORDER
from pyrecon.errors import InputError


@dataclass(frozen=True)
class Layout:
    """`letters` names the user's axes: c, x, y, z, t, or 1 for a surplus axis of length one."""

    letters: str

    @classmethod
    def of(cls, shape: tuple[int, ...], axes: str | None) -> "Layout":
        if axes is None:
            if len(shape) not in PLAIN_ORDER:
                raise InputError(
                    f"the data has shape {shape}, but needs 2 to 5 axes: (space, time), (x, y, time) or "
                    "(component, x, y[, z], time); name any other order with axes="
                )
            return cls(PLAIN_ORDER[len(shape)])
        letters = str(axes).lower()
        named = letters.replace("1", "")
        if not set(named) <= set("cxyzt") or len(set(named)) < len(named):
            raise InputError(f"axes={axes!r} must use each of c, x, y, z and t at most once, as in 'tyx'")
        if len(letters) != len(shape):
            raise InputError(f"axes={axes!r} names {len(letters)} axes, but the data has shape {shape}")
        if any(letter == "1" and length > 1 for letter, length in zip(letters, shape, strict=True)):
            raise InputError(f"axes={axes!r} skips an axis of shape {shape} that is longer than one; give it a letter")
        return cls(letters)

    @cached_property
    def inner(self) -> str:
        """The letters of the methods' axes. Those that the user's data lacks have length one."""
        return "c" + ("".join(letter for letter in "xyz" if letter in self.letters) or "x") + "t"

    def inward(self, array: np.ndarray, letters: str | None = None) -> np.ndarray:
        """A view of `array`, whose axes are the user's or `letters`, in the methods' order."""
        letters = self.letters if letters is None else letters
        array = array[(*(0 if letter == "1" else slice(None) for letter in letters), ...)]
        letters = letters.replace("1", "")
        array = array.transpose([letters.index(letter) for letter in self.inner if letter in letters])
        return array[tuple(slice(None) if letter in letters else None for letter in self.inner)]

    def outward(self, array: np.ndarray) -> np.ndarray:
        """A view of one of the methods' arrays in the user's order."""
        array = array[(*(slice(None) if letter in self.letters else 0 for letter in self.inner), ...)]
        present = [letter for letter in self.inner if letter in self.letters]
        array = array.transpose([present.index(letter) for letter in self.letters if letter != "1"])
        return array[tuple(None if letter == "1" else slice(None) for letter in self.letters)]

    def inward_list(self, per_axis: Sequence[Any], absent: Any) -> tuple[Any, ...]:
        by_letter = dict(zip(self.letters, per_axis, strict=True))
        return tuple(by_letter.get(letter, absent) for letter in self.inner)

    def outward_list(self, per_axis: Sequence[Any], absent: Any) -> tuple[Any, ...]:
        by_letter = dict(zip(self.inner, per_axis, strict=True))
        return tuple(by_letter.get(letter, absent) for letter in self.letters)
