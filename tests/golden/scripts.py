"""Short programs in MXNet's idiom. Each may write files into the working folder."""

import copy
import struct
import zlib
from pathlib import Path

import numpy as np


def random(seed, *shape):
    return np.random.RandomState(seed).normal(size=shape).astype(np.float32)


def small_net(mx):
    """MXNet's first step overwrites a second device's statistics; low momentum forgets that."""
    nn = mx.gluon.nn
    net = nn.HybridSequential(prefix="net_")
    with net.name_scope():
        net.add(
            nn.Conv2D(4, 3, padding=1, groups=2, use_bias=False),
            nn.BatchNorm(momentum=0.1),
            nn.Activation("relu"),
        )
        net.add(
            nn.MaxPool2D(), nn.Conv2D(3, (2, 1), activation="tanh"), nn.AvgPool2D(ceil_mode=True)
        )
        net.add(nn.Dropout(0), nn.Flatten(), nn.Dense(5, activation="relu"), nn.Dense(3))
    return net


def gluon_training(mx, hybridize=False):
    """Two devices, uneven shares, a schedule and a frozen layer."""
    devices, net = [mx.cpu(0), mx.cpu(1)], small_net(mx)
    x, y = mx.nd.array(random(0, 8, 2, 6, 6)), mx.nd.array(np.arange(8) % 3)
    net.initialize(mx.init.Xavier(), ctx=devices)
    net(x)
    for seed, (name, parameter) in enumerate(net.collect_params(".*(weight|bias)").items()):
        parameter.set_data(mx.nd.array(0.5 * random(seed, *parameter.shape)))
        parameter.lr_mult = 2 if "dense0" in name else 1
    net[4].collect_params().setattr("grad_req", "null")
    net.hybridize(hybridize)
    settings = {"learning_rate": 0.05, "momentum": 0.9, "wd": 0.01}
    trainer = mx.gluon.Trainer(net.collect_params(), "sgd", settings)
    criterion, seen = mx.gluon.loss.SoftmaxCrossEntropyLoss(), []
    for _ in range(10):
        parts = (mx.gluon.utils.split_and_load(values, devices) for values in (x, y))
        with mx.autograd.record():
            losses = [criterion(net(data), label) for data, label in zip(*parts, strict=True)]
        mx.autograd.backward(losses)
        trainer.step(len(x))
        seen.append(np.concatenate([loss.asnumpy() for loss in losses]))
    net.save_parameters("net.params")
    saved = {name: array.asnumpy() for name, array in mx.nd.load("net.params").items()}
    names = np.array(list(net.collect_params().keys()))
    return saved | {"losses": np.array(seen), "predictions": net(x).asnumpy(), "names": names}


def hybridized_training(mx):
    return gluon_training(mx, hybridize=True)


def trained_once(mx, layers, shape):
    """The names and values of a hybridized net's parameters after one step, and its output."""
    net, x = mx.gluon.nn.HybridSequential(prefix="net_"), mx.nd.array(random(0, *shape))
    with net.name_scope():
        net.add(*layers(mx.gluon.nn))
    net.initialize(ctx=mx.cpu())
    net(x)
    for seed, parameter in enumerate(net.collect_params(".*(weight|bias)").values()):
        parameter.set_data(mx.nd.array(0.5 * random(seed, *parameter.shape)))
    net.hybridize()
    with mx.autograd.record():
        output = net(x)
    output.backward(mx.nd.array(random(1, *output.shape)))
    mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.1}).step(len(x))
    found = {name: parameter.data().asnumpy() for name, parameter in net.collect_params().items()}
    return found | {"output": output.asnumpy()}


def image_layers(mx):
    def layers(nn):
        yield from (nn.InstanceNorm(), nn.InstanceNorm(axis=2, scale=True))
        yield nn.Conv2DTranspose(4, 3, 2, 1, 1, groups=2, activation="tanh", in_channels=6)
        yield from (nn.LayerNorm(center=False), nn.GELU(), nn.GroupNorm(2))

    return trained_once(mx, layers, (2, 6, 3, 3))


def sequence_layers(mx):
    def layers(nn):
        yield from (nn.Conv1D(4, 3, padding=1), nn.LayerNorm(axis=1, scale=False), nn.MaxPool1D())
        yield from (nn.Conv1DTranspose(3, 4, 2, in_channels=4), nn.AvgPool1D(3, 2, 1, "NCW", True))
        yield nn.GlobalMaxPool1D()

    return trained_once(mx, layers, (2, 3, 11))


def second_outputs(mx):
    """Those of another dtype than the first, which the operators' cases leave out."""
    x = mx.nd.array(random(0, 3, 5))
    p = mx.nd.array([[0, 1, 0], [1, 0, 0]])
    p.attach_grad()
    values, indices = x.topk(k=2, ret_typ="both", dtype="int32")
    with mx.autograd.record():
        draws, logarithms = mx.nd.random.multinomial(p, shape=3, get_prob=True)
    logarithms.backward(mx.nd.array(random(1, 2, 3)))
    found = {"values": values, "indices": indices, "draws": draws, "logarithms": logarithms}
    dtypes = np.array([np.dtype(array.dtype).name for array in found.values()])
    return {k: a.asnumpy() for k, a in found.items()} | {"dtypes": dtypes, "p": p.grad.asnumpy()}


def clipping(mx):
    found = {}
    for most in (1, 100):
        arrays = [mx.nd.array(random(0, 3, 4)), mx.nd.array(random(1, 5), mx.cpu(1))]
        found[f"norm {most}"] = np.array(mx.gluon.utils.clip_global_norm(arrays, most))
        found |= {f"array {i} {most}": array.asnumpy() for i, array in enumerate(arrays)}
    return found


def losses(mx):
    loss, z, weights = mx.gluon.loss, 3 * random(0, 4, 3), abs(random(1, 4, 1))
    bits, p = (random(2, 4, 3) > 0) * 1.0, 1 / (1 + np.exp(-z / 3))
    calls = {
        "softmax": (loss.SoftmaxCrossEntropyLoss(), z, [0, 2, 1, 2], weights),
        "dense softmax": (loss.SoftmaxCELoss(sparse_label=False, weight=2), z, p),
        "from logits": (loss.SoftmaxCELoss(from_logits=True), z, [0, 2, 1, 2]),
        "per pixel": (
            loss.SoftmaxCELoss(axis=1),
            random(3, 2, 3, 4),
            np.arange(8).reshape(2, 4) % 3,
        ),
        "sigmoid": (loss.SigmoidBinaryCrossEntropyLoss(), z, bits, weights),
        "one column": (loss.SigmoidBCELoss(), z[:, :1], bits[:, 0]),
        "positives": (loss.SigmoidBCELoss(), z, bits, weights, [[1, 2, 3]]),
        "from sigmoid": (loss.SigmoidBCELoss(from_sigmoid=True), p, bits),
        "l2": (loss.L2Loss(weight=3), z, p, weights),
        "l1": (loss.L1Loss(batch_axis=1), z, p),
    }
    found = {}
    for name, (criterion, *arguments) in calls.items():
        prediction, *others = map(mx.nd.array, arguments)
        prediction.attach_grad()
        with mx.autograd.record():
            value = criterion(prediction, *others)
        value.backward()
        found |= {name: value.asnumpy(), f"gradient of {name}": prediction.grad.asnumpy()}
    return found


def autograd(mx):
    x, w = mx.nd.array(random(0, 3, 4)), mx.nd.array(random(1, 4, 2))
    x.attach_grad()
    w.attach_grad(grad_req="add")
    for _ in range(2):
        with mx.autograd.record():
            h = mx.nd.maximum(mx.nd.dot(x, w), 0) + 2 ** x[:, 1:3] - (1 - x[0, :2]) / 3
            with mx.autograd.pause():
                constant = h.mean()
            y = (h.T.reshape(-1) * constant + abs(h).detach().sum()).clip(-5, 20) * (x > 0).sum()
        y.backward(mx.nd.arange(6))
    return {"y": y.asnumpy(), "x": x.grad.asnumpy(), "w": w.grad.asnumpy()}


def metrics(mx):
    scores = np.exp(random(0, 23, 5))
    labels, two = np.arange(23) % 5, scores[:, :2] / scores[:, :2].sum(axis=1, keepdims=True)
    calls = {
        "accuracy": (mx.metric.Accuracy(), labels, scores),
        "top 3": (mx.metric.TopKAccuracy(top_k=3), labels, scores),
        "macro f1": (mx.metric.F1(), labels % 2, two),
        "micro f1": (mx.metric.F1(average="micro"), labels % 2, two),
        "mse": (mx.metric.MSE(), labels, scores[:, :1]),
        "mae": (mx.metric.create("mae"), two, scores[:, 2:4]),
    }
    for metric, *arrays in calls.values():
        for rows in (slice(0, 10), slice(10, 20), slice(20, 23)):
            metric.update(*([mx.nd.array(array[rows])] for array in arrays))
    names = np.array([metric.get()[0] for metric, *_ in calls.values()])
    return {key: np.array(metric.get()[1]) for key, (metric, *_) in calls.items()} | {
        "names": names
    }


def f1_of_two_devices(mx):
    labels, scores = np.arange(23) % 2, np.exp(random(0, 23, 2))
    metrics = {name: mx.metric.F1(average=name) for name in ("macro", "micro")}
    for metric in metrics.values():
        for parts in ([slice(0, 9), slice(9, 12)], [slice(12, 17), slice(17, 23)]):
            metric.update(*([mx.nd.array(a[rows]) for rows in parts] for a in (labels, scores)))
    return {name: np.array(metric.get()[1]) for name, metric in metrics.items()}


def views(mx):
    """What is left of an array once something taken from it has been negated in place."""
    s, found = np.s_, {}
    keys = [1, s[1:3], s[1, 2], s[1, 2, 1], s[1, 1:3], s[1:2, 1:3], s[:, None], s[..., 0:2]]
    keys += [s[1:2:5], s[:, 0], s[1:3, 1], s[..., 0], s[::2], s[::-1], s[1, ::-1], [1, 2]]
    keys += [s[:, [0, 2]]]
    ways = {f"[{key}]": lambda a, key=key: a[key] for key in keys} | {
        "reshape": lambda a: a.reshape(-1),
        "T": lambda a: a.T,
        "T of a vector": lambda a: a.reshape(-1).T,
        "flatten": lambda a: a.flatten(),
        "detach": lambda a: a.detach(),
        "asnumpy": lambda a: a.asnumpy(),
        "astype": lambda a: a.astype("float32"),
        "astype without copy": lambda a: a.astype("float32", copy=False),
        "shallow copy": copy.copy,
        "split rows": lambda a: mx.gluon.utils.split_data(a, 2)[1],
        "split columns": lambda a: mx.gluon.utils.split_data(a, 3, batch_axis=1)[1],
    }
    for name, take in ways.items():
        whole = mx.nd.array(random(0, 4, 3, 2))
        part = take(whole)
        part *= -1
        found[name] = whole.asnumpy()
    return found


def extreme_values(mx):
    """NaN is stored as 7, and the infinities as ±9."""
    nd, odd, found = mx.nd, [np.nan, -1, 2, np.inf, -np.inf, 0], {}
    calls = {
        "relu": (nd.relu, odd),
        "clip": (lambda x: x.clip(0, 1), odd),
        "round": (nd.round, odd),
        "maximum": (lambda x: nd.maximum(x, 0), odd),
        "max": (nd.max, odd),
        "leaky": (nd.LeakyReLU, odd),
        "norm": (nd.norm, [3e30, 4e30]),
        "fraction": (lambda x: nd.SoftmaxOutput(x, nd.array([0.5, 1.9, 5])), random(0, 3, 2)),
    }
    for name, (function, values) in calls.items():
        x = nd.array(values)
        x.attach_grad()
        with mx.autograd.record():
            y = function(x)
        y.backward()
        found |= {name: y.asnumpy(), f"gradient of {name}": x.grad.asnumpy()}
    found["float16 sum"] = nd.ones((5000, 2), dtype="float16").sum(axis=0).asnumpy()
    return {name: np.nan_to_num(a, nan=7, posinf=9, neginf=-9) for name, a in found.items()}


def resumed_training(mx):
    """Each trainer that loads the states was made with other settings than the one that saved."""

    def train(settings, states=None):
        net = mx.gluon.nn.Dense(2, in_units=3, use_bias=False)
        net.initialize(mx.init.One())
        trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"momentum": 0.5} | settings)
        if states:
            trainer.load_states(states)
        for step in range(3):
            with mx.autograd.record():
                loss = net(mx.nd.array(random(step, 4, 3)))
            loss.backward()
            trainer.step(4)
        return trainer, net.weight.data().asnumpy()

    def halving(step):
        return {"learning_rate": 0.4, "lr_scheduler": mx.lr_scheduler.FactorScheduler(step, 0.5)}

    lowered, _ = train({"learning_rate": 0.1, "momentum": 0.9, "wd": 0.1})
    lowered.set_learning_rate(0.03)
    lowered.save_states("lowered")
    train(halving(2))[0].save_states("scheduled")
    return {
        f"{states} into {name}": train(settings, states)[1]
        for states in ("lowered", "scheduled")
        for name, settings in (("plain", {}), ("scheduled", halving(1)))
    }


def epochs(batches, count):
    data, labels, pads = [], [], []
    for _ in range(count):
        for batch in batches:
            data.append(batch.data[0].asnumpy())
            labels.append(batch.label[0].asnumpy().ravel())
            pads.append(batch.pad)
        batches.reset()
    return {"data": np.array(data), "labels": np.array(labels), "pads": np.array(pads)}


def csv_batches(mx):
    np.savetxt("x.csv", random(0, 5, 4), "%.4f", ",")
    np.savetxt("y.csv", np.arange(5), "%d")
    return epochs(
        mx.io.CSVIter(data_csv="x.csv", data_shape=(2, 2), label_csv="y.csv", batch_size=3), 3
    )


def png(pixels):
    """Uncompressed, so that the bytes depend on no library's version."""
    rows = b"".join(b"\0" + row.tobytes() for row in pixels)
    stored = b"x\1\1" + struct.pack("<Hh", len(rows), ~len(rows)) + rows
    chunks = (
        b"IHDR" + struct.pack(">2I5B", *pixels.shape[1::-1], 8, 2, 0, 0, 0),
        b"IDAT" + stored + struct.pack(">I", zlib.adler32(rows)),
        b"IEND",
    )
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def write_photos(mx):
    writer = mx.recordio.MXIndexedRecordIO("photos.idx", "photos.rec", "w")
    for i in range(5):
        height, width = 6 + i, 11 - i
        pixels = np.random.RandomState(i).randint(0, 256, (height, width, 3)).astype(np.uint8)
        writer.write_idx(i, mx.recordio.pack(mx.recordio.IRHeader(0, i % 3, i, 0), png(pixels)))
    writer.close()


def photo_batches(mx):
    write_photos(mx)
    Path("photos.lst").write_text(
        "".join(f"{i}\t{9 - i}.000000\tp.jpg\n" for i in range(5)), "ascii"
    )
    options = {"mean_r": 100, "mean_b": 50, "std_g": 2, "scale": 0.5, "pad": 1, "mirror": True}
    batches = mx.io.ImageRecordIter(
        path_imgrec="photos.rec",
        path_imglist="photos.lst",
        data_shape=(3, 8, 6),
        batch_size=3,
        **options,
    )
    return epochs(batches, 3)


def resized_photos(mx):
    """Shrunk, and enlarged."""
    write_photos(mx)
    found = {}
    for shape, resize in (((3, 4, 4), 4), ((3, 12, 13), -1), ((3, 9, 8), 14)):
        batches = mx.io.ImageRecordIter(
            path_imgrec="photos.rec", data_shape=shape, resize=resize, batch_size=5
        )
        found[f"{shape} {resize}"] = batches.next().data[0].asnumpy().astype(np.uint8)
    return found


def files(mx):
    write_photos(mx)
    magic, writer = bytes.fromhex("0a23d7ce"), mx.recordio.MXRecordIO("odd.rec", "w")
    for record in (
        b"hello",
        magic,
        b"abcd" + magic * 2 + b"e" + magic,
        mx.recordio.pack((0, [1, 2], 3, 4), b"x"),
    ):
        writer.write(record)
    writer.close()
    mx.nd.save(
        "list.params",
        [mx.nd.array([[1, 2]], dtype=t) for t in ("float64", "float16", "uint8", "int32")],
    )
    mx.model.save_checkpoint("net", 7, None, {"w": mx.nd.ones((2, 1))}, {"m": mx.nd.zeros(3)})
    names = "photos.rec", "photos.idx", "odd.rec", "list.params", "net-0007.params"
    return {name: np.array(Path(name).read_bytes().hex()) for name in names}


SCRIPTS = [
    gluon_training,
    hybridized_training,
    image_layers,
    sequence_layers,
    second_outputs,
    clipping,
    losses,
    autograd,
    metrics,
    f1_of_two_devices,
    views,
    extreme_values,
    resumed_training,
    csv_batches,
    photo_batches,
    files,
]
