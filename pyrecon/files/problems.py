"""How trouble with a file is reported: one line that names the file, the cause and the way out."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from pyrecon.errors import InputError
from pyrecon.memory import free_memory

COPY_AGAIN = "copy or export the file again"
PICKLE = "it holds pickled Python objects, which are never loaded; save plain numeric arrays with numpy.save"
# Deflate shrinks data by at most 1032 to 1.
MOST_COMPRESSION = 1100


class FileWarning(UserWarning):
    """A file was read or written, but something in it deserves a look."""


def point_out(where: object, message: str) -> None:
    warnings.warn(f"{where}: {message}", FileWarning, stacklevel=2)


@contextmanager
def naming(where: object) -> Iterator[None]:
    """Put the file's name before any refusal, and turn a format library's failure into one."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {one_line(error)}") from None
    except PermissionError:
        raise InputError(f"{where}: permission denied; make the file readable") from None
    except (ImportError, Warning):
        raise
    except Exception as error:  # on damaged bytes the format libraries raise nearly every kind there is
        raise InputError(f"{where}: truncated, damaged or another format ({one_line(error)}); {COPY_AGAIN}") from error


def one_line(error: Exception) -> str:
    return " ".join(str(error).split()) or type(error).__name__


def require_held(claimed: int, held: int) -> None:
    if claimed > held:
        raise InputError(f"truncated: its header claims {claimed:,} bytes, more than the file holds; {COPY_AGAIN}")


def require_plausible(claimed: int, size: int) -> None:
    """Compressed and unwritten chunks may expand without bound, so only a claim beyond memory is held against them."""
    if claimed > free_memory():
        require_held(claimed, size * MOST_COMPRESSION)


def require_memory(needed: int) -> None:
    available = free_memory()
    if needed > available:
        raise InputError(
            f"reading needs {needed / 1e9:,.1f} GB and {available / 1e9:,.1f} GB of memory are free; "
            "read a part, or store the series as one .npy, NetCDF or Zarr file"
        )
