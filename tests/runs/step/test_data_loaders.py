"""A run reads a DataLoader's dataset anew in each epoch."""

import numpy as np
import pytest

import workbench as wb
from support.runs import assert_identical
from workbench.gluon.data import ArrayDataset, DataLoader, Dataset

X = np.random.default_rng(0).normal(size=(50, 4)).astype(np.float32)
Y = (X[:, 0] > 0) * 1


class Transformed(Dataset):
    def __init__(self, transform=lambda x, y: (x, y), rows=50):
        self.transform, self.reads = transform, np.zeros(rows, int)

    def __len__(self):
        return len(self.reads)

    def __getitem__(self, row):
        self.reads[row] += 1
        return self.transform(X[row], Y[row])


def engine_noise(x, y):
    return x + wb.nd.random.normal(0, 0.3, 4).asnumpy(), y


def numpy_noise(seed):
    generator = np.random.default_rng(seed)
    return lambda x, y: (x + generator.normal(0, 0.3, 4), y)


def loader(dataset, **settings):
    return DataLoader(dataset, 16, shuffle=True, **settings)


def new_run(data, **settings):
    return wb.Run({"name": "mlp", "hidden": [8]}, data, **{"epochs": 3, "lr": 0.05} | settings)


@pytest.mark.parametrize("workers", [0, 2])
def test_each_epoch_reads_each_sample_once(workers):
    train, val = Transformed(), Transformed(rows=20)
    settings = {"class_weights": [1, 3], "sub_batches": 2}
    live = new_run((loader(train, num_workers=workers), loader(val)), **settings).fit()
    assert set(train.reads) == set(val.reads) == {1 + 3}
    pairs = loader(ArrayDataset(X, Y)), loader(ArrayDataset(X[:20], Y[:20]))
    stored = new_run(pairs, **settings).fit()
    np.testing.assert_array_equal(live.predict(X), stored.predict(X))
    for name in ("train_loss", "val_loss", "val_accuracy"):
        assert live.history[-1][name] == pytest.approx(stored.history[-1][name])


def test_plain_arrays_are_read_only_once(monkeypatch):
    run = new_run(loader(ArrayDataset(X, wb.nd.array(Y))))
    monkeypatch.delattr(ArrayDataset, "__getitem__")
    assert run.fit().state == "finished"


@pytest.mark.parametrize("labels", [(3, 70), (-0.5, 0.5)], ids=["classes", "targets"])
def test_labels_are_drawn_together_with_their_samples(labels):
    generator = np.random.default_rng(0)

    def made_up(x, y):
        side = generator.integers(2)
        return x / 10 + side, labels[side]

    run = new_run((loader(Transformed(made_up)), loader(Transformed(made_up))), epochs=30).fit()
    assert max(run.history[-1]["train_loss"], run.history[-1]["val_loss"]) < 0.02
    assert run.find_lr(1e-6, 1e-5, 14).losses.max() < 0.02


def test_a_batchify_function_gets_each_batch():
    sizes = []

    def batchify(samples):
        sizes.append(len(samples))
        return [np.array(column) for column in zip(*samples, strict=True)]

    new_run(loader(ArrayDataset(X, Y), batchify_fn=batchify), epochs=2).fit()
    assert sizes == [50, *[16, 16, 16, 2] * 2]


def test_batches_padded_to_their_own_widths_fall_back_on_the_first_reading():
    def padded(samples):
        width = max(len(x) for x, _ in samples)
        return [np.pad(x, (0, width - len(x))) for x, _ in samples], [y for _, y in samples]

    ragged = [(x[: 3 + (row == 0)], Y[row]) for row, x in enumerate(X)]
    with pytest.warns(UserWarning, match="batches differ in shape or dtype"):
        run = new_run(loader(ragged, batchify_fn=padded)).fit()
    assert_identical(run, new_run(loader(ArrayDataset(*padded(ragged)))).fit())


def test_noise_from_the_engine_follows_the_seed_across_a_reopening():
    def data():
        return loader(Transformed(engine_noise), num_workers=2), loader(Transformed(engine_noise))

    whole, halted = new_run(data()).fit(), new_run(data()).fit(steps=6)
    halted.stop()
    assert_identical(wb.Run.open(halted.dir, data=data()).fit(), whole)
    assert not np.allclose(whole.predict(X), new_run(loader(Transformed())).fit().predict(X))


def test_a_random_dataset_is_known_again_by_its_form():
    run = new_run(loader(Transformed(numpy_noise(0))), epochs=1).fit()
    for other in (
        loader(Transformed()),
        loader(Transformed(numpy_noise(1), rows=40)),
        (loader(Transformed(numpy_noise(1))), loader(Transformed(numpy_noise(2)))),
    ):
        with pytest.raises(wb.RunError, match="has changed"):
            wb.Run.open(run.dir, data=other)
    again = Transformed(numpy_noise(1))
    reopened = wb.Run.open(run.dir, data=loader(again))
    again.reads[:] = 0
    assert len(reopened.fit(3).history) == 3
    assert set(again.reads) == {2}


@pytest.mark.parametrize(
    ("fault", "message"),
    [(lambda x, y: (x, 7), "class '7' is not one of"), (lambda x, y: (x * np.nan, y), "NaN")],
)
def test_a_bad_batch_fails_the_run_which_can_then_go_on(fault, message):
    dataset = Transformed()
    run = new_run(loader(dataset)).fit(steps=5)
    usual, dataset.transform = dataset.transform, fault
    with pytest.raises(wb.RunError, match=f"new batch from the DataLoader: .*{message}"):
        run.fit()
    dataset.transform = usual
    assert_identical(run.fit(), new_run(loader(Transformed())).fit())
