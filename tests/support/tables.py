"""One table of customers, and many ways to save it."""

import bz2
import csv
import gzip
import io
import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

SAMPLES = Path(__file__).parents[1] / "data" / "samples"

_PACKERS = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda content: pa.compress(content, "zstd", asbytes=True),
}


def customers(count=120, seed=0, rare_share=0.5):
    """With an ID, a date, free text, a category and gaps. Low spending in Zürich means churn."""
    generator = np.random.default_rng(seed)
    spend = generator.uniform(1, 3000, count).round(2)
    city = generator.choice(["Zürich", "Köln", "Paris, 5e"], count)
    risk = (city == "Zürich") - spend / 1500
    frame = pd.DataFrame(
        {
            "customer_id": 1000 + generator.permutation(count),
            "joined": pd.Timestamp("2023-01-01")
            + pd.to_timedelta(generator.integers(0, 700, count), "D"),
            "spend": spend,
            "visits": generator.integers(0, 9, count).astype(float),
            "city": city,
            "member": generator.random(count) < 0.5,
            "remark": [f'Said "{number}"; fine' for number in generator.integers(0, 10**9, count)],
            "churn": np.where(risk > np.quantile(risk, 1 - rare_share), "gone", "stayed"),
        }
    )
    frame.loc[7::50, "visits"] = np.nan
    return frame


def _text(name, encoding="utf-8", edit=str, **options):
    def save(frame):
        text = edit(frame.to_csv(**{"index": False, "lineterminator": "\n"} | options))
        Path(name).write_bytes(_PACKERS.get(Path(name).suffix, bytes)(text.encode(encoding)))
        return name

    return save


def _saved(name, write):
    return lambda frame: (write(frame, name), name)[1]


def _as_arrays(frame, name):
    columns = {key: column.to_numpy() for key, column in frame.items()}
    np.savez(name, **{k: a.astype(str) if a.dtype == object else a for k, a in columns.items()})


def _as_report(frame, name):
    with pd.ExcelWriter(name) as book:
        pd.DataFrame({"Report": ["Internal"]}).to_excel(book, sheet_name="Cover", index=False)
        frame.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)
        book.sheets["Data"]["A1"] = "Customers, 2024"


def _with_thousands(frame):
    styled = frame.assign(spend=frame.spend.map("${:,.2f}".format))
    return _text("money.csv", date_format="%d %b %Y")(styled)


def _with_gaps(text):
    lines = io.StringIO(text).readlines()
    return "".join([*lines[:5], "\n", ",,,,,,,\n", *lines[5:], "\n", "  \n"])


def _with_header_again(text):
    lines = io.StringIO(text).readlines()
    return "".join([*lines[:60], lines[0], *lines[60:]])


def _as_json(lines):
    return lambda frame, name: frame.to_json(name, orient="records", lines=lines, date_format="iso")


GERMAN = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y", "lineterminator": "\r\n"}
FORMS = {
    "DataFrame": lambda frame: frame,
    "columns by name": lambda frame: dict(frame.items()),
    "csv": _text("a.csv"),
    "tsv": _text("a.tsv", sep="\t"),
    "bars": _text("a.txt", sep="|"),
    "gzip": _text("a.csv.gz"),
    "bzip2": _text("a.csv.bz2"),
    "xz": _text("a.csv.xz"),
    "zstandard": _text("a.csv.zst"),
    "zip": _saved("a.csv.zip", lambda frame, name: frame.to_csv(name, index=False)),
    "bom": _text("a.csv", "utf-8-sig"),
    "utf-16": _text("a.txt", "utf-16", sep="\t"),
    "utf-16 without bom": _text("a.txt", "utf-16-le"),
    "german excel": _text("a.csv", "cp1252", **GERMAN),
    "american dates": _text("a.csv", date_format="%m/%d/%Y", na_rep="N/A"),
    "british dates": _text("a.csv", date_format="%d/%m/%y", na_rep="NA"),
    "split accents": _text("a.csv", edit=lambda text: text.replace("ü", "u\u0308", 3)),
    "old mac": _text("a.csv", lineterminator="\r"),
    "all quoted": _text("a.csv", quoting=csv.QUOTE_ALL),
    "with its index": _text("a.csv", index=True),
    "titles": _text("a.csv", edit="Customers\nExported,2024-05-01\n\n".__add__),
    "padded titles": _text("a.csv", edit="Kunden, 2024;;;;;;;\r\n;;;;;;;\r\n".__add__, **GERMAN),
    "excel's hint": _text("a.csv", edit="sep=;\r\n".__add__, **GERMAN),
    "blank rows": _text("a.csv", edit=_with_gaps),
    "trailing separators": _text("a.csv", edit=lambda text: text.replace("\n", ",\n")),
    "some trailing separators": _text(
        "a.csv", edit=lambda text: text.replace("gone\n", "gone,,\n")
    ),
    "units": _text("a.csv", edit=lambda text: text.replace("\n", "\n,,EUR,a year,,,,\n", 1)),
    "two files joined": _text("a.csv", edit=_with_header_again),
    "total and source": _text("a.csv", edit=lambda text: f"{text}Total,,1,2,,,,\n\nSource: us\n"),
    "currency": _with_thousands,
    "xlsx": _saved("a.xlsx", lambda frame, name: frame.to_excel(name, index=False)),
    "xlsx report": _saved("a.xlsx", _as_report),
    "parquet": _saved("a.parquet", pd.DataFrame.to_parquet),
    "misnamed parquet": _saved("a.csv", pd.DataFrame.to_parquet),
    "feather": _saved("a.feather", pd.DataFrame.to_feather),
    "json lines": _saved("a.jsonl", _as_json(lines=True)),
    "json list": _saved("a.json", _as_json(lines=False)),
    "npz": _saved("a.npz", _as_arrays),
}
