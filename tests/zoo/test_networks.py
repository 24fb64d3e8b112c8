import math
import shutil

import numpy as np
import pytest

import workbench as wb
from golden.networks import NETWORKS
from support.tasks import CLASSIFIERS

SIZES = NETWORKS | {
    "resnet18": ((3, 224, 224), 1000),
    "convnet": ((1, 28, 28), 10),
    "logistic": ((10,), 2),
}


def blank(shape, classes):
    return wb.datasets.load((np.zeros((classes, *shape), np.uint8), range(classes)), val=0)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("mlp", 109_386),
        ("lenet", 431_080),
        ("alexnet", 58_289_538),
        ("googlenet", 6_078_102),
        ("inception-bn", 10_280_490),
        ("resnet18", 11_689_512),
        ("convnet", 9 * (32 + 32 * 32 + 32 * 64 + 64 * 64 + 64 * 128) + 2 * 320 + 1290),
        ("logistic", 3 * 110 + 11),
    ],
)
def test_parameter_counts(name, count):
    assert sum(layer.parameters for layer in wb.summary(name, blank(*SIZES[name]))) == count


@pytest.mark.parametrize("name", NETWORKS)
def test_mxnets_own_graphs_load_and_name_their_arrays_as_ours_do(outside_data, name):
    theirs = wb.sym.load(outside_data / f"mxnet/examples/{name}.json")
    ours = getattr(wb.zoo, name.replace("-", "_"))()
    assert ours.list_arguments() == theirs.list_arguments()
    assert ours.list_auxiliary_states() == theirs.list_auxiliary_states()
    if name == "inception-bn":  # with the example's slip in its wiring
        arguments, _, statistics = theirs.infer_shape(data=(1, 3, 224, 224))
        counts = [sum(map(math.prod, shapes)) for shapes in (arguments[1:-1], statistics)]
        assert counts == [9_837_098, 20_032]


@pytest.mark.parametrize(
    ("name", "side", "layer", "smallest"),
    [
        ("lenet", 12, r"Convolution conv2: .* at least 5×5, but gets \(1, 20, 4, 4\)", 16),
        ("alexnet", 32, "Pooling pool2", 67),
        ("googlenet", 224, r"Pooling pool6: .* at least 7×7, but gets \(1, 1024, 6, 6\)", 253),
    ],
)
def test_a_misfit_names_the_layer_and_the_smallest_input(name, side, layer, smallest):
    with pytest.raises(ValueError, match=f"{layer}.*fits is 3×{smallest}×{smallest}, not 3×{side}"):
        wb.Run(name, blank((3, side, side), 2))
    assert wb.summary(name, blank((3, smallest, smallest), 2))[-1].shape == (2,)
    with pytest.raises(ValueError, match="smallest input"):
        wb.summary(name, blank((3, smallest - 1, smallest - 1), 2))


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.long
def test_each_network_overfits_a_small_batch(name):
    smaller = {"alexnet": (3, 99, 99), "resnet18": (3, 64, 64), "custom": (20,), "lstm": (5, 4)}
    smaller |= {"resnet50": (3, 40, 40), "vit": (3, 28, 28), "linear": (20,), "tabular": (20,)}
    shape = smaller.get(name) or SIZES[name][0]
    x, y = np.random.default_rng(0).normal(size=(4, *shape)), [0, 1, 1, 0]
    # One long epoch of the same batch, which spares a checkpoint after each step.
    run = wb.Run(
        name,
        wb.datasets.load((np.concatenate([x] * 60), y * 60), val=0),
        lr={"alexnet": 3e-5, "googlenet": 1e-4, "logistic": 0.02, "linear": 0.05, "vit": 1e-4}.get(
            name, 1e-3
        ),
        initializer=wb.init.Xavier("gaussian", "in", 2),
        batch_size=4,
        epochs=1,
        loader={"shuffle": False},
    ).fit(progress=False)
    first_step = next(event for event in run.events if event.kind == "progress")
    assert first_step.values["train_loss"] > 0.3
    # Not the last point of the curve: dropout shakes it, and the clock decides what it averages.
    assert -np.log(run.predict(x)[range(4), y]).mean() < 0.05
    shutil.rmtree(run.dir)


def test_a_custom_network_has_its_layers_in_order(data):
    layers = "conv 4 5, batchnorm, TANH, avgpool 4, globalpool, dense, dropout 0.1, sigmoid"
    rows = [
        (x.name, x.shape, x.parameters)
        for x in wb.summary({"name": "custom", "layers": layers}, data)
    ]
    assert rows[1:-1] == [
        ("conv1", (4, 16, 16), 104),
        ("batchnorm2", (4, 16, 16), 8),
        ("tanh3", (4, 16, 16), 0),
        ("avgpool4", (4, 4, 4), 0),
        ("globalpool5", (4, 1, 1), 0),
        ("dense6", (64,), 320),
        ("dropout7", (64,), 0),
        ("sigmoid8", (64,), 0),
        ("output", (3,), 195),
    ]


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        ("capsule 3", "Layer 2, 'capsule 3': Unknown layer 'capsule'; choose from: dense, conv"),
        ("relu 3", "relu takes no numbers"),
        ("dense many", "units must be a whole number"),
        ("dense 0", "Layer 2, 'dense 0'.*at least 1"),
        ("dropout 2", "Layer 2"),
        ("maxpool 99", "maxpool2"),
    ],
)
def test_a_bad_custom_layer_is_named(data, layer, message):
    with pytest.raises(ValueError, match=message):
        wb.summary({"name": "custom", "layers": ["relu", layer]}, data)
