import struct
import zlib

import numpy as np
import pytest

from pyrecon.api.model_file import StoredModel, read_model, write_model
from pyrecon.errors import InputError

ARRAYS = {
    "weights": np.arange(24, dtype=">f4").reshape(2, 3, 4).T,
    "scalar": np.float64(2.5),
    "nothing": np.zeros((0, 3), np.int64),
    "mask": np.array([True, False, True]),
}
MODEL = StoredModel("example", ARRAYS, {"names": ["ü", "v"], "seed": 3})


def saved_bytes(folder):
    write_model(folder / "whole", MODEL)
    return (folder / "whole").read_bytes()


def test_round_trip(tmp_path):
    write_model(tmp_path / "m", MODEL)
    loaded = read_model(tmp_path / "m")
    assert (loaded.kind, loaded.settings, list(loaded.arrays)) == (MODEL.kind, MODEL.settings, list(ARRAYS))
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(loaded.arrays[name], array.astype(array.dtype.newbyteorder("<")), strict=True)


def test_a_file_is_replaced_only_on_request_and_never_by_half_a_model(tmp_path):
    path = tmp_path / "m"
    path.write_text("earlier")
    with pytest.raises(InputError, match="exists"):
        write_model(path, MODEL)
    with pytest.raises(ValueError, match="not stored"):
        write_model(path, StoredModel("example", {"z": np.zeros(2, complex)}), overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_every_cut_and_every_changed_byte_is_refused(tmp_path):
    content, path = saved_bytes(tmp_path), tmp_path / "m"
    for at in range(len(content)):
        for broken in content[:at], content[:at] + bytes([content[at] ^ 0x10]) + content[at + 1 :]:
            path.write_bytes(broken)
            with pytest.raises(InputError):
                read_model(path)


@pytest.mark.parametrize(
    ("offset", "value", "message"),
    [(8, 2, "newer"), (12, 2**32 - 1, "damaged"), (124, 9, "damaged"), (132, 2**32 - 1, "damaged")],
)
def test_false_headers_with_a_true_checksum(tmp_path, offset, value, message):
    content = bytearray(saved_bytes(tmp_path))
    struct.pack_into("<I", content, offset, value)
    struct.pack_into("<I", content, len(content) - 4, zlib.crc32(content[:-4]))
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_model(tmp_path / "m")
