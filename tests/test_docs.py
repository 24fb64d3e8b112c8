import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench as wb
import workbench_widgets
from support.photos import write_tree
from support.runs import write_idx_folder
from workbench.cli import main, new_parser
from workbench.data.sources import opening
from workbench.runs.training import stopping

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOTEBOOKS = sorted(ROOT.glob("notebooks/[0-9]*.ipynb"))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("workbench ")]


def name_of(path):
    return path.name


@pytest.mark.long
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=name_of)
def test_examples_run(page, monkeypatch):
    monkeypatch.setattr(opening, "READERS", list(opening.READERS))  # examples add to these
    monkeypatch.setattr(stopping, "RULES", list(stopping.RULES))
    for example in blocks(page, "python"):
        exec(compile(example, page.name, "exec"), {"__name__": "__main__"})


@pytest.fixture
def readers_files(data):
    """Small stand-ins for the files that the commands name."""
    generator = np.random.default_rng(0)
    rows = pd.DataFrame({"day": pd.date_range("2020", periods=99), "size": generator.random(99)})
    rows.assign(churn=rows["size"] > 0.5).to_excel("customers.xlsx", index=False)
    rows.assign(units=7 * rows["size"], note="none").to_csv("sales.csv", index=False)
    rows[:5].to_csv("new.csv", index=False)
    write_idx_folder(Path("path/to/idx"))
    assert main(["pack", str(write_tree()), "val"]) == 0
    wb.Run("mlp", data, epochs=1, dir="runs/first").fit(progress=False)
    pooled = wb.sym.Pooling(wb.sym.var("data"), kernel=(1, 1), global_pool=True)
    net = wb.sym.SoftmaxOutput(wb.sym.FullyConnected(pooled, num_hidden=2, no_bias=True, name="fc"))
    wb.model.save_checkpoint("resnet-50", 0, net, {"fc_weight": wb.nd.ones((2, 3))}, {})


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=name_of)
def test_commands_run(page, readers_files, pretrained):
    for command in commands(page):
        if command[0] in ("lab", "app") or "gpu" in command:  # browser and GPU tests run these
            assert set(new_parser().parse_known_args(command)[1]) <= {"--port", "9000"}
        else:
            assert main(command) == 0, command


def test_links_lead_to_files_and_headings():
    for page in PAGES + NOTEBOOKS:
        text = page.read_text(encoding="utf-8")
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)", text):
            target = page.parent / (file or page.name)
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                titles = re.findall("^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
                assert anchor in anchors, f"{page.name}: {file}#{anchor}"


def test_the_maps_of_names_are_whole():
    """What the engine's namespaces hold is left to the generated reference."""
    page = "".join((ROOT / f"docs/{name}.md").read_text("utf-8") for name in ("api", "mxnet"))
    modules = wb, workbench_widgets, wb.datasets, wb.jobs, wb.model, wb.zoo
    names = {name for module in modules for name in module.__all__}
    assert names - set(re.findall(r"\w+", " ".join(re.findall("`(.*?)`", page)))) == set()


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=name_of)
def test_a_notebook_asserts_something_and_stores_only_text(notebook):
    cells = [c for c in json.loads(notebook.read_bytes())["cells"] if c["cell_type"] == "code"]
    assert any(line.startswith("assert ") for cell in cells for line in cell["source"])
    assert {output["output_type"] for cell in cells for output in cell["outputs"]} == {"stream"}
