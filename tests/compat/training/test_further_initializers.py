import numpy as np
import pytest

import workbench as wb


class Named(wb.init.Xavier):
    def _init_weight(self, name, arr):
        super()._init_weight(name, arr)
        arr[0] = len(name)


def test_a_block_starts_from_a_subclass_in_mxnets_style():
    net = wb.gluon.nn.Dense(2, in_units=3, prefix="fc_")
    net.initialize(Named())
    first, second = net.weight.data().asnumpy()
    assert first.tolist() == [len("fc_weight")] * 3
    assert 0 < abs(second).max() < 2


def test_in_a_run_it_follows_the_runs_seed():
    wb.init.register(Named)
    weights = [
        wb.Run("linear", "positive-sum", initializer=Named(), seed=seed).params
        for seed in (1, 1, 2)
    ]
    name = next(name for name, values in weights[0].items() if values.ndim == 2)
    assert (weights[0][name][0] == len(name)).all()
    assert len({each[name].tobytes() for each in weights}) == 2


def test_equal_settings_make_equal_initializers():
    assert wb.init.Normal() == wb.init.create(wb.init.Normal(0.01).dumps()) != wb.init.Normal(1)
    assert wb.init.Zero() != wb.init.One()


@pytest.mark.parametrize(
    ("initializer", "name", "message"),
    [
        (wb.init.Mixed(["a"], [wb.init.One()]), "b_weight", "No pattern matches b_weight"),
        (wb.init.Load({"aux:w": np.zeros(2)}), "w", r"\(7,\), but the saved one \(2,\)"),
        (wb.init.Load({}), "w", "w is not among the saved values"),
        (wb.init.FusedRNN("xavier", 2, 1, "gru"), "weight", "No RNN with .* has 7 parameters"),
        (wb.init.Xavier(), "lstm_parameters", "give it init.FusedRNN"),
    ],
)
def test_what_cannot_be_filled_is_named(initializer, name, message):
    with pytest.raises(ValueError, match=message):
        initializer(name, wb.nd.zeros(7))
