import gzip
import struct

import numpy as np
import pytest

from workbench.formats.idx import encode_idx, read_idx

ARRAY = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
CONTENT = bytes.fromhex("00000803 00000002 00000003 00000004") + bytes(range(24))


def read(tmp_path, content):
    (tmp_path / "pictures").write_bytes(content)
    return read_idx(tmp_path / "pictures")


def test_plain_and_gzipped_files_are_told_apart_by_content(tmp_path):
    assert encode_idx(ARRAY) == CONTENT
    np.testing.assert_array_equal(read(tmp_path, CONTENT), ARRAY)
    np.testing.assert_array_equal(read(tmp_path, gzip.compress(CONTENT)), ARRAY)


def test_wide_numbers_are_big_endian(tmp_path):
    assert read(tmp_path, struct.pack(">HBBI2f", 0, 0x0D, 1, 2, 1.5, -2)).tolist() == [1.5, -2]


@pytest.mark.parametrize("content", [CONTENT, gzip.compress(CONTENT)], ids=["plain", "gzip"])
def test_every_truncation_names_the_file(tmp_path, content):
    for length in range(len(content)):
        with pytest.raises(ValueError, match="pictures"):
            read(tmp_path, content[:length])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CONTENT + b"!", "holds more than"),
        (b"<html>Not found</html>", "starts with the bytes 3c 68"),
        (bytes.fromhex("00000803") + b"\xff" * 20, "only 8 remain"),
    ],
)
def test_wrong_content_is_explained(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)
