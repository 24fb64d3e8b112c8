"""Networks and the reference recipes that train them. `wb.catalog` lists both."""

# isort: off
# In this order they appear in menus: from small to large.
from workbench.zoo.linear import linear
from workbench.zoo.logistic import logistic
from workbench.zoo.mlp import mlp
from workbench.zoo.tabular import tabular
from workbench.zoo.forecaster import forecaster
from workbench.zoo.lenet import lenet
from workbench.zoo.convnet import convnet
from workbench.zoo.resnet import resnet18, resnet50
from workbench.zoo.alexnet import alexnet
from workbench.zoo.googlenet import googlenet
from workbench.zoo.inception_bn import inception_bn
from workbench.zoo.vit import vit
from workbench.zoo.autoencoder import autoencoder
from workbench.zoo.unet import unet
from workbench.zoo.lstm import lstm
from workbench.zoo.gpt import gpt
from workbench.zoo.custom import custom

# isort: on
from workbench.zoo.registries import Sample, recipe, register

__all__ = [
    "Sample",
    "alexnet",
    "autoencoder",
    "convnet",
    "custom",
    "forecaster",
    "googlenet",
    "gpt",
    "inception_bn",
    "lenet",
    "linear",
    "logistic",
    "lstm",
    "mlp",
    "recipe",
    "register",
    "resnet18",
    "resnet50",
    "tabular",
    "unet",
    "vit",
]
