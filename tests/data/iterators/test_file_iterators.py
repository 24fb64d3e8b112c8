from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from golden.scripts import png, write_photos

MAGIC = bytes.fromhex("0a23d7ce")


def photos(**options):
    usual = {"path_imgrec": "photos.rec", "data_shape": (3, 6, 6), "batch_size": 5}
    return wb.io.ImageRecordIter(**usual | options)


def test_records_come_back_in_order_and_by_key():
    records = [
        b"",
        MAGIC,
        b"abcd" + MAGIC * 2 + b"e" + MAGIC,
        wb.recordio.pack((0, [1, 2], 3, 4), b"x"),
    ]
    with wb.recordio.MXIndexedRecordIO("a.idx", "a.rec", "w") as writer:
        for key, record in enumerate(records):
            writer.write_idx(10 * key, record)
    with wb.recordio.MXIndexedRecordIO("a.idx", "a.rec", "r") as reader:
        assert list(iter(reader.read, None)) == records
        assert [reader.read_idx(key) for key in reader.keys[::-1]] == records[::-1]
    header, content = wb.recordio.unpack(records[-1])
    assert (header.flag, header.label.tolist(), header.id, header.id2, content) == (
        2,
        [1, 2],
        3,
        4,
        b"x",
    )


def test_small_photos_are_enlarged_and_large_ones_cropped():
    ramp = np.broadcast_to(np.arange(0, 240, 20, dtype=np.uint8)[:, None], (4, 12, 3))
    with wb.recordio.MXRecordIO("photos.rec", "w") as writer:
        writer.write(wb.recordio.pack((0, 1, 0, 0), png(ramp)))

    def row(shape, **options):
        return photos(data_shape=shape, **options).next().data[0][0, 0, 0].asnumpy().tolist()

    assert row((3, 2, 4)) == [80, 100, 120, 140]
    assert row((1, 8, 4)) == [95, 105, 115, 125]
    assert row((3, 2, 4), resize=2) == [50, 90, 130, 170]


def test_random_crops_and_mirrors_follow_the_seed():
    write_photos(wb)

    def two_epochs(seed):
        batches = photos(rand_crop=True, rand_mirror=True, shuffle=True, seed=seed)
        first = batches.next().data[0].asnumpy()
        batches.reset()
        return np.stack([first, batches.next().data[0].asnumpy()])

    np.testing.assert_array_equal(two_epochs(1), two_epochs(1))
    assert len({epoch.tobytes() for seed in (1, 2) for epoch in two_epochs(seed)}) == 4


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda rec: rec[:-9], {}, "photos.rec is cut short"),
        (lambda rec: b"junk" + rec, {}, "no intact record at byte 0"),
        (lambda rec: b"", {}, "holds no records"),
        (
            lambda rec: rec.replace(b"PNG", b"???"),
            {},
            "Record 0 of .*photos.rec: it is in none of the formats",
        ),
        (bytes, {"label_width": 2}, "1 labels, but label_width is 2"),
        (
            bytes,
            {"path_imglist": "photos.idx"},
            "Line 1 of photos.idx is not an id, labels and a path",
        ),
        (bytes, {"data_shape": (2, 6, 6)}, "data_shape must be"),
        (bytes, {"inter_method": 9}, "inter_method=9 is not supported"),
    ],
)
def test_bad_records_are_explained(spoil, options, message):
    write_photos(wb)
    Path("photos.rec").write_bytes(spoil(Path("photos.rec").read_bytes()))
    with pytest.raises(ValueError, match=message):
        photos(**options).next()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2\n3,x", "row 2 has 'x' in column 'column 1', which is not a number"),
        ("1,2,3", "3 numbers in each row"),
        ("", "it is empty"),
        ("1,2\n3,nan", "row 2 has no number"),
        ("1,2\n3,", "row 2 has no number in column 'column 1'"),
        ("1,2\n3,4\n5", "row 3 has 1 cells, but the table 2 columns"),
    ],
)
def test_bad_csv_is_explained(text, message):
    Path("x.csv").write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match=f"x.csv: .*{message}"):
        wb.io.CSVIter(data_csv="x.csv", data_shape=(2,), batch_size=1)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("1,2.5,\r\n , \r\n3,4,", "utf-8-sig"),
        ('"1";2.5\n;\n3;4', "ascii"),
        ("a;b\n1;2,5\n3;4", "ascii"),
        ("1\t2.5\n3\t4\n", "utf-16"),
    ],
)
def test_csv_as_spreadsheets_save_it(text, encoding):
    Path("x.csv").write_bytes(text.encode(encoding))
    batch = wb.io.CSVIter(data_csv="x.csv", data_shape=(2,), batch_size=2).next()
    assert (batch.data[0].asnumpy().tolist(), batch.pad) == ([[1, 2.5], [3, 4]], 0)


def test_parts_share_out_the_records():
    write_photos(wb)
    whole = np.concatenate([batch.data[0].asnumpy() for batch in photos(batch_size=1)])
    parts = (photos(batch_size=1, num_parts=2, part_index=index, verbose=0) for index in (0, 1))
    np.testing.assert_array_equal([b.data[0].asnumpy()[0] for part in parts for b in part], whole)


def test_random_changes_are_made_or_refused():
    write_photos(wb)
    plain = photos(random_h=0, max_random_scale=1).next().data[0].asnumpy()
    for change in ({"brightness": 0.5}, {"random_resized_crop": True, "min_random_area": 0.2}):
        assert (photos(**change).next().data[0].asnumpy() != plain).any()
        assert change.items() <= photos(**change)._loader().items()
    with pytest.raises(NotImplementedError, match="random_h only as 0, not as 36"):
        photos(random_h=36)
    with pytest.raises(TypeError, match="no argument 'rand_mirorr'"):
        photos(rand_mirorr=True)


def test_whole_numbers_come_exactly_or_not_at_all():
    Path("x.csv").write_text("200000001,2147483648\n", encoding="utf-8")
    batch = wb.io.CSVIter("x.csv", (2,), 1, dtype="int64").next()
    assert batch.data[0].asnumpy().tolist() == [[200000001, 2147483648]]
    with pytest.raises(ValueError, match=r"2147483648.* exactly as int32"):
        wb.io.CSVIter("x.csv", (2,), 1, dtype="int32")
