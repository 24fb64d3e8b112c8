"""Connectionist temporal classification: a loss for labels that are not aligned with the steps."""

from typing import Literal, NamedTuple

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.compat.operators.routine import Routine, check_sides
from workbench.ops.operator import Role, defines


class _Lattice(NamedTuple):
    """The states through which a path may go: each label, and a blank on either side of it."""

    log_probabilities: Array  # (steps, batch, classes)
    classes: Array  # (batch, states)
    steps: Array  # how many each sample has
    states: Array

    def emissions(self) -> Array:
        """The log-probability of each state's class, as (steps, batch, states)."""
        return np.take_along_axis(self.log_probabilities, self.classes[None], axis=2)

    def arrivals(self) -> Array:
        """The log-probability of all paths that reach each state, before it emits its class."""
        emissions = self.emissions()
        # A path may leap over a blank, unless the labels on its two sides are the same.
        leap = np.where(self.classes[:, 2:] != self.classes[:, :-2], 0, -np.inf)
        found = np.full(emissions.shape, -np.inf)
        found[0, :, :2] = 0
        for step in range(1, len(found)):
            before, now = found[step - 1] + emissions[step - 1], found[step]
            now[:] = before
            now[:, 1:] = np.logaddexp(now[:, 1:], before[:, :-1])
            now[:, 2:] = np.logaddexp(now[:, 2:], before[:, :-2] + leap)
        return found

    def departures(self) -> Array:
        """That of all paths from each state to the end: the arrivals of the reversed sample."""
        steps = _reversal(self.steps, len(self.log_probabilities)).T
        states = _reversal(self.states, self.classes.shape[1])
        samples = np.arange(len(states))
        backwards = self._replace(
            log_probabilities=self.log_probabilities[steps, samples],
            classes=self.classes[samples[:, None], states],
        )
        return np.take_along_axis(backwards.arrivals()[steps, samples], states[None], axis=2)

    def total(self, reached: Array) -> Array:
        """Of the paths that end in the last label, or in the blank after it."""
        last = reached[self.steps - 1, np.arange(len(self.steps))]
        remaining = self.states[:, None] - np.arange(last.shape[1])
        are_ends = (remaining > 0) & (remaining <= 2) & (self.steps[:, None] > 0)
        return np.logaddexp.reduce(np.where(are_ends, last, -np.inf), axis=1)


@defines("CTCLoss", "ctc_loss", "_contrib_CTCLoss", "_contrib_ctc_loss")
class CTCLoss(Routine):
    """The negative log-probability of each label sequence, over all its alignments with the steps.

    As in MXNet, a sample whose labels do not fit into its steps has a loss and a gradient of 0.

    Args:
        data: Scores before a softmax, as (steps, batch, classes). One class is the blank.
        label: Classes as (batch, labels), padded with 0 if the blank is first, and otherwise -1.
        data_lengths: The number of steps of each sample.
        label_lengths: The number of labels of each sample, in place of padding.
        use_data_lengths: Whether `data_lengths` is given.
        use_label_lengths: Whether `label_lengths` is given.
        blank_label: Whether the blank is the "first" class or the "last".

    Examples:
        Of the four paths through two steps, three spell the label 1.

        >>> loss = wb.nd.CTCLoss(wb.nd.zeros((2, 1, 2)), wb.nd.array([[1]]))
        >>> round(float((-loss).exp().asscalar()), 2)
        0.75
    """

    _on_host = True
    _selectors = "label", "data_lengths", "label_lengths"

    use_data_lengths: bool = False
    use_label_lengths: bool = False
    blank_label: Literal["first", "last"] = "first"

    def inputs(self) -> dict[str, Role]:
        lengths = ["data_lengths"] * self.use_data_lengths
        lengths += ["label_lengths"] * self.use_label_lengths
        return dict.fromkeys(["data", "label", *lengths], "data")

    def shapes(self, data: Shape, label: Shape, *lengths: Shape) -> dict[str, Shape]:
        check_sides("data", data, "steps", "batch", "classes")
        check_sides("label", label, data[1], "labels")
        return dict.fromkeys(["data_lengths", "label_lengths", "output"], (data[1],))

    @np.errstate(invalid="ignore")
    def forward(self, *inputs: Array) -> Array:
        lattice = self._lattice(*inputs)
        total = lattice.total(lattice.arrivals() + lattice.emissions())
        return np.where(total == -np.inf, 0, -total)

    @np.errstate(invalid="ignore", over="ignore")
    def backward(self, d_out: Array, out: Array, *inputs: Array) -> list[Array]:
        lattice = self._lattice(*inputs)
        reached = lattice.arrivals() + lattice.emissions()
        total = lattice.total(reached)
        visits = np.exp(reached + lattice.departures() - total[:, None])
        visits = np.where(np.arange(visits.shape[2]) < lattice.states[:, None], visits, 0)
        gradient = np.exp(lattice.log_probabilities)
        for state, classes in enumerate(lattice.classes.T):
            gradient[:, np.arange(len(classes)), classes] -= visits[..., state]
        counts = (np.arange(len(visits))[:, None] < lattice.steps) & (total != -np.inf)
        gradient = np.where(counts[..., None], gradient * d_out[:, None], 0)
        return [gradient, *[None] * len(inputs[1:])]

    def _lattice(self, data: Array, label: Array, *lengths: Array) -> _Lattice:
        most_steps, batch, width = data.shape
        blank, padding = (0, 0) if self.blank_label == "first" else (width - 1, -1)
        label, steps = label.astype(np.int64), np.full(batch, most_steps)
        counts = np.cumprod(label != padding, axis=1).sum(axis=1)
        if self.use_data_lengths:
            steps = _whole_numbers("data_lengths", lengths[0], most_steps)
        if self.use_label_lengths:
            counts = _whole_numbers("label_lengths", lengths[-1], label.shape[1])
        label = np.where(np.arange(label.shape[1]) < counts[:, None], label, blank)
        classes = np.full((batch, 2 * counts.max() + 1), blank)
        classes[:, 1::2] = _whole_numbers("label", label[:, : counts.max()], width - 1)
        shifted = data.astype(np.float64) - data.max(axis=2, keepdims=True)
        logs = shifted - np.log(np.exp(shifted).sum(axis=2, keepdims=True))
        return _Lattice(logs, classes, steps, 2 * counts + 1)


def _whole_numbers(name: str, values: Array, largest: int) -> Array:
    if (outside := values[~((values >= 0) & (values <= largest))]).size:
        raise ValueError(f"CTCLoss needs {name} from 0 to {largest}, not {outside[0]:g}")
    return values.astype(np.int64)


def _reversal(lengths: Array, width: int) -> Array:
    """For each length, the positions that reverse so many items and leave the padding be."""
    positions = np.arange(width)
    return np.where(positions < lengths[:, None], lengths[:, None] - 1 - positions, positions)
