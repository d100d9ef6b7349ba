"""Runs a program, and measures its time and its own peak memory. Linux only."""

import json
import subprocess
import sys
from dataclasses import dataclass

PYRECON = (sys.executable, "-m", "pyrecon")

# The peak in a child's resource usage starts at its parent's size, so a bare interpreter stands in between.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n[{time.perf_counter() - start}, {1024 * usage.ru_maxrss}]", end="")
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    peak_bytes: int  # of its largest process


def run_program(*command: object) -> Finished:
    """Raises a RuntimeError with the program's message if it fails."""
    launcher = [sys.executable, "-I", "-S", "-c", _LAUNCHER]
    done = subprocess.run([*launcher, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr.strip() or "the program was killed")
    output, _, figures = done.stdout.rpartition("\n")
    return Finished(output, *json.loads(figures))
