"""Store, train and fetch jobs and runs by their hashes."""

import argparse
import json
from collections.abc import Callable
from typing import Any

from workbench import jobs
from workbench.cli import flags
from workbench.jobs.opening import DEFAULT_FOLDER, DEFAULT_TIMEOUT
from workbench.jobs.store import Store

Action = Callable[[argparse.Namespace, Store], None]


def add_command(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def action(function: Action) -> Callable[..., Any]:
        name, text = function.__name__.lstrip("_"), function.__doc__
        own = actions.add_parser(name, help=text, description=text, allow_abbrev=False)
        own.set_defaults(action=function)
        _add_store_flags(own, argparse.SUPPRESS)  # so that they may also stand before the action
        return own.add_argument

    _add_store_flags(parser, None)
    action(_put)("file", help="a job, a tensor or an experiment, in JSON")
    add = action(_run)
    add("hash", help="of a job or an experiment")
    add("--name", help="the model's name in the registry (default: the job's hash)")
    add("--input", metavar="HASH", help="a tensor, in place of the job's own")
    add("--target", metavar="HASH")
    add("--seed", type=int, help="for dropout")
    action(_get)("hash")
    action(_list)("name", nargs="?", help="only this model's")
    add = action(_publish)
    add("run", help="its folder")
    add("--name", help="its name in the registry (default: the run's)")
    add = action(_fetch)
    add("hash")
    add("dir", nargs="?", help="default: a fresh one under ./runs")


def run(options: argparse.Namespace) -> int:
    store = jobs.open_store(options.store, **flags.those_given(options, ["timeout"]))
    options.action(options, store)
    return 0


def _add_store_flags(parser: argparse.ArgumentParser, default: Any) -> None:
    store = f"a folder, or a Kubo node such as http://127.0.0.1:5001 (default: {DEFAULT_FOLDER})"
    timeout = f"seconds to wait for each of a node's answers (default: {DEFAULT_TIMEOUT:g})"
    parser.add_argument("--store", metavar="FOLDER_OR_URL", default=default, help=store)
    parser.add_argument("--timeout", type=float, default=default, help=timeout)


def _put(options: argparse.Namespace, store: Store) -> None:
    """Store a document, and print its hash."""
    print(jobs.put(options.file, store=store))


def _run(options: argparse.Namespace, store: Store) -> None:
    """Train a job, store the result, and print its hash."""
    given = flags.those_given(options, ("name", "input", "target", "seed"))
    print(jobs.run(options.hash, store=store, **given))


def _get(options: argparse.Namespace, store: Store) -> None:
    """Print a document."""
    print(json.dumps(jobs.get(options.hash, store=store)))


def _list(options: argparse.Namespace, store: Store) -> None:
    """Print the registry: each result's hash and its model's name, oldest first."""
    registry = jobs.registry(store=store)
    if options.name is not None and options.name not in registry:
        raise ValueError(f"There is no model {options.name!r} in {store}; it has {list(registry)}")
    for name, hashes in registry.items():
        for hash in hashes if options.name in (None, name) else ():
            print(f"{hash}  {name}")


def _publish(options: argparse.Namespace, store: Store) -> None:
    """Store a run, and print its hash."""
    print(jobs.publish(options.run, store=store, name=options.name))


def _fetch(options: argparse.Namespace, store: Store) -> None:
    """Copy a published run into a folder, and print its path."""
    print(jobs.fetch(options.hash, options.dir, store=store).dir)
