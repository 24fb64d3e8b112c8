"""The networks of MXNet's model zoo with seeded values, and other trained models."""

import zlib
from pathlib import Path

import numpy as np

# Each one's input side. Those that end in pooling of a fixed size need their usual one.
SIDES = {
    "resnet18_v1": 64,
    "resnet50_v2": 64,
    "vgg11_bn": 32,
    "mobilenet0.5": 64,
    "mobilenetv2_0.5": 64,
    "squeezenet1.1": 224,
    "densenet121": 224,
    "inceptionv3": 299,
}
CLASSES = 10
PRETRAINED = "timm/resnet18.a1_in1k"
RESNET50, DINOV2 = "timm/resnet50.a1_in1k", "facebook/dinov2-small"


def seeded(name, shape):
    """He weights and random BatchNorm values, which depend only on the name."""
    generator = np.random.RandomState(zlib.crc32(name.encode()))
    if name.endswith(("gamma", "running_var")):
        return generator.uniform(0.7, 1.3, shape).astype(np.float32)
    spread = 0.1 if len(shape) == 1 else np.sqrt(2 / np.prod(shape[1:]))
    return (spread * generator.standard_normal(shape)).astype(np.float32)


def inputs(name):
    """Two images that differ in their colours too, as deep networks average noise away."""
    generator, side = np.random.RandomState(0), SIDES[name]
    noise, tint = generator.standard_normal((2, 3, side, side)), generator.normal(size=(2, 3, 1, 1))
    return (noise * np.array([0.5, 1]).reshape(2, 1, 1, 1) + tint).astype(np.float32)


def export(mx, name):
    """Under MXNet: writes NAME-symbol.json and NAME-0000.params, and gives what a test needs to
    do without them. The last layer is scaled by `gain`, which makes the logits of order one."""
    network = mx.gluon.model_zoo.vision.get_model(name, classes=CLASSES, prefix="net_")
    network.initialize()
    network.hybridize()
    x = mx.nd.array(inputs(name))
    network(x)
    parameters = network.collect_params()
    for key, parameter in parameters.items():
        parameter.set_data(seeded(key, parameter.shape))
    last = [key for key in parameters if key.endswith("weight")][-1]
    gain = np.float32(2) ** -np.round(np.log2(network(x).asnumpy().std()))
    parameters[last].set_data(seeded(last, parameters[last].shape) * gain)
    network.export(name)
    graph = np.frombuffer(Path(f"{name}-symbol.json").read_bytes(), np.uint8)
    return {"graph": graph, "last": last, "gain": gain, "logits": network(x).asnumpy()}


def face_inputs():
    return np.random.RandomState(0).uniform(-1, 1, (2, 3, 15, 17)).astype(np.float32)


def face_detector(mx, folder):
    """The two outputs of MTCNN's first network."""
    symbol, arguments, _ = mx.model.load_checkpoint(str(folder / "det1"), 1)
    executor = symbol.bind(mx.cpu(), arguments | {"data": mx.nd.array(face_inputs())})
    return {str(i): output.asnumpy() for i, output in enumerate(executor.forward())}


def pictures():
    """Blocks of colour, as a wide and as a tall Pillow image."""
    from PIL import Image

    generator = np.random.RandomState(0)
    blocks = (generator.randint(0, 256, (*sides, 3)) for sides in ((15, 20), (17, 13)))
    return [Image.fromarray(b.repeat(20, 0).repeat(20, 1).astype(np.uint8)) for b in blocks]
