"""onnxruntime on our own export, on one sample at a time. Its one mode is "one-thread"."""

import numpy as np
import onnxruntime
from contest import Contest, take_turns_predicting

contest, options = Contest(), onnxruntime.SessionOptions()
options.intra_op_num_threads = 1 if "one-thread" in contest.modes else contest.threads
session = onnxruntime.InferenceSession(contest.folder / "onnx.onnx", options)
source, scale = session.get_inputs()[0].name, np.float32(1 / 255)
take_turns_predicting(contest, lambda pixels: session.run(None, {source: pixels * scale})[0])
