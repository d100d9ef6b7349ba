"""How much memory a run may take."""

import re
from functools import cache
from pathlib import Path

import psutil

from pyrecon.errors import InputError

_USABLE_SHARE = 0.8
_CONTROL_GROUPS = Path("/sys/fs/cgroup")


def as_bytes(memory: str | int | float) -> int:
    """A number of bytes, or a size such as "2GB", "1.5 GiB" or "800M"."""
    match = re.fullmatch(r"(\d+\.?\d*) ?(?:([kmgt])(i?))?b?", str(memory).strip().lower())
    if not match or not float(match[1]):
        raise InputError(f"{memory!r} is no amount of memory; write it as in 2GB or 800MB")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " "))


def in_units(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.3g} MB"


def free_memory() -> int:
    """What is free, within the limit of a container or a scheduler's job."""
    return min([psutil.virtual_memory().available, *_group_limits()])


def usable_memory() -> int:
    return int(_USABLE_SHARE * free_memory())


@cache
def _group_limits() -> list[int]:
    """Those of this process's Linux control group, and of the groups above it."""
    membership = Path("/proc/self/cgroup")
    files = []
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controller, group = line.split(":", 2)
        if name := {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller):
            own = Path(group.lstrip("/"))
            files += [_CONTROL_GROUPS / controller / folder / name for folder in (own, *own.parents)]
    return [int(text) for file in files if file.exists() and (text := file.read_text().strip()).isdigit()]
