"""The model "auto" on tables beside scikit-learn, and on series beside their last value.

Exits with 1 if a target is missed.
"""

import argparse
import itertools
import math
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from gauge import judge
from sklearn import compose, datasets, ensemble, impute, linear_model, preprocessing
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import workbench as wb
from workbench.sklearn import Classifier, Regressor

FOLDS, ROWS_TO_SCORE = 5, 2500
BUNDLED = "iris", "wine", "breast_cancer", "digits", "diabetes"


def bundled_tables():
    for name in BUNDLED:
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        yield name, x, y if name == "diabetes" else y.astype(str)


def tables_in(folder):
    for path in sorted(folder.glob("*.csv")):
        frame = pd.read_csv(path)
        if (y := frame.iloc[:, -1]).dtype.kind not in "iuf":  # boosting refuses so rare a class
            frame = frame[y.map(y.value_counts()) >= FOLDS]
        yield path.stem, frame.iloc[:, :-1], frame.iloc[:, -1]


def contenders(x, has_classes):
    """Boosting takes categories and gaps as they are. The other two need them encoded."""
    texts = [name for name in x if x[name].dtype.kind not in "biuf"]

    def encoded(model):
        numbers = make_pipeline(
            impute.SimpleImputer(strategy="median"), preprocessing.StandardScaler()
        )
        flags = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        return make_pipeline(
            compose.make_column_transformer((flags, texts), remainder=numbers), model
        )

    kind = "Classifier" if has_classes else "Regressor"
    as_categories = preprocessing.FunctionTransformer(
        lambda own: own.astype(dict.fromkeys(texts, "category"))
    )
    linear = (
        linear_model.LogisticRegression(max_iter=1000) if has_classes else linear_model.RidgeCV()
    )
    return {
        "auto": Classifier() if has_classes else Regressor(),
        "boosting": make_pipeline(
            as_categories, getattr(ensemble, f"HistGradientBoosting{kind}")(random_state=0)
        ),
        "forest": encoded(getattr(ensemble, f"RandomForest{kind}")(random_state=0, n_jobs=-1)),
        "linear": encoded(linear),
    }


def scores_on(x, y):
    """The mean accuracy or R² of each, over as many of the folds as give enough rows."""
    folds = KFold(FOLDS, shuffle=True, random_state=0).split(x)
    rows = [
        {
            name: model.fit(x.iloc[train], y.iloc[train]).score(x.iloc[test], y.iloc[test])
            for name, model in contenders(x, y.dtype.kind not in "iuf").items()
        }
        for train, test in itertools.islice(folds, math.ceil(FOLDS * ROWS_TO_SCORE / len(x)))
    ]
    return pd.DataFrame(rows).mean()


def accuracy(options):
    found = {}
    for name, x, y in tables_in(options.tables) if options.tables else bundled_tables():
        found[name] = scores = scores_on(x, y)
        print(
            f"{name:<18}{len(x):>7,} rows",
            *(f"{k} {v:.3f}" for k, v in scores.items()),
            sep="  ",
            flush=True,
        )
    table = pd.DataFrame(found).T
    gaps = table.auto - table.drop(columns="auto").max(axis=1)
    return [
        judge(
            "Mean lead over boosting",
            [100 * (table.auto - table.boosting).mean()],
            0,
            unit=" points",
        ),
        judge(
            f"Least lead over the best, on {gaps.idxmin()}", [100 * gaps.min()], -3, unit=" points"
        ),
    ]


def speed(options):
    """From a DataFrame to the trained run, with 30 numbers and 10 columns of 8 categories."""
    x, y = datasets.make_classification(20_000, 40, n_informative=20, random_state=0)
    frame = pd.DataFrame(x).add_prefix("x").assign(label=y)
    for name in frame.columns[:10]:
        frame[name] = pd.qcut(frame[name], 8, list("abcdefgh"))

    def seconds():
        started = time.perf_counter()
        with tempfile.TemporaryDirectory() as folder:
            wb.Run("auto", frame, dir=folder).fit(progress=False)
        return time.perf_counter() - started

    return [judge("20,000 rows", (seconds() for _ in range(3)), at_most=30, unit=" s")]


def series_in(folder):
    if folder:
        return {path.stem: pd.read_csv(path) for path in sorted(folder.glob("*.csv"))}
    days, noise = np.arange(1000), np.random.default_rng(0).normal(size=1000)
    return {"weeks on a trend": days / 20 + 5 * (days % 7 > 4) + noise.cumsum() / 5 + noise[::-1]}


def forecasts(options):
    ratios = {}
    for name, series in series_in(options.series).items():
        with tempfile.TemporaryDirectory() as folder:
            run = wb.Run("auto", series, task="forecast", test=0.15, dir=folder).fit(progress=False)
            errors = run.inspect().scores("test").mae
        ratios[name] = errors["network"] / errors["last value"]
        print(f"{name:<18}", *(f"{k} {v:.4g}" for k, v in errors.items()), sep="  ", flush=True)
    return [judge("Forecasts' error, to the last value's", ratios.values(), at_most=1)]


def main():
    checks = {check.__name__: check for check in (accuracy, speed, forecasts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tables", type=Path, help="CSV files that end in a label; texts are classes"
    )
    parser.add_argument("--series", type=Path, help="CSV files whose last number is to be forecast")
    parser.add_argument("--checks", nargs="+", choices=checks, default=checks)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    met = [own for name in options.checks for own in checks[name](options)]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
