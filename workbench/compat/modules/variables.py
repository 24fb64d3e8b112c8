"""What each variable of a module's graph is for."""

from collections.abc import Mapping, Sequence
from typing import Any

from workbench.data.iterators.protocol import DataDesc
from workbench.graph.node import in_order, variable_roles
from workbench.graph.symbol import Symbol, heads_of
from workbench.optim.initializers import Constant

Names = Sequence[str] | None
Given = Mapping[str, Any] | None

_FIRST_SLOPE = Constant(0.25).dumps()  # by its name alone, a PReLU's gamma would start at 1


class Variables:
    """The names of the `data`, `labels`, `states`, `params` and `statistics`. What a loss takes as
    its label is never a parameter, even if `labels` lacks it, as they may for predicting."""

    def __init__(
        self, symbol: Symbol, data: Names, labels: Names, states: Names, fixed: Names
    ) -> None:
        self.data, self.labels, self.states, self.fixed = map(
            _listed, (data, labels, states, fixed)
        )
        self.arguments, self.statistics = symbol.list_arguments(), symbol.list_auxiliary_states()
        self.annotations = {node.name: node.annotations for node in in_order(heads_of(symbol))}
        roles = variable_roles(heads_of(symbol))
        for name in (name for name, role in roles.items() if role == "slope"):
            self.annotations[name] = {"__init__": _FIRST_SLOPE, **self.annotations[name]}
        for kind, names in {
            "data": self.data,
            "state": self.states,
            "fixed_param": self.fixed,
        }.items():
            for name in (name for name in names if name not in self.arguments):
                inputs = [n for n in self.arguments if roles[n] in ("data", "label")]
                raise ValueError(
                    f"{kind}_names has {name!r}, but the symbol has no such argument. Apart from "
                    f"its layers' parameters, it has: {', '.join(inputs)}"
                )
        self._of_losses = [
            n for n in self.arguments if roles[n] == "label" and n not in self.states
        ]
        others = {*self.data, *self.labels, *self._of_losses, *self.states}
        self.params = [name for name in self.arguments if name not in others]

    def check_data(self, data: Sequence[DataDesc]) -> None:
        if sorted(names := [desc.name for desc in data]) != sorted(self.data):
            raise ValueError(f"The data is called {names}, but data_names is {self.data}")

    def check_labels(self, fed: Sequence[str]) -> None:
        for name in self._of_losses:
            if name not in fed:
                raise ValueError(
                    f"The loss needs the label {name!r}, but the module is bound for "
                    f"{', '.join(fed)}. Give it that name in label_shapes, or as the iterator's "
                    "label_name."
                )

    def check_known(self, *names: str) -> None:
        for name in (name for name in names if name not in (*self.arguments, *self.statistics)):
            raise ValueError(f"The symbol has no {name!r}; allow_extra=True passes over it")

    def requests(self, grad_req: Any, of_data: bool) -> dict[str, str]:
        """For each argument, "write", "add" or "null"."""
        if isinstance(grad_req, list | tuple):
            if len(grad_req) != len(self.arguments):
                raise ValueError(f"grad_req needs an entry for each of {self.arguments}")
            return dict(zip(self.arguments, grad_req, strict=True))
        usual, own = (grad_req, {}) if isinstance(grad_req, str) else ("write", dict(grad_req))
        wanted = {*self.params, *self.data * of_data} - {*self.fixed}
        return {name: own.get(name, usual if name in wanted else "null") for name in self.arguments}

    def chosen(self, arg_params: Given, aux_params: Given, allow_missing: bool) -> dict[str, Any]:
        """Those of the given arrays that the graph uses."""
        chosen: dict[str, Any] = {}
        for names, given in ((self.params, arg_params), (self.statistics, aux_params)):
            if given is not None:
                if not allow_missing and (missing := [n for n in names if n not in given]):
                    raise RuntimeError(
                        f"There is no value for {', '.join(missing)}. If that is meant, use "
                        "allow_missing=True."
                    )
                chosen |= {name: given[name] for name in names if name in given}
        return chosen

    @property
    def state_axes(self) -> list[int]:
        """Where each state has the batch."""
        layouts = (self.annotations[name].get("__layout__") for name in self.states)
        return list(map(DataDesc.get_batch_axis, layouts))


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())
