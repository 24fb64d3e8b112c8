"""`Module` and what goes with it: callbacks, monitors, stores and symbolic recurrent cells."""

import workbench
from workbench import model
from workbench.compat.modules import callback, kvstore, mod, monitor, rnn, watched
from workbench.compat.modules.base import BatchEndParam
from workbench.compat.modules.feed_forward import FeedForward
from workbench.compat.namespaces import add
from workbench.graph.executor import Executor

__all__ = ["watched"]

add(workbench, callback=callback, kv=kvstore, kvstore=kvstore, mod=mod, module=mod, rnn=rnn)
add(workbench, mon=monitor, monitor=monitor)
add(model, BatchEndParam=BatchEndParam, FeedForward=FeedForward)
add(Executor, set_monitor_callback=monitor.set_monitor_callback)
