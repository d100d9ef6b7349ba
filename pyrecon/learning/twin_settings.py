"""The twin decoder's hyperparameters. Nothing heavy is imported here, so options can be checked at once."""

from dataclasses import dataclass

ACTIVATIONS = ("elu", "relu", "tanh", "gelu", "silu", "sigmoid", "linear")


@dataclass(frozen=True)
class Setting:
    width: int = 64
    depth: int = 1
    activation: str = "elu"
    learning_rate: float = 3e-3
    batch_size: int = 16


@dataclass(frozen=True)
class Schedule:
    epochs: int = 500
    patience: int = 60


DEFAULT_GRID = {
    "width": (32, 96),
    "depth": (1, 2),
    "activation": ("elu", "relu", "tanh"),
    "learning_rate": (1e-3, 3e-3, 1e-2),
    "batch_size": (8, 32),
}
