"""The one file format of bases and trained models. docs/model-format.md describes it; libpyrecon reads it too."""

import json
import math
import os
import struct
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from pyrecon.atomic import atomic_output
from pyrecon.errors import InputError

MAGIC = b"\x89PYRECON"
VERSION = 1

_NAME_BYTES, _KIND_BYTES, _MAX_AXES, _ALIGNMENT = 56, 40, 8, 64
_HEADER = struct.Struct(f"<8sIIQ{_KIND_BYTES}s")  # magic, version, arrays, file size, kind
_ENTRY = struct.Struct(f"<{_NAME_BYTES}s4sI{_MAX_AXES}Q")  # name, type, axes, lengths
_CHECKSUM = struct.Struct("<I")
_TYPES = ("f4", "f8", "i4", "i8", "u1", "b1")
_SETTINGS = "settings"


@dataclass(frozen=True)
class StoredModel:
    """A file's content. C++ reads `kind` and `arrays`; `settings` is JSON that only Python reads."""

    kind: str
    arrays: Mapping[str, np.ndarray]
    settings: Mapping[str, Any] = field(default_factory=dict)

    def array(self, name: str, shape: tuple[int | None, ...] | None = None) -> np.ndarray:
        """The named array, which must have `shape` (None stands for any length)."""
        if name not in self.arrays:
            raise ValueError(f"it lacks the array '{name}'")
        found = self.arrays[name].shape
        if shape is not None and (
            len(found) != len(shape) or any(want not in (None, have) for want, have in zip(shape, found, strict=True))
        ):
            raise ValueError(f"the array '{name}' has shape {found}")
        return self.arrays[name]


def write_model(path: str | os.PathLike[str], model: StoredModel, overwrite: bool = False) -> None:
    checksum = 0
    with atomic_output(Path(path).expanduser(), overwrite) as draft, draft.open("wb") as file:
        for piece in _pieces(model):
            checksum = zlib.crc32(piece, checksum)
            file.write(piece)
        file.write(_CHECKSUM.pack(checksum))


def read_model(path: str | os.PathLike[str]) -> StoredModel:
    """The arrays are read-only."""
    try:
        with Path(path).expanduser().open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            _check_header(path, file.read(_HEADER.size), size)
            file.seek(0)
            content = file.read(size)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}); check the path") from error
    if content[-_CHECKSUM.size :] != _CHECKSUM.pack(zlib.crc32(memoryview(content)[: -_CHECKSUM.size])):
        raise damaged(path, "its checksum is wrong")
    try:
        return _parse(content)
    except (ValueError, OverflowError, RecursionError, struct.error) as error:
        raise damaged(path, error) from error


def damaged(path: str | os.PathLike[str], cause: object) -> InputError:
    return InputError(f"{path}: the model file is damaged ({cause}); copy it again, or fit the model again")


def _check_header(path: str | os.PathLike[str], header: bytes, size: int) -> None:
    if not header.startswith(MAGIC):
        raise InputError(f"{path}: not a pyrecon model file; make one with `pyrecon train` or with save()")
    if len(header) < _HEADER.size:
        raise damaged(path, "it is cut short")
    _, version, _, stated_size, _ = _HEADER.unpack(header)
    if version > VERSION:
        raise InputError(
            f"{path}: its format version {version} is newer than this pyrecon's {VERSION}; upgrade pyrecon"
        )
    if stated_size != size:
        raise damaged(path, f"it has {size:,} bytes, not {stated_size:,}")


def _padded(size: int) -> int:
    return size + -size % _ALIGNMENT


def _label(text: str, room: int) -> bytes:
    if not 0 < len(text) < room:
        raise ValueError(f"'{text}' must have 1 to {room - 1} characters")
    return text.encode("ascii")


def _pieces(model: StoredModel) -> Iterator[bytes | memoryview]:
    if _SETTINGS in model.arrays:
        raise ValueError(f"the array name '{_SETTINGS}' is reserved")
    arrays = {name: np.asarray(array) for name, array in model.arrays.items()}
    arrays[_SETTINGS] = np.frombuffer(json.dumps(dict(model.settings)).encode(), np.uint8)
    size = _HEADER.size + sum(_ENTRY.size + _padded(array.nbytes) for array in arrays.values()) + _CHECKSUM.size
    yield _HEADER.pack(MAGIC, VERSION, len(arrays), size, _label(model.kind, _KIND_BYTES))
    for name, array in arrays.items():
        code = array.dtype.str[1:]
        if code not in _TYPES:
            raise ValueError(f"the array '{name}' has type {array.dtype}, which is not stored")
        lengths = array.shape + (0,) * (_MAX_AXES - array.ndim)
        yield _ENTRY.pack(_label(name, _NAME_BYTES), code.encode(), array.ndim, *lengths)
    for array in arrays.values():
        yield np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).view(np.uint8).data
        yield bytes(_padded(array.nbytes) - array.nbytes)


def _parse(content: bytes) -> StoredModel:
    _, _, count, _, kind = _HEADER.unpack_from(content)
    offset = _HEADER.size + count * _ENTRY.size
    arrays = {}
    for name, code, axes, *lengths in _ENTRY.iter_unpack(content[_HEADER.size : offset]):
        if _text(code) not in _TYPES or axes > _MAX_AXES or _text(name) in arrays:
            raise ValueError("its table of arrays is invalid")
        array = np.frombuffer(content, "<" + _text(code), math.prod(lengths[:axes]), offset)
        arrays[_text(name)] = array.reshape(lengths[:axes])
        offset += _padded(array.nbytes)
    if offset + _CHECKSUM.size != len(content) or _SETTINGS not in arrays:
        raise ValueError("its table of arrays does not match its content")
    settings = json.loads(arrays.pop(_SETTINGS).tobytes())
    if not isinstance(settings, dict):
        raise ValueError("its settings are not a JSON object")
    return StoredModel(_text(kind), arrays, settings)


def _text(label: bytes) -> str:
    return label.partition(b"\0")[0].decode("ascii")
