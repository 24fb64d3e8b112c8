"""Further names of the engine's operators."""

from workbench.ops.operator import OPERATORS

_ALIASES = {
    "Cast": "amp_cast",
    "Concat": "_rnn_param_concat",
    "elemwise_add": "_grad_add",
    "pick": "choose_element_0index",
}

for _name, _alias in _ALIASES.items():
    OPERATORS.named(_name, _alias)(OPERATORS[_name])
