"""Our `Module.fit`."""

from contest import Contest
from module_fit import fit_in_turns

import workbench as wb

fit_in_turns(wb, Contest())
