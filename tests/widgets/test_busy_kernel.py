"""Clicks that queue behind a cell, as all do in ipykernel 6, and most front ends' do in 7."""

import pytest
from jupyter_client.manager import start_new_kernel

from support.panels import Element

LOOP = """
import time
import workbench as wb
from workbench_widgets import Workbench

optimizer = wb.optimizer.create("sgd", learning_rate=0.1)
watch = wb.watch(None, optimizer)
Workbench(watch)
BLOCK
    while True:
        time.sleep(0.01)
        watch.step(loss=1)
"""


class FrontEnd:
    def __init__(self, client):
        self.client, self._asked = client, 0

    def hear(self, is_wanted):
        while not is_wanted(message := self.client.get_iopub_msg(timeout=120)):
            pass
        return message["content"]

    def reply(self):
        while (message := self.client.get_shell_msg(timeout=120))["msg_type"] != "execute_reply":
            pass
        return message["content"]

    def find_panel(self):
        opened = self.hear(lambda m: "page" in m["content"].get("data", {}).get("state", {}))
        self._comm_id = opened["comm_id"]
        self.hear(lambda m: m["msg_type"] == "display_data")

    def ask(self, **content):
        self._asked += 1
        data = {"method": "custom", "content": content | {"ask": self._asked}}
        message = self.client.session.msg("comm_msg", {"comm_id": self._comm_id, "data": data})
        self.client.shell_channel.send(message)
        return self.hear(lambda m: _custom(m).get("ask") == self._asked)["data"]["content"]

    def work(self, label, *values):
        page = Element(*self.ask(type="whole")["tree"])
        (found,) = (element.attributes for element in page.all() if element.label == label)
        self.ask(type="act", page="", token=found.get("click") or found["change"], values=values)


def _custom(message):
    return message["content"].get("data", {}).get("content", {})


@pytest.fixture
def front_end():
    manager, client = start_new_kernel(startup_timeout=120)
    yield FrontEnd(client)
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.mark.long
@pytest.mark.parametrize(
    ("block", "endings"), [("with watch:", ["ok", "ok"]), ("if True:", ["error", "aborted"])]
)
def test_the_loop_hears_them_and_cells_keep_their_turn(front_end, block, endings):
    client = front_end.client
    client.execute(LOOP.replace("BLOCK", block))
    client.execute("assert watch.state == 'stopped'")
    front_end.find_panel()
    front_end.work("Pause")
    front_end.work("Learning rate", "0.5")
    front_end.work("Resume")
    front_end.work("Stop")
    replies = [front_end.reply() for _ in endings]
    assert [reply["status"] for reply in replies] == endings
    assert len(replies[0].get("traceback", ())) <= 1
    client.execute("assert (watch.state, optimizer.lr) == ('stopped', 0.5)")
    assert front_end.reply()["status"] == "ok"
