"""Write what MXNet 1.9.1 gives for recurrent operators, layers and cells."""

import os
import sys
from pathlib import Path

os.environ |= {"MXNET_MKLDNN_ENABLED": "0", "MXNET_USE_MKLDNN_RNN": "0"}
os.environ |= {"MXNET_STORAGE_FALLBACK_LOG_VERBOSE": "0"}
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import mxnet as mx

from golden import operators, sequences, store

if __name__ == "__main__":
    if mx.__version__ != "1.9.1":
        sys.exit(f"This needs MXNet 1.9.1, not {mx.__version__}")
    found = {str(case): operators.results(mx, case) for case in sequences.FROM_MXNET}
    found |= {name: sequences.block_results(mx, name) for name in sequences.BLOCKS}
    store.save("sequences_mxnet", found | {"exported": sequences.exported_lstm(mx)})
