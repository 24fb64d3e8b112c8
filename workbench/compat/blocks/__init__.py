"""Gluon's further layers, losses and datasets, and its model zoo."""

from workbench import gluon
from workbench.compat.blocks import dataloader, dataset
from workbench.compat.namespaces import add
from workbench.gluon import sampler

add(gluon.data, dataloader=dataloader, dataset=dataset, sampler=sampler)
