"""Golden files. Each holds, for every case, arrays by name."""

import io
import json
import math
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent / "results"


def save(name, cases):
    """One block of bytes and its index: thousands of tiny members would treble the file."""
    arrays = [
        (case, key, np.asarray(a)) for case, found in cases.items() for key, a in found.items()
    ]
    index = json.dumps([(case, key, a.dtype.str, a.shape) for case, key, a in arrays])
    content = b"".join(a.tobytes() for *_, a in arrays)
    blocks = {"index": index.encode(), "content": content}
    FOLDER.mkdir(exist_ok=True)
    np.savez_compressed(FOLDER / name, **{k: np.frombuffer(b, np.uint8) for k, b in blocks.items()})


def load(name):
    cases = {}
    with np.load(FOLDER / f"{name}.npz") as file:
        content = io.BytesIO(file["content"].tobytes())
        for case, key, dtype, shape in json.loads(file["index"].tobytes()):
            raw = content.read(math.prod(shape) * np.dtype(dtype).itemsize)
            cases.setdefault(case, {})[key] = np.frombuffer(raw, dtype).reshape(shape)
    return cases


def assert_agree(found, expected):
    """Within 1e-4 of each value. One that cancels to near 0 may be off by 1e-6 of the largest."""
    assert sorted(found) == sorted(expected)
    for key, wanted in expected.items():
        assert found[key].shape == wanted.shape, key
        if wanted.dtype.kind == "f":
            floor = 1e-6 * abs(wanted).max()
            np.testing.assert_allclose(
                found[key], wanted, 1e-4, floor, equal_nan=False, err_msg=key
            )
        else:
            np.testing.assert_array_equal(found[key], wanted, key)
