"""Trainer: an optimizer applied to parameters, on all of their devices."""

from collections.abc import Iterable, Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any

from workbench.backend.devices import device_of, using
from workbench.backend.transfers import to_device, write
from workbench.base.files import PathLike, write_atomically
from workbench.base.settings import check_range
from workbench.eager.ndarray import NDArray, unwrap
from workbench.eager.scopes import pause
from workbench.eager.tape import Leaf
from workbench.gluon.parameter import Parameter
from workbench.optim.optimizer import OPTIMIZERS, Optimizer
from workbench.optim.updater import Updater

__all__ = ["Trainer"]

_LOCAL_STORES = "device", "local", "nccl", "local_allreduce_cpu", "local_allreduce_device"
_is_fresh = attrgetter("is_fresh")


class Trainer:
    """Applies an optimizer to parameters, on all of their devices.

    Args:
        params: What `collect_params` gives, a list of parameters, or a list of groups such as
            `{"params": net[0].collect_params(), "lr": 0.01, "wd": 0}`.
        optimizer: An optimizer, or its name.
        optimizer_params: The settings that go with a name, such as `{"learning_rate": 0.1}`.
        kvstore: A store within this process, its name, or None. All give the same results.
        compression_params: Only None, as gradients are never compressed.
        update_on_kvstore: It has no effect, as each update is made once and then copied.

    Examples:
        >>> net = wb.gluon.nn.Dense(1, weight_initializer="zeros")
        >>> net.initialize()
        >>> trainer = wb.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5})
        >>> with wb.autograd.record():
        ...     loss = net(wb.nd.ones((4, 2)))
        >>> loss.backward()
        >>> trainer.step(batch_size=4)
        >>> net.weight.data().tolist()
        [[-0.5, -0.5]]
    """

    def __init__(
        self,
        params: Any,
        optimizer: Optimizer | str,
        optimizer_params: Mapping[str, Any] | None = None,
        kvstore: Any = "device",
        compression_params: Mapping[str, Any] | None = None,
        update_on_kvstore: bool | None = None,
    ) -> None:
        if kvstore and (kind := getattr(kvstore, "type", kvstore)) not in _LOCAL_STORES:
            raise ValueError(
                f"kvstore={kind!r} is not supported, as there are no distributed stores; "
                "'device' trains on all the devices of one process"
            )
        if compression_params and compression_params.get("type") != "none":
            raise ValueError("compression_params is not supported; leave it out for exact sums")
        if isinstance(optimizer, Optimizer) and optimizer_params:
            raise ValueError("optimizer_params goes with an optimizer's name, not an instance")
        if not isinstance(optimizer, Optimizer):
            optimizer = OPTIMIZERS.create(optimizer, **optimizer_params or {})
        self.optimizer, self._updater = optimizer, Updater(optimizer)
        self._scale = optimizer.rescale_grad
        self._indices: dict[Parameter, int] = {}
        for entry in _members(params):
            if isinstance(entry, dict) and "params" in entry:
                self._add_group(**entry)
            else:
                for parameter in _members(entry):
                    self._add(parameter)

    @property
    def learning_rate(self) -> float:
        """The optimizer's rate, with any schedule applied."""
        return self.optimizer.learning_rate

    def set_learning_rate(self, lr: float) -> None:
        """Change the rate for the next steps.

        Args:
            lr: The new rate.
        """
        self.optimizer.set_learning_rate(lr)

    def step(self, batch_size: int, ignore_stale_grad: bool = False) -> None:
        """Add up the devices' gradients, and update the parameters.

        Args:
            batch_size: What the gradients are divided by.
            ignore_stale_grad: Whether to skip a parameter that no backward pass has reached since
                the last step. Otherwise it is an error.
        """
        fresh = self._fresh(ignore_stale_grad)
        if self._is_replaced("allreduce_grads") or any(len(p._copies) > 1 for p in fresh):
            self.allreduce_grads()
        if self._is_replaced("update"):
            self.update(batch_size, ignore_stale_grad)
        else:
            self._update(batch_size, fresh)

    def allreduce_grads(self) -> None:
        """The first half of `step`: afterwards every device holds the sum of the gradients."""
        for leaves in self._fresh(ignore_stale=True).values():
            if len(leaves) > 1:
                terms = [leaf.gradient for leaf in leaves if leaf.is_fresh or leaf.adds]
                with using(device := device_of(terms[0])):
                    total = sum(to_device(term, device) for term in terms)
                for leaf in leaves:
                    write(leaf.gradient, total)

    def update(self, batch_size: int, ignore_stale_grad: bool = False) -> None:
        """The second half of `step`.

        Args:
            batch_size, ignore_stale_grad: As for `step`.
        """
        self._update(batch_size, self._fresh(ignore_stale_grad))

    def save_states(self, fname: PathLike) -> None:
        """Write what the optimizer remembers, with its rate, schedule and other settings.

        Args:
            fname: The file.
        """
        write_atomically(Path(fname), self._updater.get_states(dump_optimizer=True))

    def load_states(self, fname: PathLike) -> None:
        """Go on from saved states. The parameters and the optimizer's class must be the same.

        Args:
            fname: What `save_states` wrote.
        """
        try:
            self._updater.set_states(Path(fname).read_bytes())
        except ValueError as error:
            raise ValueError(f"{fname}: {error}") from None

    def _update(self, batch_size: int, fresh: dict[Parameter, list[Leaf]]) -> None:
        check_range("batch_size", batch_size, above=0)
        optimizer, calls = self.optimizer, []
        optimizer.rescale_grad = self._scale / batch_size
        for parameter, leaves in fresh.items():
            index, weight = self._indices[parameter], next(iter(parameter._copies.values()))
            optimizer.lr_mult[index], optimizer.wd_mult[index] = (
                parameter.lr_mult,
                parameter.wd_mult,
            )
            calls.append((index, NDArray(leaves[0].gradient, weight._context), weight))
        with pause():
            self._updater._update_all(calls)
        for parameter, leaves in fresh.items():
            weight, *replicas = parameter._copies.values()
            for replica in replicas:
                write(unwrap(replica), unwrap(weight))
            for leaf in leaves:
                leaf.is_fresh = False

    def _is_replaced(self, method: str) -> bool:
        return method in vars(self) or getattr(type(self), method) is not getattr(Trainer, method)

    def _add(self, parameter: Any) -> int:
        if not isinstance(parameter, Parameter):
            raise TypeError(
                f"A Trainer takes parameters, as from collect_params(), not {parameter!r}"
            )
        return self._indices.setdefault(parameter, len(self._indices))

    def _add_group(self, params: Any, lr: float | None = None, wd: float | None = None) -> None:
        members = list(_members(params))
        if repeated := [p for p in members if p in self._indices]:
            raise ValueError(f"{repeated[0].name} is in more than one group")
        self.optimizer.set_group([self._add(parameter) for parameter in members], lr, wd)

    def _fresh(self, ignore_stale: bool) -> dict[Parameter, list[Leaf]]:
        learned = {p: _leaves(p) for p in self._indices if p.grad_req != "null"}
        fresh = {p: leaves for p, leaves in learned.items() if any(map(_is_fresh, leaves))}
        if not ignore_stale and (stale := [p for p in learned if p not in fresh]):
            raise RuntimeError(
                f"No backward pass has reached {stale[0].name} since the last step. Call backward "
                "first; or, if it is meant to be unused, pass ignore_stale_grad=True."
            )
        return fresh


def _members(params: Any) -> Iterable[Any]:
    if isinstance(params, Mapping):
        return params.values()
    return params if isinstance(params, Iterable) else [params]


def _leaves(parameter: Parameter) -> list[Leaf]:
    copies: Iterable[NDArray] = parameter._copies.values()
    return [copy._source for copy in copies if isinstance(copy._source, Leaf)]
