"""A network that is written as a list of layers."""

from collections.abc import Sequence

from workbench.base.settings import settings_of
from workbench.graph.compose import Variable
from workbench.graph.symbol import Symbol
from workbench.zoo import layers as kit
from workbench.zoo.layer_kinds import LAYERS, Flow, dense, globalpool
from workbench.zoo.registries import NETWORKS, Sample
from workbench.zoo.sequence_kinds import embedding
from workbench.zoo.sequences import last_step

_USUAL = "dense 64", "relu"


@NETWORKS.named("custom")
def _for_data(
    classes: int = 10, sample: Sample | None = None, /, layers: Sequence[str] = _USUAL
) -> Symbol:
    """Your own list of layers. A dense layer of the right size, "output", follows them."""
    return custom(classes, layers, sample)


def custom(
    classes: int = 10, /, layers: Sequence[str] = _USUAL, sample: Sample | None = None
) -> Symbol:
    """Your own list of layers. A dense layer of the right size, "output", follows them.

    Args:
        classes: The number of classes.
        layers: Each is a name from `catalog("layer")` and then its settings in order, such as "conv
            16 3". It is named by its kind and its place: "conv1", "relu2". A text starts with an
            embedding, also if the list does not.
        sample: A `Sample` that describes the data, which sequences and masks need.
    """
    flow = Flow.start(Variable("data"), sample, classes)
    listed = filter(str.strip, layers.split(",")) if isinstance(layers, str) else layers
    for number, layer in enumerate(listed, 1):
        try:
            kind, *numbers = str(layer).split() or [""]
            names = list(settings_of(LAYERS[kind]))
            if len(numbers) > len(names):
                raise ValueError(f"{kind} takes {' and '.join(names) or 'no numbers'}")
            kind, settings = LAYERS.resolve(kind), dict(zip(names, numbers, strict=False))
            flow = flow if kind == "embedding" else _embedded(flow)
            flow = LAYERS.create(kind, flow, f"{kind}{number}", **settings)
        except ValueError as error:
            raise ValueError(f"Layer {number}, {str(layer).strip()!r}: {error}") from None
    return _output(_embedded(flow), classes)


def _embedded(flow: Flow) -> Flow:
    return embedding(flow, "embedding0") if flow.tokens else flow


def _output(flow: Flow, classes: int) -> Symbol:
    if flow.each is not None:
        return dense(flow, "output", classes).net
    if flow.mask is not None:
        flow = globalpool(flow, "mean")
    net = last_step(flow.net) if flow.has_memory else flow.net
    return kit.softmax(kit.dense(net, "output", kit.LONG, classes))
