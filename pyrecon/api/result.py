"""What every reconstruction returns: of `repair`, of `upscale`, and of a basis or a trained model."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np


class Result(ABC):
    """A reconstructed series. Its arrays have the input's kind and axis order; all but `data` are made on first use."""

    data: Any
    axes: str
    settings: dict[str, Any]
    method: str
    rank: int | tuple[int, ...] | None
    converged: bool
    history: np.ndarray

    @property
    def iterations(self) -> int:
        return len(self.history)

    @property
    @abstractmethod
    def filled(self) -> Any:
        """True where a value is new: filled, upscaled, or in place of an outlier."""

    @property
    @abstractmethod
    def solid(self) -> Any:
        """True where a value is solid."""

    @property
    @abstractmethod
    def denoised(self) -> Any:
        """The model's value everywhere in the fluid, measured points included."""

    @property
    @abstractmethod
    def std(self) -> Any:
        """The standard deviation of each value's error: 0 where it was measured, NaN in solids."""

    @property
    @abstractmethod
    def expected_error(self) -> np.ndarray:
        """Per component, the RMS error to expect at the new values, in the data's units."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """The facts of the run, ready for JSON."""

    @abstractmethod
    def __str__(self) -> str: ...

    def __repr__(self) -> str:
        return str(self)
