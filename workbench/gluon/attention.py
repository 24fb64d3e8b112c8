"""Attention as a layer."""

from typing import Any

from workbench.gluon.hybrid import HybridBlock
from workbench.gluon.layers import Dense
from workbench.ops.operator import create_operator


class MultiHeadAttention(HybridBlock):
    """Each step of a sequence gathers from the steps of itself, or of another sequence.

    Call it as `layer(query, key=None, value=None, valid_length=None, mask=None)`, on arrays of
    (batch, steps, features). The key is by default the query, and the value the key.
    `valid_length` has each sample's number of keys. The zeros of a `mask` of (batch, keys) or
    (batch, queries, keys) hide keys. It gives (batch, queries, units).

    Args:
        units: The size to which queries, keys, values and the heads' results are each projected.
        num_heads: The number of heads, which take equal shares of the units.
        dropout: The share of the attention weights that training drops.
        use_bias: Whether the four projections have biases.
        causal: Whether later steps are hidden from each step.
        weight_initializer, bias_initializer: Those of the four projections.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(
        self,
        units: int,
        num_heads: int,
        dropout: float = 0.0,
        use_bias: bool = True,
        causal: bool = False,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        **naming: Any,
    ) -> None:
        self._attributes = {"num_heads": num_heads, "p": dropout, "causal": causal}
        create_operator("Attention", self._attributes)
        if units % num_heads:
            raise ValueError(f"{num_heads} heads cannot share {units} units equally")
        super().__init__(**naming)
        starts = {"weight_initializer": weight_initializer, "bias_initializer": bias_initializer}
        with self.name_scope():
            self.query, self.key, self.value, self.output = (
                Dense(units, use_bias=use_bias, flatten=False, prefix=f"{name}_", **starts)
                for name in ("query", "key", "value", "output")
            )

    def hybrid_forward(
        self,
        F: Any,
        query: Any,
        key: Any = None,
        value: Any = None,
        valid_length: Any = None,
        mask: Any = None,
    ) -> Any:
        key = query if key is None else key
        projected = self.query(query), self.key(key), self.value(key if value is None else value)
        return self.output(self._attend(*projected, valid_length, mask))

    def attention_weights(
        self, query: Any, key: Any = None, valid_length: Any = None, mask: Any = None
    ) -> Any:
        """How much each query takes from each key, as (batch, heads, queries, keys).

        Args:
            query, key, valid_length, mask: As in a call of the layer.
        """
        queries, keys = self.query(query), self.key(query if key is None else key)
        return self._attend(queries, keys, keys, valid_length, mask, output_weights=True)[1]

    def _attend(
        self, query: Any, key: Any, value: Any, valid_length: Any, mask: Any, **more: bool
    ) -> Any:
        hiding = {"valid_length": valid_length, "mask": mask}
        uses = {f"use_{name}": given is not None for name, given in hiding.items()}
        settings = self._attributes | uses | more
        return query._call("Attention", key, value, **hiding, **settings, name=f"{self.prefix}fwd")
