import pickle
import tempfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

from support.runs import blobs, python
from support.tasks import customers, numbers
from workbench.sklearn import Classifier, Regressor

EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": (
        "Repeating a row changes the batches and the validation split, and a weight does not"
    ),
}


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_scikit_learns_own_checks(kind, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or one check skips
    passed, failed = [], {}
    for estimator, check in estimator_checks_generator(kind(epochs=15)):
        try:
            check(estimator)
            passed.append(check)
        except Exception as error:
            failed[check.func.__name__] = error
    assert failed.keys() == EXCEPTIONS.keys(), failed
    assert len(passed) > 45


@pytest.mark.long
def test_a_search_over_a_frame_leaves_no_folder(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(Path.cwd()))
    frame = customers()
    x, y = frame.drop(columns="churn"), frame.churn
    search = GridSearchCV(Classifier(epochs=8), {"lr": [1e-7, 0.01]}, cv=2).fit(x, y)
    assert (search.best_params_, search.best_score_ > 0.9) == ({"lr": 0.01}, True)
    best = pickle.loads(pickle.dumps(search.best_estimator_))
    assert list(best.predict(x)) == list(best.classes_[search.predict_proba(x).argmax(axis=1)])
    assert list(best.feature_names_in_) == best.model_.columns == ["age", "plan", "calls"]
    assert list(Path().iterdir()) == []


def test_a_regressor_in_a_pipeline_with_gaps():
    x = numbers(200).astype(float)
    y, x[::10, 3] = 100 + 5 * x[:, 0], np.nan
    pipeline = make_pipeline(StandardScaler(), Regressor("linear", lr=0.05, batch_size=16))
    with pytest.warns(UserWarning, match="Missing cells in 'x3'"):
        assert cross_val_score(pipeline, x, y, cv=2).min() > 0.99


def test_images_weights_and_further_arguments():
    x, y = blobs(120)
    model = Classifier("lenet", epochs=4, batch_size=16, run_arguments={"clip_norm": 5})
    answers = model.fit(x, np.array(["a", "b", "c"])[y], sample_weight=y != 2).predict(x)
    assert set(answers) == {"a", "b"}
    assert (len(model.history_), model.choice_) == (4, None)


def test_only_this_module_needs_scikit_learn():
    assert python("import sys, workbench; print('sklearn' in sys.modules)") == "False\n"


@pytest.mark.parametrize("names", [{"no": "no", "yes": "yes"}, {"no": 2, "yes": 1}])
def test_its_model_answers_with_the_classes_own_names(names):
    x, y = (frame := customers()).drop(columns="churn"), frame.churn.map(names)
    fitted = Classifier(epochs=5).fit(x, y)
    assert fitted.model_.predict_table(x).label.tolist() == fitted.predict(x).tolist()
