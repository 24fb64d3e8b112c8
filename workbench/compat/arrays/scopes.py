"""`wb.base`, `wb.context`, `wb.name` and `wb.attribute`."""

import numpy as np

import workbench
from workbench import base
from workbench.backend.devices import Device, cpu, current_context, gpu, num_gpus
from workbench.base.errors import MXNetError, NotImplementedForSymbol
from workbench.compat.namespaces import add, new_namespace
from workbench.graph.naming import AttrScope, NameManager, Prefix

_TYPE_NUMBERS = {"cpu": 1, "gpu": 2, "cpu_pinned": 3, "cpu_shared": 5}


def cpu_pinned(device_id: int = 0) -> Device:
    """The same as `cpu`: copies to a GPU go through pinned memory by themselves.

    Args:
        device_id: Which one, counted from 0.
    """
    return cpu(device_id)


add(
    Device,
    devstr2type=_TYPE_NUMBERS,
    devtype2str={number: name for name, number in _TYPE_NUMBERS.items()},
    device_typeid=property(
        lambda device: _TYPE_NUMBERS[device.device_type], doc="MXNet's number for its type."
    ),
)
add(
    base,
    MXNetError=MXNetError,
    NotImplementedForSymbol=NotImplementedForSymbol,
    integer_types=(int, np.int32, np.int64),
    numeric_types=(float, int, np.generic),
    string_types=(str,),
    mx_real_t=np.float32,
)
workbench.__all__.append("base")

_devices = {"Context": Device, "cpu_pinned": cpu_pinned, "current_context": current_context}
add(
    workbench,
    **_devices,
    AttrScope=AttrScope,
    MXNetError=MXNetError,
    attribute=new_namespace("attribute", "Attributes for many symbols.", AttrScope=AttrScope),
    context=new_namespace("context", "Devices.", **_devices, cpu=cpu, gpu=gpu, num_gpus=num_gpus),
    name=new_namespace("name", "Names for symbols.", NameManager=NameManager, Prefix=Prefix),
)
