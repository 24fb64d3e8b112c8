"""The processor that kernels are compiled for: the host, unless the environment names another.

The variables are Numba's, which other compiled libraries heed as well.
"""

import os
from typing import Any

import llvmlite.binding as llvm


def _features() -> str:
    if "NUMBA_CPU_FEATURES" in os.environ or "NUMBA_CPU_NAME" in os.environ:
        return os.environ.get("NUMBA_CPU_FEATURES", "")
    try:
        return str(llvm.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot ask every processor
        return ""


def _lanes(name: str, features: list[str]) -> int:
    if "+avx512f" in features or name == "x86-64-v4":
        return 16
    return 8 if "+avx" in features or name == "x86-64-v3" else 4


NAME: str = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
FEATURES = _features()
# This process's instructions, which need not be the machine's: Windows on ARM runs x86 too.
IS_X86 = llvm.get_process_triple().startswith("x86_64")
IS_ARM = llvm.get_process_triple().startswith(("aarch64", "arm64"))

LANES = _lanes(NAME, FEATURES.split(","))
"""How many float32 values one vector register holds."""
REGISTERS = 16 if IS_X86 and LANES < 16 else 32
HAS_BFLOAT16 = LANES == 16 and "+avx512bf16" in FEATURES.split(",")
"""Whether it has an instruction that multiplies them."""


def new_machine() -> Any:
    """An LLVM target machine that emits code for loading into this process."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=NAME,
        features=FEATURES,
        opt=3,
        reloc="static" if IS_X86 else "default",
        codemodel="jitdefault",
        jit=True,
    )
