import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import workbench as wb
from support.tables import FORMS, SAMPLES, customers
from workbench.data.dataset import fingerprint

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def load_text(text, **options):
    Path("t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return wb.datasets.load("t.csv", **{"val": 0} | options)


def features(text, **options):
    return load_text(text, **options).train.arrays()[0].tolist()


def test_what_is_understood_of_a_messy_table():
    frame = customers()
    with pytest.warns(UserWarning, match="'customer_id': it looks like an ID"):
        data = wb.datasets.load(frame, label="churn", val=0)
    assert list(data.columns.values()) == [
        *("left out", "date", "number", "number", "category", "number", "left out", "label")
    ]
    x, y = data.train.arrays()
    assert [data.classes[label] for label in y] == frame.churn.tolist()
    np.testing.assert_array_equal(x[:, 0], (frame.joined - pd.Timestamp(0)).dt.days)
    expected = frame[["spend", "visits"]].fillna(frame.visits.median())
    np.testing.assert_array_equal(x[:, 5:7], expected.astype(np.float32))
    np.testing.assert_array_equal(x[:, 7:10], pd.get_dummies(frame.city))
    np.testing.assert_array_equal(x[:, 10:], frame[["member"]])
    assert "Missing cells in 'visits': 3." in repr(data)


@pytest.mark.long_after(12)
@pytest.mark.parametrize("form", [*FORMS, "customers.xls", "customers.ods"])
def test_every_form_gives_the_same_arrays(form):
    expected = wb.datasets.load(customers(), label="churn")
    source = FORMS[form](customers()) if form in FORMS else SAMPLES / form
    data = wb.datasets.load(source, label="churn")
    assert (fingerprint(data), data.classes) == (fingerprint(expected), expected.classes)
    assert data._schema.columns[3].categories == ("Köln", "Paris, 5e", "Zürich")


def test_spellings_that_look_alike_stay_apart_with_a_warning():
    with pytest.warns(UserWarning, match="Check 'y': 'YES' and 'yes.' count as different"):
        data = load_text("x,y\na,YES\nA,yes.\na,no\n")
    assert (len(data.classes), sum("Check" in note for note in data.notes)) == (3, 1)


def test_frames_of_other_libraries_and_labels_beside_a_frame():
    frame = customers()
    expected = fingerprint(wb.datasets.load(frame))
    assert fingerprint(wb.datasets.load(pa.table(frame))) == expected
    assert fingerprint(wb.datasets.load((frame.drop(columns="churn"), frame.churn))) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.5,2,a\n3,4,b\n", [[1.5, 2], [3, 4]]),
        ("1,5;2;a\n3;4;b\n", [[1.5, 2], [3, 4]]),
        ("1.5  2 a\n 3 4   b\n", [[1.5, 2], [3, 4]]),
        ("0,1,2\n0.5,1.5,0.5\n2.5,3.5,1.5\n", [[0.5, 1.5], [2.5, 3.5]]),
        ("2019,2020,cost\n3,4,5\n6,7,2\n", [[3, 4], [6, 7]]),
        ("0,1,2\n3,4,5\n6,7,2\n", [[0, 1], [3, 4], [6, 7]]),
        ("x;y\n1.234,5;a\n2;b\n", [[1234.5], [2]]),
        ("x;z;y\n1.234;0,5;a\n2;1;b\n", [[1234, 0.5], [2, 1]]),
        (
            "x,y\n(12),a\n−3,b\n50%,a\n1 200 €,b\n-$4,a\n1e-1,b\n",
            [[-12], [-3], [0.5], [1200], [-4], [np.float32(0.1)]],
        ),
        ("x,y\n1,a\n,b\n5,a\n-,b\n", [[1], [3], [5], [3]]),
        ('"a\nb",y\n"1", "p,q"\n2, r\n', [[1], [2]]),
    ],
)
def test_spellings(text, expected):
    assert features(text) == expected


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x;y\n1,234;a\n5;b\n", {}, "row 2 has '1,234' in column 'x', .* decimal"),
        ("x;y\n1.234;a\n5;b\n", {}, "row 2 has '1.234' in column 'x', .* decimal"),
        ("x;y\n1,5;a\n2,5;b\n2.5;b\n", {}, "row 4 has '2.5' .* not a number"),
        ("d,y\n01/01/2024,a\n01/02/2024,b\n", {}, "row 3 has '01/02/2024' .* day_first"),
        ("d,y\n2024-01-05,a\n2024-02-30,b\n", {}, "row 3 has '2024-02-30' .* not a date"),
        (
            "x,y\n1,a\n2,a\n\n3,b\n4x,b\n5,b\n6,b",
            {},
            "row 6 has '4x' in column 'x', .* not a number",
        ),
        ("x,y\n1,a\ninf,b\n", {}, "row 3 has 'inf' .* not finite"),
        ("x,y\n1,a\n1e39,b\n", {}, "row 3 has '1e39' .* not finite"),
        ("x,z,y\n1,2,a\n3,4,b\n5,6", {}, "row 4 has 2 cells, but the table 3 columns"),
        ("x,y\n1,a\n2,b\n3,4,b\n", {}, "row 4 has 3 cells"),
        ('x;y\n1;a\n2;"b', {}, "row 3 is cut short, or its quotes do not pair up"),
        ('x,y\n1,a\n2,"b,c\n3,a\n', {}, "row 3 has 3 cells, .* its quotes do not pair up"),
        ("x,y\n1,a\n", {"label": "z"}, "no column 'z'. Its columns: 'x', 'y'"),
        ("x,y\n1,a\n", {"label": 2}, "no column 2"),
        ("x,y\n1,\n2,\n", {"label": "y"}, "label column 'y' is empty"),
        ("x,y\n1,a\n2,b\n", {"regression": True}, "row 2 has 'a' .* not a number"),
        ("x,y\n" + "".join(f"{i % 3},t{i}\n" for i in range(30)), {}, "hardly classes"),
        ("id,y\n1,a\n2,b\n", {}, "no column is left .* 'id': it looks like an ID"),
        ("x,y\n1,a\n2,a\n", {}, "'y' has 'a' in every row"),
        ("#DIV/0!,7,1\n3,4,0\n5,6,1\n", {}, "row 1 has both words and numbers .* header=True"),
        ("x:y\n1:2\n", {}, "only the column 'x:y'"),
        ("x,y\n", {}, "no rows of data"),
        ("", {}, "it is empty"),
        ("x,y\n1,é\n".encode() + b"2,\xff\n", {"encoding": "utf-8"}, "line 3 is not utf-8 text"),
        (b"x,y\n" + b"1,a\n" * 99 + b"2,b\0\0\0", {}, "line 101 has a zero byte"),
        (bytes(range(1, 32)), {}, "it is not text"),
        (gzip.compress(b"x,y\n1,a\n", mtime=0)[:-5], {}, "no intact gzip file"),
        (b"\x80\x04K\x01.", {}, "pickle"),
        (b"\xd0\xcf\x11\xe0", {}, "no intact workbook"),
    ],
)
def test_unclear_and_broken_tables_are_explained(text, options, message):
    with pytest.raises(ValueError, match=rf"t\.csv: .*{message}"):
        load_text(text, **options)


def test_the_user_settles_what_is_unclear():
    assert features("x;y\n1,234;a\n5;b\n", decimal=".") == [[1234], [5]]
    days = [features("d,y\n01/02/1970,a\n", day_first=first)[0][0] for first in (True, False)]
    assert days == [31, 1]
    assert features("1:2\n3:4\n", separator=":", header=True) == [[3]]
    assert load_text("x,y\n1,да\n".encode("cp1251"), encoding="cp1251").classes == ["да"]


def test_times_count_in_utc():
    text = 't,y\n1970-01-02 06:00,a\n1970-01-02T08:00:00+02:00,b\n"Jan 2, 1970 6:00 AM",a\n'
    assert [row[0] for row in features(text)] == [1.25] * 3


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([10, 2] * 30, ["2", "10"]),
        ([1.0, 2.0] * 30, ["1", "2"]),
        ([True, False] * 30, ["False", "True"]),
        (list(range(25)) * 5, list(map(str, range(25)))),
        ([0.5, 1] * 30, []),
        (list(range(18, 78)), []),
    ],
)
def test_numeric_labels_are_classes_or_quantities(labels, classes):
    frame = pd.DataFrame({"target": labels, "x": 0.5})
    assert wb.datasets.load(frame).classes == classes
    assert wb.datasets.load(frame, label=0, regression=bool(classes), val=0).classes != classes


def test_rows_without_a_label_are_left_out_and_named():
    text = "x,y\n1,a\n2,\n3,NA\n4,b\n"
    with pytest.warns(UserWarning, match=r"rows without a label: 2 \(row 3; row 4\)"):
        assert features(text) == [[1], [4]]
    assert load_text(text, types={"y": "category"}).classes == ["NA", "a", "b"]


def test_columns_can_be_dropped_and_retyped():
    chosen = {"drop": ["joined", 2], "types": {"visits": "category", "customer_id": "number"}}
    data = wb.datasets.load(customers(), **chosen)
    assert list(data.columns.values())[:4] == ["number", "left out", "left out", "category"]
    assert data.shape == (1 + 10 + 3 + 1,)
    with pytest.raises(ValueError, match="drop is for reading tables, but fashion-sample is no"):
        wb.datasets.load("fashion-sample", drop=[0])


def test_nothing_is_learnt_from_the_validation_rows():
    frame = pd.DataFrame({"t": range(10), "x": [1, 3, None, 3, 1, 1, 3, 9, 1e6, None]})
    frame = frame.assign(kind=list("ababababzz"), y=list("pq") * 5)
    data = wb.datasets.load(frame, order_by="t", drop=["t"])
    assert data.val.arrays()[0].tolist() == [[1e6, 0, 0], [3, 0, 0]]
    assert any("'kind' is none of its 2 known categories" in note for note in data.notes)
    scaling = wb.Run("mlp", data)._controller.manifest.data.scaling
    assert (scaling.mean, scaling.std) == ((3, 0, 0), (pytest.approx(6**0.5), 1, 1))


def test_many_gaps_get_a_feature_of_their_own():
    x = np.array(features("x,y\n" + "2,a\n,b\n" * 10))
    assert x[:2].tolist() == [[2, 0], [2, 1]]


def test_groups_stay_together():
    frame = pd.DataFrame({"who": np.arange(200) // 8, "y": np.arange(200) % 2})
    splits = [wb.datasets.load(frame.assign(x=frame.who), group_by="who", seed=s) for s in (0, 1)]
    train, val = (set(split.arrays()[0].ravel()) for split in (splits[0].train, splits[0].val))
    assert (len(train), len(val), train & val) == (20, 5, set())
    assert fingerprint(splits[0]) != fingerprint(splits[1])


def test_the_latest_rows_validate():
    data = wb.datasets.load(customers(), order_by="joined", val=0.25)
    assert data.train.arrays()[0][:, 0].max() < data.val.arrays()[0][:, 0].min()
    assert len(data.val) == 31  # two customers joined on the first day of it


def test_a_second_table_goes_by_the_names_of_columns_and_classes():
    frame = customers()
    stayed = frame.churn == "stayed"
    frame[stayed].iloc[:, ::-1].to_csv("val.csv", sep=";", decimal=",")
    data = wb.datasets.load(frame, val="val.csv")
    for whole, part in zip(data.train.arrays(), data.val.arrays(), strict=True):
        np.testing.assert_array_equal(whole[stayed], part)
    with pytest.raises(ValueError, match="row 1 has 'new' in column 'churn', which is not one of"):
        wb.datasets.load(frame, val=frame.assign(churn="new"))


@pytest.mark.long_after(4)
@pytest.mark.parametrize("form", ["plain", "kaggle", "pandas", "label last", "floats"])
def test_785_columns_are_images(fashion, form):
    x, y = fashion.train.arrays(slice(50))
    frame = pd.DataFrame(np.column_stack([y, x.reshape(50, -1)]))
    if form == "kaggle":
        frame.columns = ["label", *(f"pixel{i}" for i in range(784))]
    frame = frame[[*range(1, 785), 0]] if form == "label last" else frame
    frame = frame.astype(float) if form == "floats" else frame
    data = load_text(frame.to_csv(index=False, header=form in ("kaggle", "pandas")))
    assert data.train.arrays()[0].dtype == np.uint8
    np.testing.assert_array_equal(data.train.arrays()[0], x)
    assert [int(data.classes[label]) for label in data.train.labels] == y.tolist()


def test_npz_files_of_samples_and_labels():
    x = np.arange(6 * 48, dtype=np.uint8).reshape(6, 4, 4, 3)
    np.savez("keras.npz", x_train=x[:4], y_train=[0, 1] * 2, x_test=x[4:], y_test=[1, 0])
    data = wb.datasets.load("keras.npz")
    np.testing.assert_array_equal(data.val.arrays()[0], x[4:].transpose(0, 3, 1, 2))
    np.savez("own.npz", scans=x, sick=[0, 1] * 3)
    assert len(wb.datasets.load("own.npz", label="sick", val=0).train) == 6
    with pytest.raises(ValueError, match=r"own\.npz: it has the arrays \[scans \(6, 4, 4, 3\)"):
        wb.datasets.load("own.npz")
    np.savez("objects.npz", x=x, y=np.array([{}] * 6))
    with pytest.raises(ValueError, match="array 'y': it holds pickled objects"):
        wb.datasets.load("objects.npz")
