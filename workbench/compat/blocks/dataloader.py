"""`gluon.data.dataloader`, from which programs take the usual way to make a batch."""

from workbench.gluon.data import DataLoader, default_batchify_fn

default_mp_batchify_fn = default_batchify_fn

__all__ = ["DataLoader", "default_batchify_fn", "default_mp_batchify_fn"]
