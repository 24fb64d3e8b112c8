"""Write the golden file for what MXNet lacks: AdamW, one-cycle, label smoothing, float64 AlexNet
and timm."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import numpy as np
import timm
import torch
from torch.nn import functional

from golden import beyond_mxnet, model_zoo, networks, optimizers, store


def trajectory(name, settings, cycle):
    weight = torch.tensor(optimizers.start(), requires_grad=True)
    own = {"lr": settings.get("learning_rate", 1e-3)}
    if "wd" in settings:
        own |= {"weight_decay": settings["wd"]}
    if "beta1" in settings:
        own |= {"betas": (settings["beta1"], settings["beta2"]), "eps": settings["epsilon"]}
    optimizer = getattr(torch.optim, name)([weight], **own)
    if cycle is not None:
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, own["lr"], optimizers.STEPS, **cycle
        )
    path, rates = [], []
    for step in range(optimizers.STEPS):
        weight.grad = torch.tensor(optimizers.gradient(weight.detach().numpy(), step))
        optimizer.step()
        path.append(weight.detach().numpy().copy())
        rates.append(optimizer.param_groups[0]["lr"])
        if cycle is not None and step + 1 < optimizers.STEPS:
            schedule.step()
    return {"weights": np.array(path), "rates": np.array(rates)}


def alexnet_gradients():
    learned = {}

    def arrays(layer, *shape):
        for name, sides in ((f"{layer}_weight", shape), (f"{layer}_bias", shape[:1])):
            learned[name] = torch.tensor(networks.seeded(name, sides), requires_grad=True)
            yield learned[name]

    def convolve(x, layer, filters, kernel, **window):
        return functional.conv2d(
            x, *arrays(layer, filters, x.shape[1], kernel, kernel), **window
        ).relu()

    def shrink(x):
        return functional.local_response_norm(functional.max_pool2d(x, 3, 2), 5, 1e-4, 0.75, 1)

    x = torch.tensor(networks.seeded("data", (2, 3, 256, 256)))
    x = shrink(convolve(x, "conv1", 96, 11, stride=4))
    x = shrink(convolve(x, "conv2", 256, 5, padding=2))
    for layer, filters in (("conv3", 384), ("conv4", 384), ("conv5", 256)):
        x = convolve(x, layer, filters, 3, padding=1)
    x = functional.max_pool2d(x, 3, 2).flatten(1)
    for layer in ("fc1", "fc2"):
        x = functional.linear(x, *arrays(layer, 4096, x.shape[1])).relu()
    labels = torch.tensor(networks.seeded("label", (2,))).long()
    scores = functional.linear(x, *arrays("fc3", 2, 4096))
    functional.cross_entropy(scores, labels, reduction="sum").backward()
    digests = [networks.digest(array.grad.numpy()) for array in learned.values()]
    return {"names": np.array(list(learned)), "gradients": np.array(digests)}


def differentiated(function, *arrays):
    inputs = [torch.tensor(array, requires_grad=True) for array in arrays]
    output = function(*inputs)
    output.backward(torch.tensor(beyond_mxnet.head_gradient(output)))
    gradients = {f"gradient {i}": x.grad.numpy() for i, x in enumerate(inputs)}
    return gradients | {"output": output.detach().numpy()}


def smoothed_loss(scores, labels, axis):
    def per_sample(x):
        terms = functional.cross_entropy(
            x.movedim(axis, 1),
            torch.tensor(labels),
            reduction="none",
            label_smoothing=beyond_mxnet.SMOOTHING,
        )
        return terms.reshape(len(x), -1).mean(1)

    return differentiated(per_sample, scores)


def layer_results():
    window = beyond_mxnet.STRIDE, beyond_mxnet.PAD, beyond_mxnet.ADJ, 1, beyond_mxnet.DILATE
    transposed = differentiated(
        lambda x, w: functional.conv_transpose2d(x, w, None, *window), *beyond_mxnet.TRANSPOSED
    )
    smoothed = {name: smoothed_loss(*case) for name, case in beyond_mxnet.SMOOTHED.items()}
    stacks = differentiated(torch.matmul, *beyond_mxnet.STACKS)
    return smoothed | {"dilated deconvolution": transposed, "stacks": stacks}


def pretrained_logits():
    """From the photos themselves, through timm's own preprocessing."""
    network = timm.create_model(model_zoo.PRETRAINED.removeprefix("timm/"), pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    with torch.no_grad():
        return {"logits": network(torch.stack(list(map(prepare, model_zoo.pictures())))).numpy()}


if __name__ == "__main__":
    found = {str(case): trajectory(*case) for case in optimizers.PYTORCH_CASES}
    found |= {"alexnet float64": alexnet_gradients(), "resnet18": pretrained_logits()}
    store.save("pytorch", found | layer_results())
