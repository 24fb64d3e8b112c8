import struct

import numpy as np
import pytest

import workbench as wb
from workbench.formats.params import decode_params

V1, V2, V3 = 0xF993FAC8, 0xF993FAC9, 0xF993FACA
TAIL = struct.pack("<3i2f", 2, 1, 0, 1, 2)  # on the second GPU: float32 1 and 2


def holding(record, names=b"\0" * 8):
    return struct.pack("<3Q", 0x112, 9, 1) + record + names


@pytest.mark.parametrize(
    "opening",
    [struct.pack("<I2i2q", v, 0, 2, 1, 2) for v in (V2, V3)]
    + [struct.pack("<2I2q", V1, 2, 1, 2), struct.pack("<3I", 2, 1, 2)],
)
def test_all_four_layouts(opening):
    (array,), names = decode_params(holding(opening + TAIL) + b"ignored")
    assert (array.tolist(), names) == ([[1, 2]], [])


def test_scalars_and_bfloat16():
    (array,), _ = decode_params(holding(struct.pack("<I5iH", V3, 0, 0, 1, 0, 12, 0xC040)))
    assert (array.shape, array.dtype, array) == ((), np.float32, -3)


def test_files_that_mxnet_wrote(outside_data):
    arrays = wb.nd.load(outside_data / "mxnet/legacy_ndarray.v0")
    np.testing.assert_array_equal([a.asnumpy() for a in arrays], [np.arange(128)] * 6)
    symbol, arguments, _ = wb.model.load_checkpoint(outside_data / "mxnet/det1", 1)
    executor = symbol.simple_bind(wb.cpu(), grad_req="null", data=(1, 3, 12, 12))
    executor.copy_params_from(arguments)
    boxes, faces = executor.forward()
    assert (boxes.shape, faces.sum().asscalar()) == ((1, 4, 1, 1), pytest.approx(1))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not an MXNet .params file"),
        (b"PK\3\4", "zip archive"),
        (holding(struct.pack("<Ii", V2, 1)), "sparse"),
        (holding(struct.pack("<I2iq", V2, 0, 1, 1 << 50) + TAIL), "cut short"),
        (holding(struct.pack("<I2iq", V2, 0, 1, -2) + TAIL), "claims shape"),
        (holding(struct.pack("<I", 99)), "claims 99 axes"),
        (holding(struct.pack("<2I", 1, 2) + TAIL, struct.pack("<Q", 2)), "2 names for 1 arrays"),
    ],
)
def test_bad_files_are_explained(tmp_path, content, message):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(ValueError, match=f"bad: .*{message}"):
        wb.nd.load("bad")
