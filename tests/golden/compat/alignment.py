"""The CTC loss, with repeated, missing and too many labels."""

import numpy as np

from golden.operators import Values, cases

SCORES = (6, 4, 5)
FROM_ONE = Values((4, 4), (1, 2, 3, 4, 2, 2, 0, 0, 4, 0, 3, 0, 0, 0, 0, 0))
FROM_ZERO = Values((4, 4), (0, 1, 0, 3, 2, 2, 2, -1, 0, -1, -1, -1, 1, 1, 1, 1))
STEPS, COUNTS = Values((4,), (5, 6, 1, 3)), Values((4,), (2, 3, 1, 0))
LAST = {"blank_label": "last"}

CASES = [
    *cases("CTCLoss", [SCORES, FROM_ONE]),
    *cases("CTCLoss", [SCORES, FROM_ZERO], LAST),
    *cases("CTCLoss", [SCORES, FROM_ONE, STEPS], {"use_data_lengths": True}),
    *cases(
        "CTCLoss",
        [SCORES, FROM_ZERO, STEPS, COUNTS],
        LAST | {"use_data_lengths": True, "use_label_lengths": True},
    ),
]


def only_label_lengths(mx):
    generator = np.random.RandomState(0)
    scores, labels, counts = (
        mx.nd.array(values.draw(generator)) for values in (Values(SCORES), FROM_ZERO, COUNTS)
    )
    loss = mx.nd.CTCLoss(scores, labels, label_lengths=counts, use_label_lengths=True, **LAST)
    return {"loss": loss.asnumpy()}


SCRIPTS = [only_label_lengths]
