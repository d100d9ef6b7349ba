"""What the suite measures. Each contender turns a damaged series into a whole one, or into nothing to score."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import pyrecon
from benchmarks import peers

FACTOR = 2
GAPPY, COARSE = "gappy.npy", "coarse.npy"


@dataclass(frozen=True)
class Contender:
    task: str  # "repair", "upscale", "learn" or "decompose"
    name: str
    interface: str  # "Python", "command" or "peer"
    run: Callable[..., np.ndarray | None]  # of the damaged series; under "learn", of the fine examples too
    by_snapshot: bool = False  # then it is given only the first snapshots of a large series, and its time is scaled


def _repair(method: str, **options: int) -> Callable[[np.ndarray], np.ndarray]:
    return lambda gappy: pyrecon.repair(gappy, method, **options).data


def _upscale(method: str) -> Callable[[np.ndarray], np.ndarray]:
    return lambda coarse: pyrecon.upscale(coarse, FACTOR, method).data


def _learn(method: str) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    return lambda coarse, examples: pyrecon.train(examples, FACTOR, method).upscale(coarse).data


def _command(*lines: str) -> Callable[..., np.ndarray]:
    """The inputs lie in the working folder already."""

    def run(*_: np.ndarray) -> np.ndarray:
        for line in lines:
            subprocess.run(
                [sys.executable, "-m", "pyrecon", *line.split(), "--overwrite"], check=True, capture_output=True
            )
        return np.load("out.npy", mmap_mode="r")

    return run


def _zoom(snapshot: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    zoom = [((n - 1) * FACTOR + 1) / n for n in snapshot.shape[1:]]
    return np.stack([ndimage.zoom(component, zoom, order=3, mode="nearest") for component in snapshot])


def _unscored(function: Callable[[np.ndarray], object]) -> Callable[[np.ndarray], None]:
    def run(series: np.ndarray) -> None:
        function(series)

    return run


CONTENDERS = [
    *(Contender("repair", method, "Python", _repair(method)) for method in ("auto", "kriging", "linear")),
    *(Contender("repair", f"{method}, rank 10", "Python", _repair(method, rank=10)) for method in ("svd", "hosvd")),
    Contender("repair", "fit_basis", "Python", lambda gappy: pyrecon.fit_basis(gappy).repair(gappy).data),
    Contender("repair", "auto", "command", _command(f"repair {GAPPY} -o out.npy")),
    Contender("repair", "linear", "command", _command(f"repair {GAPPY} -o out.npy --method linear")),
    Contender("repair", "TensorLy, rank 10", "peer", peers.tensorly_tucker),
    Contender("repair", "pyDINEOF", "peer", peers.pydineof),
    Contender("repair", "SciPy linear", "peer", peers.per_snapshot(peers.scipy_snapshot), by_snapshot=True),
    Contender("repair", "OpenPIV", "peer", peers.per_snapshot(peers.openpiv_snapshot), by_snapshot=True),
    Contender("repair", "scikit-image", "peer", peers.per_snapshot(peers.biharmonic_snapshot), by_snapshot=True),
    Contender("repair", "memory copy", "peer", _unscored(np.copy)),
    *(Contender("upscale", method, "Python", _upscale(method)) for method in ("auto", "cubic", "linear")),
    Contender("upscale", "auto", "command", _command(f"upscale {COARSE} --factor {FACTOR} -o out.npy")),
    Contender("upscale", "SciPy zoom", "peer", peers.per_snapshot(_zoom), by_snapshot=True),
    *(Contender("learn", method, "Python", _learn(method)) for method in ("auto", "twin_decoder")),
    Contender(
        "learn",
        "auto",
        "command",
        _command(f"train examples.npy --factor {FACTOR} -o a.model", f"upscale {COARSE} --model a.model -o out.npy"),
    ),
    Contender("decompose", "svd", "Python", _unscored(lambda series: pyrecon.svd(series, rank=10))),
    Contender("decompose", "hosvd", "Python", _unscored(lambda series: pyrecon.hosvd(series, rank=10))),
    Contender(
        "decompose",
        "NumPy svd",
        "peer",
        _unscored(lambda series: np.linalg.svd(series.reshape(-1, series.shape[-1]), full_matrices=False)),
    ),
]
