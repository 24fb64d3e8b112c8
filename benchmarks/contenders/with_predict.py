"""`predict` of an exported model, on one sample at a time."""

from contest import Contest, take_turns_predicting

import workbench as wb

contest = Contest()
take_turns_predicting(contest, wb.model.load(contest.folder / "mxnet").predict)
