"""Every row of a file is a sample, or is named as left out."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import workbench as wb
from support.notes import load, samples, told

HEADER = ["region", "units", "price", "label"]
ROWS = [[["north", "south"][i % 2], 5 + i % 7, 1.5 + i % 5, "abc"[i % 3]] for i in range(60)]


def text_of(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def load_text(text, encoding="utf-8", /, **options):
    Path("t.csv").write_bytes(text.encode(encoding))
    return load("t.csv", **options)


def sums(rows):
    return sum(row[1] for row in rows), sum(row[2] for row in rows)


@pytest.fixture
def clean():
    data, said = load_text(text_of([HEADER, *ROWS]))
    assert (len(data.train), said) == (60, "")
    return samples(data)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["Sales"], HEADER, *ROWS], "titles above the table: 1 (row 1, 'Sales')"),
        ([HEADER, ["", "pieces", "EUR", ""], *ROWS], "further headers: 1 (row 2, 'pieces EUR')"),
        (
            [
                HEADER,
                ["Where?", "How many?", "Price?", "Kind?"],
                ["{q1}", "{q2}", "{q3}", "{q4}"],
                *ROWS,
            ],
            "further headers: 2 (row 2, 'Where? How many? Price? Kind?'; row 3",
        ),
        ([HEADER, *ROWS[:30], HEADER, *ROWS[30:]], "further headers: 1 (row 32, 'region"),
        ([HEADER, *ROWS, ["Total", *sums(ROWS), "a"]], "totals: 1 (row 62, 'Total"),
        ([HEADER, *ROWS, ["Yhteensä", *sums(ROWS), "a"]], "totals: 1 (row 62, 'Yhteensä"),
        ([HEADER, ["TOTAL", *sums(ROWS), "a"], *ROWS], "totals: 1 (row 2, 'TOTAL"),
        ([HEADER, *ROWS, ["", *sums(ROWS), "a"], ["Mean", 8, 3.5, "a"]], "totals: 2 (row 62"),
        (
            [
                *(HEADER, *ROWS[:20], ["Subtotal", *sums(ROWS[:20]), "a"]),
                *(
                    *ROWS[20:],
                    ["Subtotal", *sums(ROWS[20:]), "a"],
                    ["Grand total", *sums(ROWS), "a"],
                ),
            ],
            "totals: 3 (row 22, 'Subtotal",
        ),
        (
            [HEADER, *ROWS, ["Min", 5, 1, "a"], ["Mean", 8, 3, "a"], ["SD", 2, 1, "a"]],
            "totals: 3 (row 62",
        ),
        ([HEADER, *ROWS, ["", *(total / 60 for total in sums(ROWS)), "a"]], "totals: 1 (row 62"),
        (
            [
                HEADER,
                ["N Total", *sums(ROWS[:20]), "a"],
                *ROWS[:20],
                ["S Total", *sums(ROWS[20:]), "a"],
                *ROWS[20:],
            ],
            "totals: 2 (row 2, 'N Total",
        ),
        ([HEADER, *ROWS, [], ["Source: the shop"]], "footnotes: 1 (row 63, 'Source: the shop')"),
    ],
)
def test_rows_that_are_no_samples_are_named_and_left_out(clean, rows, message):
    data, said = load_text(text_of(rows))
    assert samples(data) == clean
    assert f"Left out {message}" in said


def test_a_total_can_be_kept_and_is_no_reason_to_lose_an_answer():
    text = text_of([HEADER, *ROWS, ["Total", *sums(ROWS), "a"]])
    assert len(load_text(text, as_is=True)[0].train) == 61
    frame = pd.read_csv("t.csv")
    run, said = told(wb.Run, "mlp", frame)
    assert "Left out totals" in said
    assert len(told(run.predict, frame)[0]) == 61
    answers, said = told(run.predict_table, "t.csv")
    assert (answers.name.tolist(), "Left out totals" in said) == (list(range(2, 62)), True)


@pytest.mark.parametrize("name", ["Total", "mean", "Sum"])
def test_a_category_that_sounds_like_a_total_stays(name):
    rows = [[name if i % 4 == 3 else row[0], *row[1:]] for i, row in enumerate(ROWS)]
    data, said = load_text(text_of([HEADER, *rows]))
    assert (len(data.train), said) == (60, "")


def test_numpys_header(clean):
    assert samples(load_text(text_of([["#", *HEADER], *ROWS], " "))[0]) == clean


def test_a_saved_index_is_neither_a_feature_nor_the_label(clean):
    frame = pd.DataFrame(ROWS, columns=HEADER, index=range(900, 0, -15))
    assert samples(load_text(frame.to_csv())[0]) == clean
    frame.rename(columns={"label": "kind"}).set_index("region").to_parquet("t.parquet")
    assert load("t.parquet")[0].columns["kind"] == "label"


def test_a_remark_beside_the_table_is_not_the_label():
    workbook([[*HEADER[:3], "kind"], [*ROWS[0], None, "Mean price", 3.5], *ROWS[1:]]).save("a.xlsx")
    data, _ = load("a.xlsx")
    assert (len(data.train), data.columns["kind"]) == (60, "label")


def test_neither_a_title_nor_a_chance_sum_makes_a_total():
    rows = [["Total" if i % 3 == 2 else "Shell", *row[1:]] for i, row in enumerate(ROWS)]
    rows[5][1:3] = sums(rows[3:5])
    assert (
        len(
            load_text(text_of([HEADER, *rows, ["Total Recall", 5, 2, "a"], ["Max", 6, 2, "b"]]))[
                0
            ].train
        )
        == 62
    )


@pytest.mark.long
def test_no_row_of_ordinary_tables_is_lost():
    random = np.random.default_rng(0)
    kinds = [
        lambda n: random.integers(-1, 2, n),
        lambda n: random.normal(size=n).round(2),
        lambda n: random.lognormal(0, 2, n).round(1),
        lambda n: random.choice(["x", "y", "z"], n),
    ]
    for number in range(150):
        count, width = random.integers(12, 60), random.integers(2, 6)
        columns = {f"c{i}": kinds[random.integers(4)](count) for i in range(width)}
        frame = pd.DataFrame(columns | {"label": random.choice(["a", "b"], count)})
        data, _ = load_text(frame.to_csv(index=False, header=bool(number % 2)))
        assert len(data.train) == count, frame


@pytest.mark.parametrize(
    ("first", "second", "separator"),
    [('" pipe', 'hose 12"', ","), ('"Fragile', 'a 15" screen', "\t"), ('"Never', "again", ";")],
)
@pytest.mark.parametrize("start", [3, 400])
def test_stray_quotes_swallow_no_row(first, second, separator, start):
    rows = [[i % 9 + 0.5, "rod", "ab"[i % 2]] for i in range(600)]
    rows[start][1], rows[start + 110][1] = first, second
    data, said = load_text(text_of([["kg", "part", "label"], *rows], separator), drop=["part"])
    assert samples(data) == [([kg], label) for kg, _, label in rows]
    assert f"stray quotes, read as part of the text: 1 (row {start + 2})" in said


def test_a_cell_with_several_lines_stays_one_cell():
    frame = pd.DataFrame(
        {"kg": np.arange(40) % 7, "remark": "Dear Bob\nwell, no, thanks", "y": list("ab") * 20}
    )
    data, said = load_text(frame.to_csv(index=False))
    assert (len(data.train), said) == (40, "")


def test_lines_that_quotes_join_are_named_where_no_number_tells():
    data, said = load_text('part,y\nrod,a\n"pipe,b\nrod,a\nhose",b\nrod,b\n')
    assert len(data.train) == 3
    assert "quotes that join what look like rows: 1 (row 3, of 3 lines)" in said


@pytest.mark.parametrize(
    "names", [range(400, 700, 25), [0.05 + i / 12 for i in range(12)], [2000, 2005, 2010]]
)
def test_a_header_of_numbers(names):
    readings = np.random.default_rng(0).uniform(0, 1, (50, len(names))).round(3).tolist()
    bare, said = load_text(text_of(readings))
    assert (len(bare.train), said) == (50, "")
    data, said = load_text(text_of([names, *readings]))
    assert samples(data) == samples(bare)
    assert "taken for a header" in said


def test_a_first_row_that_stands_apart_is_questioned():
    data, said = load_text(text_of([[7, 3, "kind"], *(row[1:] for row in ROWS)]))
    assert (len(data.train), "Check row 1, '7 3 kind'" in said) == (61, True)


@pytest.mark.parametrize(
    "names", [range(1, 61), range(900, 300, -10), [f"car{i}" for i in range(60)]]
)
def test_the_short_header_of_r(clean, names):
    rows = [[f'"{name}"', *row] for name, row in zip(names, ROWS, strict=True)]
    data, _ = load_text(text_of([HEADER, *rows], " "))
    assert (samples(data), list(data.columns)) == (clean, ["row", *HEADER])


def workbook(rows, merges=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merges:
        book.active.merge_cells(cells)
    return book


def test_merged_cells_are_filled_in_but_not_those_of_a_title():
    rows = sorted(ROWS)
    workbook([["Sales"], HEADER, *rows], ["A1:D1", "A3:A32", "A33:A62"]).save("a.xlsx")
    assert samples(load("a.xlsx")[0]) == samples(load_text(text_of([HEADER, *rows]))[0])
    pd.read_excel("a.xlsx", header=1, engine="openpyxl").to_csv("saved.csv", index=False)
    assert "If they were merged cells" in load("saved.csv")[1]


def test_a_hidden_sheet_is_read_only_on_request(clean):
    book = workbook([HEADER, *ROWS[:9]])
    shown, _ = book.create_sheet("Shown"), book.create_sheet("Empty")
    for row in HEADER, *ROWS:
        shown.append(row)
    book.active, book["Sheet"].sheet_state = 1, "hidden"
    book.save("a.xlsx")
    data, said = load("a.xlsx")
    assert samples(data) == clean
    assert "Left out the sheets beside 'Shown': 1 ('Sheet' (hidden))" in said
    data, said = load("a.xlsx", sheet="Sheet")
    assert (len(data.train), said) == (9, "")


def test_a_formulas_error_is_a_gap_that_is_told():
    workbook([HEADER, *ROWS, ["north", "#DIV/0!", 2, "a"]]).save("a.xlsx")
    assert "Missing cells in 'units': 1." in load("a.xlsx")[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"x": 1, "y": "a"}\n\n{"x": 2, "y"', "line 3: it is no intact JSON object"),
        ('{"x": {"0": 1, "1": 2}, "y": {"0": "a", "1": "b"}}', 'one object.*orient="records"'),
        ('# trips\n{"x": 1, "y": "a"}', "line 1: it is no intact JSON object"),
        ('[{"x": 1, "y": "a"}, 7]', "row 2 is no object"),
        ('{"x": 1, "y": [1]}\n{"x": 2, "y": []}', "label column 'y' has cells of the type list"),
    ],
)
def test_json_that_is_no_table(text, message):
    with pytest.raises(wb.datasets.TableError, match=message):
        load_text(text)


def test_json_lines_with_a_mark_gaps_and_nested_cells():
    text = '{"x": 1, "y": "a", "tags": [1]}\n\n{"y": "b"}\n{"x": 3}\n{"x": 5, "y": "a"}\n'
    data, said = load_text(text, "utf-8-sig")
    assert samples(data) == [([1], "a"), ([3], "b"), ([5], "a")]
    assert "rows without a label: 1 (row 4)" in said
    assert "Left out the column 'tags'" in said
