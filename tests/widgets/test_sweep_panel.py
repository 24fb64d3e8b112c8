import pytest

import workbench as wb
from support.panels import click, control, errors, figures, fill, markup, press, words
from support.runs import wait_until
from workbench_widgets import SweepPanel


def test_typed_values_become_the_space_and_a_click_opens_a_trial(data):
    panel = SweepPanel(settings={"model": "mlp", "data": data, "epochs": 2, "optimizer": "sgd"})
    fill(panel, also_vary="model.hidden")
    fill(
        panel, lr=".01, 1e30", batch_size="", search="grid", trials="", **{"model.hidden": "8, 6 4"}
    )
    press(panel, "Sweep")
    wait_until(lambda: "Finished 4 of 4" in words(panel))
    assert panel.sweep.space == {"lr": [0.01, 1e30], "model.hidden": [8, [6, 4]]}
    assert words(panel).count("diverged") == 2
    curves, settings = figures(panel)
    assert curves["data"][-1]["y"] == list(panel.sweep.best.scores)
    assert sorted(len(trace["y"]) for trace in settings["data"]) == [2, 2, 3, 3]
    click(panel, "1")
    assert panel.run.dir == panel.sweep.trials[1].dir
    panel.close()


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"lr": "", "batch_size": " "}, "at least one setting"),
        ({"lr": "a to b"}, "between two numbers"),
        ({"lr": "<b>fast"}, "lr must be a finite number such as 0.01, not '<b>fast'"),
        ({"batch_size": "8.5 to 20"}, "whole number"),
        ({"trials": "many"}, "trials must be a whole number"),
    ],
)
def test_a_slip_gets_a_message(data, typed, message):
    panel = SweepPanel(settings={"model": "mlp", "data": data})
    fill(panel, **typed)
    press(panel, "Sweep")
    assert message in errors(panel)
    assert panel.sweep is None


def test_it_follows_a_given_sweep_whose_text_stays_text(data):
    @wb.zoo.register
    def labelled(classes, /, label: str = ""):
        return wb.sym.FullyConnected(wb.sym.var("data"), num_hidden=classes)

    sweep = wb.Sweep("labelled", data, {"model.label": ["<i>"]}, trials=1, epochs=1)
    panel = SweepPanel(sweep)
    assert not control(panel, "Go on").disabled
    sweep.fit(progress=False)
    wait_until(lambda: "Finished" in words(panel))
    assert "&lt;i&gt;" in markup(panel)
    assert "<i>" not in markup(panel) + str(figures(panel))
    panel.close()


def test_closing_it_stops_its_sweep(data):
    panel = SweepPanel(settings={"model": "mlp", "data": data, "epochs": 100_000})
    press(panel, "Sweep")
    panel.close()
    assert panel.sweep.wait(60)
    assert panel.sweep.state in ("ready", "stopped")
