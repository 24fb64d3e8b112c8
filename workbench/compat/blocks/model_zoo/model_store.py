"""Finding the weights of a network. Nothing is downloaded, as MXNet is retired."""

import os
from pathlib import Path

from workbench.base.files import PathLike

__all__ = ["get_model_file"]


def get_model_file(name: str, root: PathLike | None = None) -> str:
    """The path of `NAME.params`, or of `NAME-0123abcd.params` as MXNet names its downloads.

    Args:
        name: The network's name, such as "resnet18_v1".
        root: The folder to look in. By default it is MXNet's: `~/.mxnet/models`, or `models` in
            the folder that `MXNET_HOME` names.
    """
    folder = Path(
        root or Path(os.environ.get("MXNET_HOME") or _usual_home(), "models")
    ).expanduser()
    if (plain := folder / f"{name}.params").is_file():
        return str(plain)
    found = sorted(folder.glob(f"{name}-{'[0-9a-f]' * 8}.params"))
    if not found:
        raise FileNotFoundError(
            f"There are no weights for {name}, and the workbench downloads none. Copy MXNet's file "
            f"({name}-….params, with that name or as {name}.params) into {folder}, or give its "
            "folder as root= or its path as pretrained=."
        )
    if len(found) > 1:
        names = ", ".join(file.name for file in found)
        raise ValueError(f"{folder} has {names}; give the path of one as pretrained=")
    return str(found[0])


def _usual_home() -> Path:
    return Path(os.environ.get("APPDATA", "~"), "mxnet") if os.name == "nt" else Path("~/.mxnet")
