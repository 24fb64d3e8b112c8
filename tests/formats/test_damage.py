"""Whatever happens to a file, reading it gives a result or an error that names it."""

import gzip
import importlib.util
import io
import json
import lzma
import os
import re
import shutil
import struct
import tracemalloc
import zipfile
import zlib
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import workbench as wb
from support.photos import COLOURS, photo, write_tree
from support.runs import blobs, write_idx_folder
from support.tables import FORMS, SAMPLES, customers
from workbench.formats import limits
from workbench.formats.dialect import Dialect
from workbench.formats.tables.files import decode_table

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.timeout(120, func_only=True)]

MOST_BYTES = 100e6
IMAGE_SUFFIXES = "jpg", "png", "gif", "tiff", "webp", "bmp"
ODD_BYTES = [
    b"\0" * 4,
    b"\xff" * 8,
    b"\xff\xff\xff\x7f",
    b"\x7f\xff\xff\xff",
    b'"',
    b"\n",
    b"9" * 12,
]
ODD_VALUES = [
    "null",
    "-1",
    "0",
    "1e999",
    "4000000000",
    '"4000000000"',
    '""',
    "[]",
    "{}",
    '"(9999, 9999)"',
]


def load(path):
    data = wb.datasets.load(path, val=0)
    assert np.isfinite(data.train.arrays()[0]).all()


def predict(path):
    wb.model.load(path).predict(blobs(2)[0])


# Each damaged file, what is read, and how.
READERS = {
    **{
        name: (name, load)
        for name in (
            *("a.csv", "a.txt", "a.csv.gz", "a.csv.xz", "a.csv.zst", "a.csv.zip", "a.jsonl"),
            *("a.xlsx", "customers.xls", "customers.ods", "a.parquet", "a.feather", "a.npz"),
        )
    },
    **{name: (name, load) for name in ("set.rec", "set.idx", "set.lst", "test.bin", "all.zip")},
    **{f"{kind}/a/0.{kind}": (kind, load) for kind in IMAGE_SUFFIXES},
    **({"heic/a/0.heic": ("heic", load)} if importlib.util.find_spec("pi_heif") else {}),
    "set.classes.txt": ("set.rec", load),
    "idx/train-images-idx3-ubyte": ("idx", load),
    **{
        f"net{end}": ("net-0000.params", predict)
        for end in ("-0000.params", "-symbol.json", "-info.json")
    },
    "net.safetensors": ("net.safetensors", predict),
}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for form in (
            *("german excel", "utf-16", "gzip", "xz", "zstandard", "zip", "json lines"),
            *("xlsx", "parquet", "feather", "npz"),
        ):
            FORMS[form](customers(12))
        shutil.copytree(SAMPLES, folder, dirs_exist_ok=True)
        Path("heic/a").mkdir(parents=True)
        Path("turned.heic").rename("heic/a/0.heic")
        wb.recordio.pack_folder(write_tree(count=2), "set", resize=8)
        shutil.make_archive("all", "zip", "photos")
        Path("test.bin").write_bytes(bytes(2 * 3073))
        write_idx_folder(folder / "idx")
        for kind in IMAGE_SUFFIXES:
            Path(kind, "a").mkdir(parents=True)
            photo(COLOURS["red"], size=(9, 7)).save(f"{kind}/a/0.{kind}")
        net = wb.sym.Convolution(wb.sym.var("data"), kernel=(3, 3), pad=(1, 1), num_filter=2)
        net = wb.sym.Pooling(wb.sym.BatchNorm(net), kernel=(8, 8), stride=(8, 8))
        run = wb.Run(wb.sym.FullyConnected(wb.sym.Concat(net, net), num_hidden=3), blobs())
        run.export("net", "mxnet"), run.export("net", "safetensors")
        for source, read in READERS.values():
            read(source)
    return folder


def damaged(draw, content):
    def place():
        # Most of what is declared is near one end.
        near = st.integers(0, min(len(content), 150))
        return draw(st.integers(0, len(content)) | near | near.map(len(content).__sub__))

    kinds = ["cut", "overwrite", "insert", "delete"]
    kinds += ["member"] * 4 * content.startswith(b"PK") + ["value"] * 8 * content.startswith(b"{")
    match draw(st.sampled_from(kinds)):
        case "member":  # inside an archive whose checksums are right
            with (
                zipfile.ZipFile(io.BytesIO(content)) as old,
                zipfile.ZipFile(out := io.BytesIO(), "w") as new,
            ):
                chosen = draw(st.sampled_from(old.namelist()))
                for name in old.namelist():
                    new.writestr(
                        name, damaged(draw, old.read(name)) if name == chosen else old.read(name)
                    )
            return out.getvalue()
        case "value":  # inside JSON that stays valid
            values = list(
                re.finditer(rb'"[^"]*"(?=[,\n])|-?\d[\d.]*(?=[,\n])|null(?=[,\n])', content)
            )
            start, end = draw(st.sampled_from(values)).span()
            return content[:start] + draw(st.sampled_from(ODD_VALUES)).encode() + content[end:]
        case "cut":
            return content[: place()]
        case kind:
            start, new = (
                place(),
                draw(st.binary(min_size=1, max_size=4) | st.sampled_from(ODD_BYTES)),
            )
            end = start + len(new) * (kind != "insert")
            return content[:start] + new * (kind != "delete") + content[end:]


POOLS = []  # Arrow crashes if a buffer outlives its pool


def peak_bytes(action):
    """What Python, NumPy and Arrow take meanwhile, and any error."""
    usual, error = pyarrow.default_memory_pool(), None
    POOLS.append(pool := pyarrow.proxy_memory_pool(usual))  # whose high-water mark starts at 0
    pyarrow.set_memory_pool(pool)
    tracemalloc.start()
    try:
        action()
    except (ValueError, OSError, MemoryError) as raised:
        error = raised
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        pyarrow.set_memory_pool(usual)
    return peak + pool.max_memory(), error


@pytest.mark.parametrize("kind", ["parquet", "feather"])
def test_the_peak_counts_what_arrows_readers_take_also_after_an_earlier_peak(kind):
    frame = pd.DataFrame(np.zeros((int(MOST_BYTES) // 700, 100))).rename(columns=str)
    getattr(frame, f"to_{kind}")("zeros")
    content = Path("zeros").read_bytes()
    pyarrow.allocate_buffer(3 * int(MOST_BYTES))
    for _ in range(2):
        peak, error = peak_bytes(lambda: decode_table(content, Dialect()))
        assert (peak > MOST_BYTES, error) == (True, None)


@pytest.mark.parametrize("name", READERS)
@settings(
    max_examples=int(os.environ.get("WORKBENCH_DAMAGE_EXAMPLES", min(40, settings().max_examples))),
    suppress_health_check=list(HealthCheck),
)
@given(data=st.data())
def test_a_damaged_file_gives_a_result_or_an_error_with_its_name(samples, name, data):
    path, (source, read) = samples / name, READERS[name]
    intact = path.read_bytes()
    path.write_bytes(damaged(data.draw, intact))
    try:
        peak, error = peak_bytes(lambda: read(samples / source))
    finally:
        path.write_bytes(intact)
    assert peak < MOST_BYTES
    assert error is None or str(samples) in str(error) or Path(source).name in str(error)


def png_claiming(width, height):
    header = b"IHDR" + struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0)
    framed = struct.pack(">I", 13) + header + struct.pack(">I", zlib.crc32(header))
    return b"\x89PNG\r\n\x1a\n" + framed + struct.pack(">I", 0) + b"IDAT"


def npy_claiming(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        file, {"shape": shape, "descr": "<f8", "fortran_order": False}
    )
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a/0.png", lambda: png_claiming(13_000, 13_000), "169,000,000 pixels, and the limit"),
        ("a/0.png", lambda: png_claiming(10**6, 10**6), "more than the limit of 150,000,000"),
        (
            "a.npy",
            lambda: npy_claiming((10**6, 10**5)),
            "needs 800,000,000,000 bytes, but it has 0",
        ),
        ("a.rec", lambda: struct.pack("<2I", 0xCED7230A, 2**29 - 1), "cut short"),
        (
            "train-images-idx3-ubyte.gz",
            lambda: gzip.compress(struct.pack(">4I", 0x803, 10**4, 10**3, 10**3)),
            "needs 10,000,000,000 bytes, but only 0 remain",
        ),
    ],
)
def test_false_sizes_are_refused_before_memory_is_taken(name, content, message):
    Path("set/a").mkdir(parents=True)
    Path("set", name).write_bytes(content())
    if name.endswith(".gz"):
        Path("set/train-labels-idx1-ubyte").touch()
    peak, error = peak_bytes(lambda: load(f"set/{name}" if name.startswith("a.") else "set"))
    assert peak < MOST_BYTES
    assert message in str(error)


def test_a_bomb_is_refused_at_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "_ALWAYS_UNPACKED_BYTES", 1 << 20)
    Path("a.csv.gz").write_bytes(gzip.compress(b"0,0\n" * 2**20) * 1000)
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", 1 << 20)
    np.savez_compressed("a.npz", x=np.zeros(2**18))
    pd.DataFrame({"x": np.zeros(2**18)}).to_feather("a.feather")
    Path("a.csv.xz").write_bytes(lzma.compress(b"0,0\n" * 2**20) * 1000)
    for name in ("a.csv.gz", "a.csv.xz", "a.npz", "a.feather"):
        peak, error = peak_bytes(lambda name=name: load(name))
        assert peak < MOST_BYTES
        assert f"{name}: it unpacks to more than 1 MiB" in str(error)


def test_a_sheet_with_one_far_cell_is_refused_before_it_is_read(monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["CQ1048576"] = 1, 2
    book.save("a.xlsx")
    monkeypatch.setattr("python_calamine.CalamineWorkbook", None)
    with pytest.raises(ValueError, match="99,614,720 cells, and the limit is 50,000,000"):
        load("a.xlsx")


def test_endless_quotes_are_refused_and_not_read_again_for_each_line():
    Path("a.csv").write_text("x,y\n" + 'a","b\n' * 100_000, "utf-8")
    with pytest.raises(ValueError, match="from row 2 on, too many quotes do not pair up"):
        wb.datasets.load("a.csv", separator=",")


def test_a_graph_has_a_limit():
    variable = {"op": "null", "name": "x", "inputs": []}
    with pytest.raises(ValueError, match="100,001 nodes, and the limit is 100,000"):
        wb.sym.load_json(json.dumps({"nodes": [variable] * 100_001, "heads": [[0, 0]]}))
