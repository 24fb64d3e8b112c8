import io
import re
import sys

import pytest
from jupyter_client.manager import run_kernel

import workbench as wb

LINE = r"epoch 2/2  0:\d\d  [\d,]+ samples/s"
SCORES = r"train loss [\d.]+ accuracy [\d.]+  val loss [\d.]+ accuracy [\d.]+"


class Terminal(io.StringIO):
    def isatty(self):
        return True


def printed(data, monkeypatch, stream, **options):
    wb.Run("mlp", data, epochs=1).fit(progress=False)  # compiling would print too
    monkeypatch.setattr(sys, "stdout", stream)
    wb.Run("mlp", data, epochs=2).fit(**options)
    return stream.getvalue()


def test_plain_lines_when_not_a_terminal(data, monkeypatch):
    text = printed(data, monkeypatch, io.StringIO())
    assert re.fullmatch(f"epoch 1/2 [^\r\x1b\n]*\n{LINE}  {SCORES}\n", text)


def test_a_terminal_gets_one_block_rewritten_in_place(data, monkeypatch):
    text = printed(data, monkeypatch, Terminal())
    assert text.count("\n") - text.count("\x1b[A") == 2  # it ends two lines further down
    assert re.search(f"#{{10}}. {LINE}\n\r{SCORES}\n$", text)


def test_silence_on_request(data, monkeypatch):
    assert printed(data, monkeypatch, Terminal(), progress=False) == ""


@pytest.mark.long
def test_a_cell_rewrites_its_line_unless_nobody_is_there_as_in_nbconvert():
    def in_cell(allow_stdin):
        messages, code = [], "import workbench as wb; wb.Run('mlp', 'moons', epochs=2).fit()"
        kernel.execute_interactive(code, allow_stdin=allow_stdin, output_hook=messages.append)
        return "".join(
            m["content"]["text"] for m in messages if m["content"].get("name") == "stdout"
        )

    with run_kernel(startup_timeout=120) as kernel:
        assert re.search(f"\r.{{12}} {LINE}  {SCORES}", in_cell(allow_stdin=True))
        assert re.fullmatch(f"epoch 1/2 [^\r\n]*\n{LINE}  {SCORES}\n", in_cell(allow_stdin=False))
