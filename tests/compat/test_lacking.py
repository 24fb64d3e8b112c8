import pytest

import workbench as wb


@pytest.mark.parametrize(
    ("line", "way_round"),
    [
        ("import workbench.gluon.contrib.estimator as e; e.Estimator", "with a Trainer"),
        ("import workbench.contrib.text as text; text.vocab", "Vocabulary"),
        ("wb.gluon.nn.BatchNormReLU", "and then nn.ReLU"),
        ("wb.nd.contrib.foreach", "Python's own loops"),
        ("wb.optimizer.create('lbsgd')", "choose from: .*lars"),
    ],
)
def test_what_is_not_here_gives_the_way_round(line, way_round):
    with pytest.raises((AttributeError, ValueError), match=way_round):
        exec(line, {"wb": wb})
