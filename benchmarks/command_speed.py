"""Time the command from a fresh process, start-up included.

python -m benchmarks.command_speed [start] [repair] [demo]
"""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import best_time, print_header, print_row, remove_at_random, waves

SMALL = (2, 32, 24, 40)
REPAIR = "-m pyrecon repair small.npy -o out.nc --overwrite"
CASES = {
    "start": ["-c pass", "-c 'import pyrecon'", "-m pyrecon --help", "-m pyrecon info small.npy"],
    "repair": [REPAIR, f"{REPAIR} --report out.html"],
    "demo": ["-m pyrecon demo --overwrite"],
}


def time_command(arguments: str, folder: Path) -> tuple[float, float]:
    """With empty caches of compiled code, and then again."""
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "NUMBA_CACHE_DIR": f"{cache}/numba", "JAX_COMPILATION_CACHE_DIR": f"{cache}/jax"}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        command = [sys.executable, *shlex.split(arguments)]

        def run() -> None:
            subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)

        return best_time(run, 1), best_time(run, 1)


def main(groups: list[str]) -> None:
    print_header("python ...", "First run, s", "Second run, s")
    with tempfile.TemporaryDirectory() as name:
        np.save(Path(name, "small.npy"), remove_at_random(waves(SMALL)))
        for arguments in (arguments for group in groups for arguments in CASES[group]):
            print_row(arguments, *time_command(arguments, Path(name)))


if __name__ == "__main__":
    main(sys.argv[1:] or list(CASES))
