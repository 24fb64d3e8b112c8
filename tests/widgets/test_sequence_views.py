"""Inside and the layer builder, for networks that read sequences."""

import numpy as np
import pytest

import workbench as wb
from support.panels import Element, Page
from support.tasks import CASES
from workbench_widgets import InsidePanel

GPT = {"name": "gpt", "layers": 2, "heads": 2, "width": 16}


def inside(model, task):
    return Page(InsidePanel(wb.Run(model, CASES[task].load(task), lr=0.02, epochs=2).fit()))


def figure(page):
    (found,) = (e.attributes["figure"] for e in page.root.all() if "figure" in e.attributes)
    return found


@pytest.mark.long_after(1)
@pytest.mark.parametrize("task", ["language", "text"])
@pytest.mark.parametrize("model", [GPT, {"name": "lstm", "width": 8}], ids=["gpt", "lstm"])
def test_every_topic_shows_something(model, task):
    page = inside(model, task)
    topics = ["weights and gradients", "embeddings", "feature maps"]
    assert page.field("Show").options == ["attention"] * (model is GPT) + topics
    for topic in page.field("Show").options:
        page["Show"] = topic
        assert not page.errors
        assert page.charts or page.parts("wb-matrix") or page.parts("wb-vector")


def test_attention_follows_the_text_the_layer_and_the_head():
    page = inside(GPT, "language")
    page.fill(text="a cat", layer="block2", head="head 2")
    weights = page.run.inspect().attention("a cat")["block2.attention"].weights
    np.testing.assert_allclose(figure(page)["data"][0]["z"], weights[1], atol=1e-4)
    assert figure(page)["layout"]["xaxis"]["ticktext"] == list("a␣cat")
    page["Head"] = "mean"
    np.testing.assert_allclose(figure(page)["data"][0]["z"], weights.mean(axis=0), atol=1e-4)
    page["Text"] = "a zebra"
    assert "never saw the character 'z'" in page.errors


def test_tokens_stay_text():
    page = inside(GPT, "text")
    page["Show"] = "embeddings"
    assert figure(page)["data"][0]["text"][:2] == ["&lt;pad&gt;", "&lt;?&gt;"]


def test_the_builder_gives_each_sequence_layer_its_shape(cell):
    model = {"name": "custom", "layers": ["embedding 8", "attention 2", "maxpool1d 2"]}
    page = cell(model=model, data=CASES["text"].load("text"), epochs=1)
    page.press("Add layer")
    page["Layer 4"] = "lstm"
    rows = (e for e in page.parts("wb-builder")[0].all() if e.tag == "tr")
    shapes = [Element(*row.children[2]).text for row in rows][1:]
    assert shapes == ["6×8", "6×8", "3×8", "3×64"]
    assert page.finish().state == "finished"
