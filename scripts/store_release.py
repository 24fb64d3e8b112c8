"""Write one of everything that users store into tests/released/VERSION, which then never changes.

    python scripts/store_release.py

`expected.json` has what this version made of those files, for later ones to match.
"""

import contextlib
import json
from pathlib import Path

import workbench as wb
from workbench import gluon, jobs

LAYERS = ["dense 8", "batchnorm", "relu", "dropout 0.1"]


def store() -> None:
    model = {"name": "custom", "layers": LAYERS}
    run = wb.Run(
        model, "moons", lr=0.02, schedule="cosine", metrics=["roc_auc"], batch_size=1000, epochs=3,
        threads=1, device="cpu", dir="run",
    )  # fmt: skip
    run.fit(steps=3).set(lr=0.05)
    run.fit(steps=6).recalibrate_batchnorm()
    run.fit(steps=8).rename("the first release")
    run.stop()
    run.export("export/net", "safetensors")
    x = run.data.val.arrays()[0][:5]
    expected = {"history": run.history, "predictions": run.predict(x).tolist()}
    expected["published"] = jobs.publish(wb.Run(model, "moons", dir="unstarted"), store="store")
    wb.Run.open("unstarted").delete()
    whole = run.fork(dir="whole").fit()
    expected["continued"] = whole.history
    whole.delete()

    sweep = wb.sweep(model, "moons", {"lr": (0.01, 0.1, "log")}, trials=1, epochs=1, dir="sweep")
    expected["sweep"] = {"settings": sweep.best.settings, "score": sweep.best.score}

    net = gluon.nn.Dense(1, in_units=2, weight_initializer="ones")
    net.initialize()
    tensors = [jobs.put(jobs.tensor(t), store="store") for t in ([[1, 2]], [[0]])]
    job = jobs.put(jobs.job(net, *tensors, lr=1, iters=1), store="store")
    expected["result"] = jobs.run(job, store="store", name="line")

    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.1, "momentum": 0.5})
    with wb.autograd.record():
        loss = net(wb.nd.array([[1, 2]]))
    loss.backward()
    trainer.step(1)
    trainer.save_states("trainer.states")

    with wb.watch(net, trainer, dir="watch") as watch:
        watch.step(loss=2.0)
        watch.epoch(val_accuracy=0.5)
    expected["watch"] = {"history": watch.history, "weight": net.weight.data().tolist()}
    Path("expected.json").write_text(json.dumps(expected, indent=1), encoding="utf-8")


if __name__ == "__main__":
    folder = Path(__file__).parents[1] / "tests" / "released" / wb.__version__
    folder.mkdir()
    with contextlib.chdir(folder):
        store()
    for lock in folder.rglob("*.lock"):
        lock.unlink()
