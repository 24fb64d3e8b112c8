"""Gluon's further layers, losses and datasets, and its model zoo."""

from workbench import gluon
from workbench.compat.blocks import (
    dataloader,
    dataset,
    downloads,
    layers,
    losses,
    model_zoo,
    summary,
    volume_layers,
)
from workbench.compat.blocks.contrib import contrib
from workbench.compat.blocks.methods import Constant
from workbench.compat.blocks.symbol_block import SymbolBlock
from workbench.compat.namespaces import add
from workbench.gluon import sampler
from workbench.gluon.hooks import HookHandle

__all__ = ["downloads", "layers", "losses", "summary", "volume_layers"]

add(gluon, Constant=Constant, SymbolBlock=SymbolBlock, contrib=contrib, model_zoo=model_zoo)
add(gluon.block, HybridBlock=gluon.HybridBlock, SymbolBlock=SymbolBlock)
add(gluon.data, dataloader=dataloader, dataset=dataset, sampler=sampler)
add(gluon.nn, SymbolBlock=SymbolBlock)
add(gluon.parameter, Constant=Constant, ParameterDict=gluon.ParameterDict)
add(gluon.utils, HookHandle=HookHandle)
