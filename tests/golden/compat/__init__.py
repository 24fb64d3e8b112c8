"""Golden cases for what `workbench.compat` adds. Each module here has a results file of its own.

A module may hold `CASES` of operators, with those that have a true derivative also in
`SMOOTH_CASES`, and `SCRIPTS`, which take the library and return arrays by name. `IN_SCRIPTS`
names the operators that only a script can check, such as those without an input.
"""

import functools
import importlib
import pkgutil

from golden import operators, store

MODULES = {
    found.name: importlib.import_module(f"{__name__}.{found.name}")
    for found in pkgutil.iter_modules(__path__)
}


def _gathered(name):
    return [item for module in MODULES.values() for item in getattr(module, name, ())]


CASES, SMOOTH_CASES, SCRIPTS = map(_gathered, ["CASES", "SMOOTH_CASES", "SCRIPTS"])


def save(mx, name):
    module = MODULES[name]
    found = {str(case): operators.results(mx, case) for case in getattr(module, "CASES", ())}
    found |= {script.__name__: script(mx) for script in getattr(module, "SCRIPTS", ())}
    store.save(f"compat_{name}", found)


@functools.cache
def stored():
    return {key: found for name in MODULES for key, found in store.load(f"compat_{name}").items()}
