"""A recurrent network."""

from workbench import sym
from workbench.graph.symbol import Symbol
from workbench.zoo.registries import Sample, register
from workbench.zoo.sequences import as_steps, is_language, is_token, last_step, mean_over_tokens


@register
def lstm(
    outputs: int = 10,
    sample: Sample | None = None,
    /,
    layers: int = 2,
    width: int = 128,
    dropout: float = 0.0,
) -> Symbol:
    """Reads a text, a series or the rows of an image step by step, and remembers as it goes.

    Args:
        outputs: The number of tokens, of classes or of numbers to predict.
        sample: A `Sample` that describes the data. Without it, the network predicts the next token.
        layers: The number of LSTM layers.
        width: The number of units in each.
        dropout: The share of values that training drops between the layers.
    """
    sample = sample or Sample((64,), outputs, (64,))
    data = sym.Variable("data")
    if sample.tokens is None:
        x = as_steps(data, sample.shape)
    else:
        table = sym.Variable("embedding_weight", init="normal")
        x = sym.Embedding(data, table, sample.tokens, width, name="embedding")
    x = sym.Recurrent(
        x, mode="lstm", num_layers=layers, state_size=width, p=dropout, layout="NTC", name="lstm"
    )
    if sample.tokens is None:
        x = last_step(x)
    elif not is_language(sample):
        x = mean_over_tokens(x, is_token(data))
    return sym.FullyConnected(x, num_hidden=outputs, flatten=False, name="output")
