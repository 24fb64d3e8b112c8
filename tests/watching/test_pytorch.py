"""What is peculiar to PyTorch. All else is tested for each kind of loop."""

import pytest

import workbench as wb
from support.loops import Torch
from support.runs import python

pytestmark = pytest.mark.long


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def test_watching_does_not_import_it(torch):
    code = "import sys, workbench as wb; w = wb.watch(wb.nd.ones(1)); w.step(loss=[1]); w.epoch()"
    assert python(f"{code}; w.load(); print('torch' in sys.modules)") == "False\n"


def test_tensors_of_any_kind_are_logged(torch):
    watch = wb.watch()
    watch.step(
        loss=torch.tensor(2.0, requires_grad=True) * 2,
        losses=torch.tensor([1.0, 2.0], dtype=torch.bfloat16, requires_grad=True),
        accuracy=torch.tensor([True, False, False, False]),
        samples=torch.rand(4, 3, 5, 6, requires_grad=True).bfloat16(),
    )
    watch.epoch()
    assert watch.history == [
        {"epoch": 1, "train_loss": 4, "train_losses": 1.5, "train_accuracy": 0.25}
    ]
    assert list(watch.pictures) == ["samples"]


@pytest.mark.parametrize("dtype", ["bfloat16", "float64"])
def test_other_dtypes_go_on_exactly(torch, dtype):
    (loop := Torch()).network.to(getattr(torch, dtype))
    loop.train(loop.watched(dir="mine"), 3).finish()
    (again := Torch()).network.to(getattr(torch, dtype))
    (watch := again.watched(dir="mine")).load(at=1)
    again.train(watch, 2)
    assert again.values() == loop.values()


def test_ties_stay_and_a_mask_may_be_infinite(torch):
    def network(is_tied):
        net = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.Linear(3, 3))
        net[1].weight = net[0].weight if is_tied else torch.nn.Parameter(torch.rand(3, 3).T)
        net.register_buffer("mask", torch.full((2,), -torch.inf))
        return net

    wb.watch(tied := network(True), dir="tied")
    wb.watch(other := network(True), dir="tied").load()
    assert other[1].weight is other[0].weight
    assert torch.equal(other[1].weight, tied[0].weight)

    wb.watch(loose := network(False), dir="loose")
    wb.watch(again := network(False), dir="loose").load()
    assert torch.equal(again[1].weight, loose[1].weight)
    with pytest.raises(ValueError, match=r"0.weight and 1.weight .* here they are tied"):
        wb.watch(other, dir="loose").load()


def test_lazy_layers_and_bare_tensors(torch):
    watch = wb.watch([lazy := torch.nn.LazyLinear(2), torch.ones(2, requires_grad=True)], dir="a")
    lazy(torch.ones(1, 3))
    watch.epoch()
    wb.watch(
        [again := torch.nn.LazyLinear(2), bias := torch.zeros(2, requires_grad=True)], dir="a"
    ).load()
    assert torch.equal(again.weight, lazy.weight)
    assert bias.tolist() == [1, 1]


def test_complex_weights_are_refused_at_once(torch):
    with pytest.raises(TypeError, match=r"No checkpoint can hold the network: .*complex64"):
        wb.watch(torch.nn.Linear(2, 2, dtype=torch.complex64))


SCHEDULES = {
    "step": lambda s, o: s.StepLR(o, 2, 0.5),
    "milestones": lambda s, o: s.MultiStepLR(o, [1, 4]),
    "cosine": lambda s, o: s.CosineAnnealingLR(o, 9, eta_min=1e-3),
    "lambda": lambda s, o: s.LambdaLR(o, lambda step: 1 / (1 + step)),
    "one-cycle": lambda s, o: s.OneCycleLR(o, 0.1, total_steps=20),
    "cyclic": lambda s, o: s.CyclicLR(o, 0.01, 0.1, 3),
    "sequence": lambda s, o: s.SequentialLR(o, [s.LinearLR(o), s.CosineAnnealingLR(o, 9)], [4]),
}


@pytest.mark.parametrize("name", SCHEDULES)
def test_a_scheduler_that_is_given_is_scaled_and_loaded(torch, name):
    groups = [{"params": [torch.ones(1, requires_grad=True)], "lr": lr} for lr in (0.1, 0.03)]
    optimizer = torch.optim.SGD(groups, momentum=0.9)
    scheduler = SCHEDULES[name](torch.optim.lr_scheduler, optimizer)
    watch = wb.watch(None, [optimizer, scheduler])

    def rates(steps):
        for _ in range(steps):
            optimizer.step()
            scheduler.step()
            yield from (group["lr"] for group in optimizer.param_groups)

    list(rates(2))
    saved, usual = watch.save(), list(rates(5))
    watch.load(saved)
    assert list(rates(5)) == usual
    watch.load(saved)
    watch.set(lr=watch.lr / 4)
    assert list(rates(5)) == pytest.approx([rate / 4 for rate in usual])


def test_a_rate_in_a_tensor_stays_that_tensor(torch):
    rate = torch.tensor(0.5)
    optimizer = torch.optim.Adam([torch.ones(1, requires_grad=True)], lr=rate)
    wb.watch(None, optimizer).set(lr=0.25)
    assert optimizer.param_groups[0]["lr"] is rate
    assert rate == 0.25
