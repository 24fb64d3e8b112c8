import hashlib
import json
import signal
import uuid
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from support import jobs
from support.runs import assert_identical
from workbench.cli import main

UNKNOWN = {True: "0" * 64, False: "QmYwAPJzv5CZsnA625s3Xf2nemtYgPpHdWEz79ojWnPbdG"}


def as_file(document):
    path = Path(f"{uuid.uuid4().hex}.json")
    path.write_text(json.dumps(document, indent=1), encoding="utf-8")
    return str(path)


def tamper(folder, old, new):
    (path,) = (p for p in folder.rglob("*") if p.is_file() and old in p.read_bytes())
    path.write_bytes(path.read_bytes().replace(old, new))


@pytest.fixture
def command(capsys):
    def call(*arguments, status=0):
        assert main(["job", *map(str, arguments)]) == status
        output = capsys.readouterr()
        return output.err if status else output.out.splitlines()[-1]

    return call


def test_the_commands_take_a_job_there_and_back(store, command):
    def put(document):
        return command("put", as_file(document), "--store", store)

    result = command("run", put(jobs.document(put=put)), "--store", store, "--name", "a model")
    jobs.assert_trained(json.loads(command("--store", store, "get", result)), "mseloss")
    assert command("list", "a model", "--store", store) == f"{result}  a model"
    assert "no model 'other'" in command("list", "other", "--store", store, status=2)


def test_the_default_store_names_a_file_by_its_sha256(command):
    file = as_file({"note": "é"})
    hash = command("put", file)
    assert hash == hashlib.sha256(Path(file).read_bytes()).hexdigest()
    assert Path("job-store/objects", hash).read_bytes() == Path(file).read_bytes()


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--cid-version=1"],
        ["--chunker=size-7", "--trickle"],
        ["--hash=blake2b-256", "--inline"],
    ],
)
def test_what_ipfs_adds_runs_and_ipfs_reads_the_result(node, options):
    def add(document):
        return node.ipfs("add", "-Q", *options, as_file(document))

    result = wb.jobs.run(add(jobs.document("nll_loss", put=add)), store=node.address)
    jobs.assert_trained(json.loads(node.ipfs("cat", result)), "nll_loss")
    assert result in node.ipfs("pin", "ls")


def test_a_tensor_of_many_blocks_keeps_every_bit(store):
    array = np.random.default_rng(0).normal(size=(300, 200)).astype(np.float32)
    array[0, :3] = np.finfo(np.float32).max, np.finfo(np.float32).smallest_subnormal, -0.0
    hash = wb.jobs.put(wb.jobs.tensor(array), store=store)
    assert wb.jobs.to_array(wb.jobs.get(hash, store=store)).tobytes() == array.tobytes()


def test_unknown_and_misspelled_hashes(store, command):
    unknown, foreign = UNKNOWN[store == "store"], UNKNOWN[store != "store"]
    assert f"{unknown} is not in the" in command("run", unknown, "--store", store, status=2)
    for wrong in (foreign, "../store.json", "", "b", "Qm" + "0" * 44):
        assert "hash" in command("get", wrong, "--store", store, status=2)
    job = wb.jobs.put(jobs.document(store=store) | {"target": unknown}, store=store)
    with pytest.raises(FileNotFoundError, match="The job's target is missing"):
        wb.jobs.run(job, store=store)


@pytest.mark.parametrize("padding", [0, 600_000])
def test_a_tampered_object_is_refused(store, request, padding):
    mark = uuid.uuid4().hex
    hash = wb.jobs.put({"a": " " * padding, "b": mark}, store=store)
    folder = Path(store) if store == "store" else request.getfixturevalue("node").folder / "blocks"
    tamper(folder, mark.encode(), mark[::-1].encode())
    with pytest.raises(ValueError, match=f"{hash} in .* was altered"):
        wb.jobs.get(hash, store=store)


def test_a_folder_is_no_document(node):
    Path("folder").mkdir()
    with pytest.raises(ValueError, match="it may be a folder"):
        wb.jobs.get(node.ipfs("add", "-Qr", "folder"), store=node.url)


def test_a_node_that_hangs_or_is_stopped(own_node, command):
    hash = wb.jobs.put({}, store=own_node.url)
    assert wb.jobs.registry(store=own_node.url) == {}
    own_node.process.send_signal(signal.SIGSTOP)
    error = command("get", hash, "--store", own_node.url, "--timeout", 0.3, status=2)
    assert "no answer within 0.3 s" in error
    own_node.process.kill()
    own_node.process.wait()
    secret = own_node.url.replace("//", "//me:secret@")
    error = command("put", as_file({}), "--store", secret, status=2)
    assert f"Cannot reach the IPFS node at {own_node.url}." in error


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'{"data": [1,', "no intact JSON"),
        (b"[1]", "holds a list"),
        (b"[" * 100_000, "no intact JSON"),
        (b'{"a": 1, "a": 2}', "two values for 'a'"),
    ],
    ids=["cut", "list", "deep", "repeated"],
)
def test_a_file_that_is_no_document_is_not_stored(command, content, words):
    Path("bad.json").write_bytes(content)
    assert words in command("put", "bad.json", status=2)
    assert not Path("job-store").exists()


def test_a_newer_store_and_a_wrong_place_are_refused():
    wb.jobs.put({})
    Path("job-store/store.json").write_text('{"version": 2}', encoding="utf-8")
    with pytest.raises(ValueError, match="upgrade"):
        wb.jobs.registry()
    with pytest.raises(ValueError, match="starts with http://"):
        wb.jobs.open_store("localhost:5001")


def test_a_damaged_record_costs_only_itself():
    job = wb.jobs.put(jobs.document())
    results = [wb.jobs.run(job, name=name) for name in ("first", "second")]
    tamper(Path("job-store"), b"first", b"fir5t")
    with pytest.warns(UserWarning, match="left out"):
        assert wb.jobs.registry() == {"second": results[1:]}


def test_a_published_run_is_fetched_whole_and_goes_on(store, data, command):
    run = wb.Run("mlp", data, epochs=2).fit(progress=False)
    run.rename(name := uuid.uuid4().hex)
    hash = command("publish", run.dir, "--store", store)
    assert wb.jobs.publish(run, store=store) == hash
    assert wb.jobs.registry(store=store)[name] == [hash]
    assert wb.Run.open(command("fetch", hash, "--store", store)).events == run.events
    copy = wb.jobs.fetch(hash, "copy", store=store, data=data)
    assert (copy.name, len(copy.checkpoints)) == (name, 3)
    assert_identical(copy.fit(3, progress=False), run.fit(3, progress=False))
    with pytest.raises(FileExistsError, match="already holds a run"):
        wb.jobs.fetch(hash, "copy", store=store)


@pytest.mark.parametrize("file", ["../escaped", "checkpoints/../../1.safetensors", "other.py"])
def test_a_fetch_writes_only_a_runs_files_or_nothing(data, file):
    published = wb.jobs.get(wb.jobs.publish(wb.Run("mlp", data, dir="original")))
    published["files"][file] = wb.jobs.put({})
    with pytest.raises(ValueError, match="no file of a run"):
        wb.jobs.fetch(wb.jobs.put(published))
    assert sorted(p.name for p in Path().iterdir()) == ["job-store", "original", "runs"]
    assert not list(Path("runs").iterdir())
    with pytest.raises(ValueError, match="no published run"):
        wb.jobs.fetch(wb.jobs.put({}))
