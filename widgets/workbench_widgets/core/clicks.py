"""Hearing a panel's clicks while a cell's loop keeps the kernel busy.

JupyterLab sends them to a thread of ipykernel 7. From other front ends, and in ipykernel 6, they
queue behind the cell, and would be heard only once the loop is over. ipykernel has no public way
to look at that queue.
"""

import threading
from typing import Any

from IPython.core.getipython import get_ipython

from workbench_widgets.core.screen import open_screens


def hear_clicks() -> None:
    """Handle the messages that wait for any panel. All others keep their turn, after the cell."""
    kernel: Any = getattr(get_ipython(), "kernel", None)
    is_in_cell = threading.current_thread() is threading.main_thread()
    if not is_in_cell or (stream := _stream_of_cells(kernel)) is None:
        return
    session, usual, heard = kernel.session, stream._recv_callback, []

    def sift(frames: Any) -> object:
        parts = session.feed_identities(frames, copy=False)[1]
        message = session.deserialize(parts, content=False, copy=False)
        if message["msg_type"] == "comm_msg":
            message["content"] = session.unpack(message["content"])
            if message["content"].get("comm_id") in open_screens:
                heard.append(message)
                return None
        return usual(frames)  # which only schedules it

    stream._recv_callback = sift
    try:
        stream.flush()
    finally:
        stream._recv_callback = usual
    for message in heard:
        kernel.comm_manager.comm_msg(stream, [], message)


def _stream_of_cells(kernel: Any) -> Any:
    if thread := getattr(kernel, "shell_channel_thread", None):
        return thread.manager.get_shell_channel_to_subshell_pair(None).to_stream
    stream = getattr(kernel, "shell_stream", None)
    return stream if hasattr(stream, "_recv_callback") else None
