"""Write MXNet 1.9.1's results for the named modules of tests/golden/compat, or for all."""

import os
import sys
import tempfile

from golden_mxnet import mx

from golden import compat

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[1:] or compat.MODULES:
            compat.save(mx, name)
