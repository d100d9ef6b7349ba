"""Test data, timers and tables for the benchmarks."""

import ctypes
import importlib
import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

PAPER_SHAPES = [(2, 56, 62, 6297), (3, 100, 40, 64, 299), (2, 301, 111, 4000)]
ODD_SHAPES = [(1, 257, 131, 1009), (3, 37, 41, 43, 101), (2, 499, 503, 53)]


def waves(shape: tuple[int, ...], dtype: Any = np.float32, count: int = 60, seed: int = 0) -> np.ndarray:
    """Travelling waves with a falling spectrum, on a mean flow, with 1% noise."""
    rng = np.random.default_rng(seed)
    components, *space, times = shape
    order = 1 + np.arange(count)
    wavenumbers = 0.08 * order**0.6 * rng.standard_normal((len(space), count))
    frequencies = wavenumbers[0] + 0.05 * rng.standard_normal(count)
    clock = frequencies[:, None] * np.arange(times)
    temporal = np.concatenate([np.cos(clock), np.sin(clock)]).astype(dtype)
    points = np.indices(space).reshape(len(space), -1).T
    field = np.empty((components, len(points), times), dtype)
    for component, rows in enumerate(field):
        shift = rng.uniform(0, 2 * np.pi, count)
        for part in np.array_split(np.arange(len(points)), 1 + rows.size // 2**21):
            phase = (points[part] @ wavenumbers + shift).astype(dtype)
            spatial = np.concatenate([np.cos(phase) / order, np.sin(phase) / order], axis=1).astype(dtype)
            rows[part] = spatial @ temporal + (component == 0) + 0.03 * (rng.random((len(part), times), dtype) - 0.5)
    return field.reshape(shape)


def remove_at_random(field: np.ndarray, share: float = 0.4, seed: int = 1) -> np.ndarray:
    """Turn `share` of the vectors into NaN, in place."""
    rng = np.random.default_rng(seed)
    for plane in field.swapaxes(0, 1):
        np.copyto(plane, np.nan, where=rng.random(plane.shape[1:], np.float32) < share)
    return field


def best_time(run: Callable[[], Any], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


def memory(field: str) -> int:
    """Bytes of this process: "VmRSS" now, or "VmHWM" at its peak. Linux only."""
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def reset_peak_memory() -> int:
    """Returns the bytes in use, once freed memory has gone back to the system."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return memory("VmRSS")


def load_cases(folder: str) -> tuple[Any, dict[str, Any]]:
    """The `cases` module and the peers' errors from a folder of real series."""
    sys.path.insert(0, folder)
    return importlib.import_module("cases"), json.loads(Path(folder, "baselines.json").read_text())


def parse_shape(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split("x")))


def print_row(*cells: Any) -> None:
    """One row of a Markdown table."""

    def text(cell: Any) -> str:
        if isinstance(cell, tuple):
            return "×".join(map(str, cell))
        return (
            f"{cell:.{0 if cell >= 100 else 3}{'f' if cell >= 100 else 'g'}}" if isinstance(cell, float) else str(cell)
        )

    print("|", " | ".join(map(text, cells)), "|", flush=True)


def print_header(*names: str) -> None:
    print_row(*names)
    print_row(*["---"] * len(names))
