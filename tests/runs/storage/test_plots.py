import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter
from plotly.graph_objects import Figure

import workbench as wb


def watched(losses, name="loss"):
    with wb.watch() as watch:
        for loss in losses:
            watch.step()
            watch.epoch(**{f"val_{name}": loss})
    return watch


def elements(plot, name):
    return ElementTree.parse(plot.save("curves.svg")).findall(f".//{{*}}{name}")


def test_each_point_stands_where_the_axes_say():
    plot = watched([4.0, 1.0, 3.0, 2.0]).plot()
    dots = np.array(
        [[float(dot.get("cx")), float(dot.get("cy"))] for dot in elements(plot, "circle")]
    )
    labels = [(text.get("text-anchor"), text.text, text) for text in elements(plot, "text")]
    across = {words: float(text.get("x")) for side, words, text in labels if side == "middle"}
    up = {words: float(text.get("y")) - 4 for side, words, text in labels if side == "end"}
    np.testing.assert_allclose(dots[:, 0], [across[epoch] for epoch in "1234"])
    np.testing.assert_allclose(dots[:, 1], [up[loss] for loss in "4132"], atol=0.5)


def test_it_is_a_plotly_figure_that_brings_a_picture_along():
    plot = watched([4.0, 1.0, 3.0], "<b>$x$").plot()
    assert isinstance(plot, Figure)
    ((curve,), (title,)) = plot.data, plot.layout.annotations
    assert (curve.name, list(curve.x), list(curve.y)) == ("validation", [1, 2, 3], [4, 1, 3])
    assert title.text == "&lt;b&gt;&#36;x&#36;"
    shown, _ = DisplayFormatter().format(plot)
    assert {"application/vnd.plotly.v1+json", "image/svg+xml", "text/plain"} <= shown.keys()


def test_a_terminal_gets_the_same_in_characters():
    text = str(watched([4.0, 1.0, 3.0, 2.0]).plot())
    title, *rows, _, ticks = text.splitlines()
    assert (title, text.isascii()) == ("loss   o validation", True)
    marks = [row.index("o") for row in rows if "o" in row]  # from the top down
    assert marks == [ticks.index(epoch) for epoch in "1342"]


def test_a_run_plots_its_main_metric_and_its_loss(data):
    run = wb.Run("mlp", data, epochs=2)
    assert str(run.plot()) == "There are no curves yet."
    run.fit(steps=1, progress=False).set(lr=0.01)
    run.fit(progress=False)
    assert re.findall(r"^\w+", str(run.plot()), re.MULTILINE) == ["accuracy", "loss"]
    assert len(elements(run.plot(), "polyline")) == 4
    assert len(elements(run.plot("lr", "val_loss", by="step"), "polyline")) == 2
    assert sum("stroke-dasharray" in path.attrib for path in elements(run.plot("lr"), "path")) == 1


@pytest.mark.parametrize("losses", [[0.0], [2.0, 2.0], [1e-30, 1e30], [1.0, np.nan, np.inf]])
def test_odd_curves_are_drawn(losses):
    plot = watched(losses).plot()
    assert len(elements(plot, "circle")) == np.isfinite(losses).sum()
    assert "nan" not in Path("curves.svg").read_text(encoding="utf-8") + str(plot)


def test_mistakes_are_named():
    watch = watched([1.0])
    with pytest.raises(ValueError, match="no curve 'accuracy'; it has: loss"):
        watch.plot("accuracy")
    with pytest.raises(ValueError, match="by"):
        watch.plot(by="batch")
    with pytest.raises(ValueError, match=r"must end in \.svg"):
        watch.plot().save("curves.png")
