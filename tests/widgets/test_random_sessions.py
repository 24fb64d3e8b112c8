"""Thousands of random actions. After each, what trains is what the form shows, and every figure on
screen is the run's. All is judged by the screen and by the engine's public names."""

import collections
import gc
import math
import random
import re
import threading
import time

import numpy as np
import pandas
import pytest

import workbench as wb
from support.runs import assert_same_params, scores, wait_until
from workbench.runs.training.controller import Controller
from workbench_widgets.core import origins

ACTIONS = 150
CHOICES = {
    "Data": ["small (notebook)", "large (notebook)"],
    "Model": ["mlp", "logistic", "auto"],
    "Hidden layers": ["4", "6, 3"],
    "Optimizer": ["adam", "sgd"],
    "Learning rate": ["0.001", "0.01", "0.03"],
    "Momentum": ["0", "0.5"],
    "Weight decay": ["0", "0.01"],
    "Batch size": ["8", "16"],
    "Epochs": ["1", "4", "9", "15"],
    "Schedule": ["none", "cosine"],
    "Seed": ["0", "1"],
}
NUMBERS = {"Learning rate": "lr", "Momentum": "momentum", "Weight decay": "wd"}
NUMBERS |= {"Batch size": "batch_size", "Epochs": "epochs", "Seed": "seed"}
GOING_ON = "Start", "Resume", "Apply and start", "Apply and resume", "Apply and go on"


def table(rows):
    x = np.random.default_rng(rows).normal(size=(rows, 3))
    return pandas.DataFrame(x, columns=[*"abc"]).assign(kind=np.where(x[:, 0] > 0, "up", "down"))


def trained_with(run):
    """In the form's terms."""
    config = run.config
    return {label: config[name] for label, name in NUMBERS.items() if config[name] is not None} | {
        "Data": {32: "small (notebook)", 48: "large (notebook)"}[len(run.data.train)],
        "Model": config["model"]["name"],
        "Hidden layers": ", ".join(map(str, config["model"]["hidden"])),
        "Optimizer": config["optimizer"],
        "Schedule": config["schedule"]["name"] if config["schedule"] else "none",
    }


class Brake:
    """A run in the background trains only the turns that it is allowed. Actions thus meet runs that
    are under way, and a seed gives the same session on any machine."""

    def __init__(self, monkeypatch):
        self.turns, turn = 0, Controller.next_turn

        def braked(controller):
            if threading.current_thread().name != "workbench-run":
                return turn(controller)
            if not self.turns:
                return time.sleep(0.002)
            self.turns -= 1
            return turn(controller)

        monkeypatch.setattr(Controller, "next_turn", braked)

    def allow(self, run, turns):
        if run and run.state == "running":
            self.turns = turns
            wait_until(lambda: not self.turns or run.wait(0))
            self.turns = 0
            run.refresh()  # as a command, it waits until the turn's events have arrived


class Session:
    """`lesson` hides fields, whose values every new run must then have."""

    def __init__(self, seed, cell, variables, brake):
        self.brake = brake
        self.random, self.cell, self.variables = random.Random(seed), cell, variables
        self.lesson = {"Batch size": 16, "Schedule": "cosine"} if seed % 4 == 3 else {}
        self.done = collections.Counter()
        self.define_data()
        self.run_cell()

    def define_data(self):
        self.variables.update(small=table(40), large=table(60))

    def run_cell(self):
        presets = {"batch_size": 16, "schedule": "cosine" if self.lesson else None, "epochs": 9}
        data = self.variables["small"]
        self.page = self.cell(data=data, threads=1, hide=list(self.lesson), **presets).unfold()

    def form(self):
        shown = {label: self.page[label] for label in CHOICES if label in self.page.fields}
        shown["Model"] = shown["Model"].removeprefix("auto: ")
        return {label: float(text) if label in NUMBERS else text for label, text in shown.items()}

    def press(self, *labels):
        """One of them, if any is offered. It tells which."""
        if offered := [label for label in labels if label in self.page.buttons]:
            self.page.press(label := self.random.choice(offered), times=self.times)
            self.done[label.split(" 0")[0]] += 1
            assert not self.page.errors
            return label
        return None

    def act(self):
        """Actions are drawn until one is possible."""
        weights = {self.edit: 4, self.steer: 10, self.start: 4, self.go_on: 15, self.apply: 15}
        weights |= {self.halt: 20, self.step: 15, self.load: 3, self.switch: 3, self.undo: 2}
        weights |= {self.look: 4, self.wait: 2, self.set_in_cell: 1}
        weights |= {self.find_rate: 1, self.rerun: 1, self.restart: 1}
        self.times, count = self.random.choice([1, 2]), self.done.total()
        while self.done.total() == count:
            (action,) = self.random.choices(list(weights), list(weights.values()))
            before = len(wb.list_runs())
            made = action() or 0
            self.page.settle()
            assert len(wb.list_runs()) == before + made, action
        self.brake.allow(self.page.run, self.random.randrange(4))
        self.page.settle()

    def edit(self, labels=CHOICES):
        label = self.random.choice([label for label in labels if label in self.page.fields])
        value = self.random.choice(CHOICES[label])
        for _ in range(self.times):
            self.page[label] = value
        assert self.page[label] == ("auto: tabular" if value == "auto" else value)
        self.done["edit"] += 1

    def steer(self):
        if "needs a new run" in self.page.text:
            self.undo()
        self.edit(["Learning rate", "Momentum", "Weight decay", "Epochs", "Epochs", "Schedule"])

    def start(self):
        form, before = self.form(), self.page.run
        if not self.press("Start new run", "New run", *["Start"] * (before is None)):
            return 0
        assert self.page.run is not before
        assert trained_with(self.page.run) == form | self.lesson
        return 1

    def continued_by(self, *labels):
        form, run = self.form(), self.page.run
        if run is None or not self.press(*labels):
            return False
        assert self.page.run.dir == run.dir
        assert trained_with(self.page.run).items() >= form.items()
        assert not self.page.parts("wb-difference")
        return True

    def go_on(self):
        if self.continued_by(*GOING_ON):
            assert self.page.run.state in ("running", "finished")

    def apply(self):
        self.continued_by("Apply to this run")

    def step(self):
        before = self.page.run and self.page.run.progress.step
        if self.continued_by("Step"):
            assert self.page.run.progress.step == min(before + 1, self.page.run.progress.steps)

    def halt(self):
        if label := self.press("Pause", "Stop"):
            wanted = {"Pause": "paused", "Stop": "stopped"}[label]
            assert self.page.run.state in (wanted, "finished")

    def undo(self):
        if self.press("Undo"):
            assert not self.page.parts("wb-edited")

    def load(self):
        self.page.press("Curves")
        if "Load as new run" not in self.page.buttons or self.page.run.state == "running":
            return 0
        parent = self.page.run
        self.page["Checkpoint"] = self.random.choice(self.page.field("Checkpoint").options)
        epoch = re.match(r"Epoch ([\d.]+)", self.page["Checkpoint"])
        usual = parent.best if self.page["Checkpoint"].startswith("The best") else parent.progress
        self.press("Load as new run")
        wanted = float(epoch[1]) if epoch else usual.epoch
        assert self.page.run.progress.epoch == pytest.approx(wanted, abs=0.006)
        assert self.page.run.dir != parent.dir
        return 1

    def find_rate(self):
        form, config = self.form(), self.page.run and self.page.run.config
        self.page.press("Find", times=self.times)
        for use in [label for label in self.page.buttons if label.startswith("Use ")]:
            self.press(use)
            assert self.form() == form | {"Learning rate": float(use.removeprefix("Use "))}
        assert config == (self.page.run and self.page.run.config)

    def switch(self):
        option = self.random.choice(self.page.field("Run").options)
        for _ in range(self.times):
            self.page["Run"] = option
        assert option.startswith(self.page.run.name if self.page.run else "A new run")
        self.done["switch"] += 1

    def look(self):
        self.press(*self.page.tabs)

    def wait(self):
        if self.page.run and self.page.run.state == "running":
            self.brake.allow(self.page.run, 10**6)
            self.done["wait"] += 1

    def set_in_cell(self):
        if (run := self.page.run) and run.state != "finished":
            run.set(wd=self.random.choice([0, 0.01]))
            self.done["set"] += 1

    def rerun(self):
        before = self.page.run
        was_paused = before and before.state == "paused"
        for _ in range(self.times):
            self.run_cell()
        assert self.page.run is before or not was_paused
        self.done["rerun"] += 1

    def restart(self):
        """Only what is on disk is left, and the data is defined anew."""
        for _ in range(self.times):
            if run := self.page.panel._workspace.stage.release():
                run.pause()
            self.page.panel.close()
            del run, self.page
            origins._by_folder.clear()
            gc.collect()
            self.define_data()
            self.run_cell()
        assert len(self.page.field("Run").options) == 1 + len(wb.list_runs())
        self.done["restart"] += 1

    def check(self):
        run = self.page.run
        running = [info.dir for info in wb.list_runs() if info.state == "running"]
        assert set(running) <= {run and run.dir}
        if run is not None:
            self.check_form(run)
            before = run.state, run.progress.step
            self.page.settle()
            if before == (run.state, run.progress.step) and run.state != "running":
                self.check_figures(run)

    def check_form(self, run):
        form, trained, told = self.form(), trained_with(run), self.page.part("wb-difference")
        marked = {e.label for field in self.page.parts("wb-edited") for e in field.all()}
        differing = {label for label in form if form[label] != trained.get(label)}
        assert differing <= marked | {"Momentum"} - trained.keys()
        assert bool(told) or not differing
        if schedule := run.config["schedule"]:
            per_epoch = math.ceil(len(run.data.train) / run.config["batch_size"])
            assert schedule["max_update"] == run.config["epochs"] * per_epoch

    def check_figures(self, run):
        page, progress, history = self.page, run.progress, run.history
        where = f"epoch {round(progress.epoch, 1):g} of {progress.epochs}"
        assert page.part("wb-state").startswith(f"{run.state.capitalize()}, {where}")
        assert page["Run"].startswith(f"{run.name}: {run.config['model']['name']}")
        count = sum(values.size for values in run.params.values())
        if not page.parts("wb-difference"):
            assert f"{count:,} parameters" in page.text
        (tab,) = (e.text for e in page.parts("wb-tab") if e.attributes["aria-selected"] == "true")
        accuracy = f"{history[-1]['val_accuracy']:.1%}" if history else "–"
        if tab == "Curves" and history:
            assert page.charts[0][f"validation {accuracy}"][1] == pytest.approx(
                [row["val_accuracy"] for row in history]
            )
            assert f"training {history[-1]['train_accuracy']:.1%}" in page.part("wb-legend")
            options = page.field("Checkpoint").options[1:]
            assert len(options) == len(run.checkpoints)
            for option, checkpoint in zip(options, run.checkpoints[::-1], strict=True):
                score = checkpoint.metrics.get("val_accuracy")
                assert score is None or f"validation accuracy {score:.1%}" in option
        elif tab == "Runs":
            (line,) = (cells for cells in page.rows if run.name in cells[0].split())
            assert line[2].endswith(f"of {progress.epochs}")
            if history and run.config["keep_best"]:
                accuracy = f"{run.best.metrics['val_accuracy']:.1%}"
            assert accuracy in line or not history
        elif tab == "Mistakes" and page["Checkpoint"].startswith("The run"):
            wrong = (run.predict(run.data.val.arrays()[0]).argmax(1) != run.data.val.labels).sum()
            assert f"{run.name} at epoch {round(progress.epoch, 2):g}: {wrong} of" in page.text
        elif tab == "Code":
            assert page.parts("wb-code")[0].children == [run.to_code()]


@pytest.mark.long
@pytest.mark.parametrize("seed", range(2, 22))
def test_what_you_see_is_what_runs(seed, cell, variables, monkeypatch):
    session = Session(seed, cell, variables, Brake(monkeypatch))
    for _ in range(ACTIONS):
        session.act()
        session.check()
    kinds = {label.split()[0] for label in session.done}
    assert kinds >= {"edit", "Start", "Apply", "Step"}, session.done

    session.page["Run"] = "run-001"
    (run := session.page.run).stop()
    exec(run.to_code(), names := {"data": run.data})
    assert_same_params(names["run"].params, run.params)
    assert scores(names["run"])[: len(run.history)] == scores(run)  # it may have halted unscored
