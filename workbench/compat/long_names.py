"""The namespaces that MXNet offers under two names."""

import workbench
from workbench import init, nd, sym
from workbench.compat.namespaces import add

add(workbench, initializer=init, ndarray=nd, symbol=sym)
