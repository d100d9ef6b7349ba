"""Output that appears whole or not at all."""

import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyrecon.errors import InputError


def check_target(path: str | os.PathLike[str], overwrite: bool = False, *, folder: bool = False) -> None:
    """Refuse a place where a file (or a `folder`) cannot or may not be put."""
    target = Path(path).expanduser()
    if not target.parent.is_dir():
        raise InputError(f"{path}: the folder {target.parent} does not exist; create it or choose another place")
    if not os.access(target.parent, os.W_OK | os.X_OK):
        raise InputError(f"{path}: the folder {target.parent} is not writable; choose another place")
    if target.exists() and not (target.is_dir() if folder else target.is_file()):
        raise InputError(f"{path}: it exists and is not a {'folder' if folder else 'file'}; choose another name")
    if os.path.lexists(target) and not overwrite:
        raise InputError(f"{path}: it exists already; choose another name, or give --overwrite (overwrite=True)")


@contextmanager
def atomic_output(path: str | os.PathLike[str], overwrite: bool = False, *, folder: bool = False) -> Iterator[Path]:
    """Yield a draft path, where the caller creates a file (or a `folder`) that becomes `path` if nothing is raised."""
    check_target(path, overwrite, folder=folder)
    target = Path(path).expanduser().resolve()
    try:
        # Beside the target, since a rename is atomic only within one file system.
        with tempfile.TemporaryDirectory(prefix=_draft_prefix(target), dir=target.parent) as scratch:
            draft = Path(scratch, "draft" + Path(path).suffix)
            yield draft
            check_target(path, overwrite, folder=folder)  # it may have appeared meanwhile
            if target.exists():
                shutil.copymode(target, draft)  # a private file stays private
            if folder and target.exists():
                _swap_folders(draft, target, Path(scratch, "replaced"))
            else:
                draft.replace(target)
    except OSError as error:
        advice = "check that the disk has room, or choose another place"
        raise InputError(f"{path}: cannot be written ({error.strerror or error}); {advice}") from error


def discard_drafts(path: str | os.PathLike[str]) -> None:
    """Remove what a killed process left of its work on `path`."""
    target = Path(path).resolve()
    for scratch in target.parent.glob(f"{_draft_prefix(target)}*"):
        shutil.rmtree(scratch, ignore_errors=True)


def _draft_prefix(target: Path) -> str:
    return f".pyrecon-{zlib.crc32(os.fsencode(target.name)):08x}-"


def _swap_folders(draft: Path, target: Path, aside: Path) -> None:
    """A rename cannot replace a full folder, so the old one steps aside and returns on failure."""
    try:
        target.rename(aside)
        draft.rename(target)
    finally:
        if not target.exists():
            aside.rename(target)
