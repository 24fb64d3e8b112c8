import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import workbench as wb
from support.tasks import PROSE, numbers, reviews, squares

VERSE = "Sing, muse, of wrath\nand of the ships\nthat sailed, at dawn\nfor Troy\n" * 5
TABS = "a\tb\n1\t2\n3\t4\n5\t6\n"


def each(pattern):
    return dict.fromkeys(pattern.format(number) for number in range(4))


LAYOUTS = {
    "one text": ({"a.txt": VERSE}, "language"),
    "a list of names": ({"a.txt": "emma\nolivia\nava\nmia\n"}, "language"),
    "chapters": ({"1.md": VERSE, "2.md": VERSE}, "language"),
    "texts by class": ({"good/1.txt": "fine", "bad/1.txt": "poor"}, "text"),
    "tabs": ({"a.txt": TABS}, None),
    "aligned numbers": ({"a.txt": " 1.5  2 0\n-3    4 1\n 5   .6 0\n"}, None),
    "a table and a read-me": ({"a.csv": TABS, "README.md": VERSE}, None),
    "masks": (each("images/{}.jpg") | each("masks/{}.png"), "segmentation"),
    "faces with and without a mask": (each("bare/{}.jpg") | each("mask/{}.jpg"), None),
    "photos by class": (each("cat/{}.png") | each("dog/{}.png") | {"about.txt": VERSE}, None),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_files_suggest_a_task(layout):
    files, task = LAYOUTS[layout]
    for name, text in files.items():
        (path := Path("set", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8") if text else Image.new("L", (8, 8)).save(path)
    sources = ["set", shutil.make_archive("packed", "zip", "set"), *[path] * (len(files) == 1)]
    assert set(map(wb.datasets.likely_task, sources)) == {task}


def test_values_suggest_a_task():
    x, masks = squares()
    sources = PROSE, reviews(), (x, masks), (x, masks / 2), (numbers(), np.arange(120)), "moons", x
    tasks = "language", "text", "segmentation", None, None, None, None
    assert tuple(map(wb.datasets.likely_task, sources)) == tasks
    assert wb.datasets.likely_task((["a.jpg", "b.jpg"], [0, 1])) is None
