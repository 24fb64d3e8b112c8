"""`workbench run` puts this folder on `sys.path`, which multiprocessing hands to its children."""

from workbench.compat import standing_in

standing_in.install()
