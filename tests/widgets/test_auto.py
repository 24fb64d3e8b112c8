"""The model "auto" in the form, and the views that judge a network and mend its data."""

import numpy as np
import pandas
import pytest

import workbench as wb
from support.photos import write_tree
from support.runs import assert_identical
from support.tasks import PROSE, customers, flipped, numbers, reviews, waves

WRONG = [3, 50, 120]


def showing(page, topic):
    page.press("Mistakes")
    page["Show"] = topic
    assert not page.errors
    return page


@pytest.fixture
def mislabelled():
    """Three of the oldest customers are said to leave."""
    frame = customers()
    frame.loc[WRONG, ["age", "plan", "churn"]] = 79.0, "pro", "yes"
    return wb.Run("auto", frame, val=customers(seed=1), epochs=10).fit()


def test_own_data_gets_what_auto_chooses_which_stays_editable(cell):
    page = cell(data=(data := wb.datasets.load(customers())))
    suggestion = wb.suggest(data)
    assert (page["Model"], page["Epochs"]) == ("auto: tabular", str(suggestion.arguments["epochs"]))
    assert suggestion.choice.split(".")[0] in page.text
    page["Epochs"] = "3"
    page.finish()
    assert_identical(page.run, wb.Run("auto", data, epochs=3).fit())
    assert page.run.config["keep_best"]


def test_a_named_network_has_its_own_defaults_until_auto_is_chosen_again(cell):
    page = cell(data=customers())
    page["Model"] = "mlp"
    assert (page["Epochs"], page["Optimizer"]) == ("10", "adam")
    page["Model"] = "auto"
    assert (page["Model"], page["Optimizer"]) == ("auto: tabular", "adamw")


def test_none_of_autos_training_stays_with_a_named_network(cell):
    data = wb.datasets.load(PROSE, task="language", context=16)
    page = cell(data=data)
    page["Model"] = "lstm"
    page.press("Step")
    assert page.run.config == wb.Run("lstm", data, batch_size=12, epochs=30).config


def test_auto_reads_free_text(cell):
    texts, moods = reviews(400)
    page = cell(data=customers().drop(columns="churn").assign(review=texts, mood=moods), epochs=8)
    page.finish()
    assert (page.run.data.columns["review"], page.run.best.metrics["val_accuracy"]) == ("text", 1)


def test_scores_stand_beside_the_baselines_on_the_test_split(cell):
    run = wb.Run("auto", customers(), test=0.2, epochs=5).fit()
    page = showing(cell(run), "scores beside baselines")
    page["Scored on"] = "test data"
    header, *rows = page.rows
    expected = run.inspect().scores("test").accuracy
    assert [row[0].lower() for row in rows] == list(expected.index)
    shown = [float(row[header.index("Accuracy")].rstrip("%")) / 100 for row in rows]
    np.testing.assert_allclose(shown, expected, atol=1e-3)
    assert list(page.charts[-1]) == ["to be trusted", "network"]


def test_the_columns_are_ranked(cell):
    page = showing(cell(wb.Run("auto", customers(), epochs=10).fit()), "column importance")
    assert [row[0] for row in page.rows[1:]] == ["age", "plan", "calls"]


def test_where_it_looks_is_only_offered_with_a_convolution(cell, data):
    page = showing(cell(wb.Run("lenet", data, epochs=1).fit()), "where it looks")
    assert "by Grad-CAM at" in page.text
    assert page.pictures
    page = showing(cell(wb.Run("mlp", data, epochs=1).fit()), "mistakes")
    assert "where it looks" not in page.field("Show").options


def test_suspects_are_dropped_relabelled_downloaded_and_undone(cell, mislabelled):
    page = showing(cell(run := mislabelled), "likely wrong labels")
    first = [label for label in page.buttons if label.startswith("Drop sample")][:3]
    assert sorted(first) == sorted(f"Drop sample {row}" for row in WRONG)
    page.press("Drop sample 3", "Relabel sample 50 as no")
    assert (run.config["exclude"], run.config["relabel"]) == ([3], {50: "no"})
    assert "1 dropped, 1 relabelled" in page.text
    assert len(pandas.read_csv(page.download("Download corrections"))) == 2
    page.press("Undo sample 3")
    assert (run.config["exclude"], run.config["relabel"]) == ([], {50: "no"})
    page.press("Undo all")
    assert not run.config["relabel"]


@pytest.mark.long
def test_training_anew_never_learns_the_wrong_labels(cell, mislabelled):
    page = showing(cell(run := mislabelled), "likely wrong labels")
    page.press(*(f"Drop sample {row}" for row in WRONG))
    page.finish("Train anew")
    assert page.run.dir != run.dir
    assert_identical(page.run, wb.Run("auto", run.data, epochs=10, exclude=WRONG).fit())


def test_a_forecast_is_drawn_beside_what_came(cell):
    page = cell(data=pandas.DataFrame({"sales": waves()}), task="forecast", epochs=3)
    assert page["Model"] == "auto: forecaster"
    page.finish()
    (chart,) = (own for own in showing(page, "mistakes").charts if "forecast" in own)
    came = chart["what came"][1]
    np.testing.assert_allclose(came, waves()[-len(came) :], atol=1e-3)


def test_random_changes_are_previewed(cell):
    page = cell(model="lenet", data="shapes", task="multilabel", loader={"brightness": 0.5})

    def sources(what):
        images = (e for e in page.root.all() if e.attributes.get("alt", "").startswith(what))
        return [image.attributes["src"] for image in images]

    page.unfold()
    before = sources("Changed")
    assert len(before) == len(sources("Original")) > 0
    assert before != sources("Original")
    page.press("Draw again")
    assert sources("Changed") != before


@pytest.mark.long_after(1)
@pytest.mark.parametrize(
    ("chosen", "later"), [({}, "auto: forecaster"), ({"keep_best": False}, "tabular")]
)
def test_other_data_is_suited_also_after_a_run_has_come_back_on_show(
    cell, variables, chosen, later
):
    variables.update(people=customers(), sales=pandas.DataFrame({"sales": waves()}))
    page = cell(data=variables["people"], epochs=1, **chosen)
    page.finish()
    page.finish("Start new run")
    page["Run"] = "run-001"
    page.fill(data="sales", task="forecast")
    assert page["Model"] == later


def test_the_menu_still_names_the_network_when_its_settings_are_edited_after_a_run(cell):
    page = cell(data=customers(), epochs=1).unfold()
    page.finish()
    page["Hidden layers"] = "8"
    assert page["Model"] == "auto: tabular"


def test_a_backbone_is_named_and_its_size_does_not_stay_for_another_network(cell, pretrained):
    page = cell(data=str(write_tree()), epochs=1)
    page.finish()
    assert "dinov2-small on photos" in page["Run"]
    page["Model"] = "convnet"
    (diagram,) = page.parts("wb-diagram")
    page.finish("Start new run")
    assert f"input {'×'.join(map(str, page.run.data.shape))}," in diagram.label
    assert page.run.data.shape != (3, 224, 224)


def test_the_list_shows_the_kept_epoch_and_draws_no_empty_run(cell):
    x = numbers(200)
    y, _ = flipped((x[:, 0] > 0).astype(int), 50, 2)
    run = wb.Run("auto", (x, y), epochs=30).fit()
    wb.Run("mlp", "moons")
    page = cell(run)
    page.press("Runs")
    kept, last = (f"{row['val_loss']:.3g}" for row in (run.best.metrics, run.history[-1]))
    assert kept != last
    assert kept in next(cells for cells in page.rows if run.name in cells[0])
    assert list(page.charts[0]) == [run.name]
