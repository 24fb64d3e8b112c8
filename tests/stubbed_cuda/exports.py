"""Replacing functions of CuPy's compiled modules.

CUDA's runtime is linked into CuPy, so no library can take its place. But Cython's modules call one
another through tables of pointers, `__pyx_capi__`, which they read when they are imported. A few
lines of C++ for each function lead from such a pointer back to Python.
"""

import ctypes
import importlib
import subprocess
import tempfile
from pathlib import Path

_PRELUDE = """
#include <cstddef>
#include <cstdint>
#define PY_LONG_LONG long long
struct PyObject;
extern "C" PyObject* PyObject_CallFunction(PyObject*, const char*, ...);
extern "C" long long PyLong_AsLongLong(PyObject*);
extern "C" PyObject* Py_BuildValue(const char*, ...);
extern "C" int Py_IsInitialized();
extern "C" void Py_DecRef(PyObject*);

static long long number(PyObject* result, int failed) {
  if (!result) return failed;
  const long long value = PyLong_AsLongLong(result);
  Py_DecRef(result);
  return value;
}
"""

_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_set_pointer = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)(
    ("PyCapsule_SetPointer", ctypes.pythonapi)
)


def replace(module_name, stubs):
    """Before any module that calls this one is imported. The `stubs` take whole numbers."""
    module, exported = importlib.import_module(module_name), {}
    for name, stub in stubs.items():
        setattr(module, name, stub)
        if capsule := module.__pyx_capi__.get(name):
            exported[name] = capsule, stub
    bridges = (_bridge(name, _name_of(capsule).decode()) for name, (capsule, _) in exported.items())
    library = _compiled("\n".join([_PRELUDE, *bridges]))
    for name, (capsule, stub) in exported.items():
        ctypes.py_object.in_dll(library, f"stub_{name}").value = stub
        _set_pointer(capsule, ctypes.cast(library[f"bridge_{name}"], ctypes.c_void_p))


def _bridge(name, signature):
    """`signature` is such as "intptr_t (size_t, int __pyx_skip_dispatch)"."""
    result, _, listed = signature.removesuffix(")").partition("(")
    types = [kind for kind in listed.split(", ") if kind != "void" and "__pyx" not in kind]
    parameters = ", ".join(f"{kind} a{i}" for i, kind in enumerate(types))
    arguments = "".join(f", (long long) a{i}" for i in range(len(types)))
    call = f'PyObject_CallFunction(stub_{name}, "{"L" * len(types)}"{arguments})'
    if "PyObject" in result:  # CuPy still frees memory when Python has taken the stubs apart
        call = f'Py_IsInitialized() ? {call} : Py_BuildValue("")'
    else:  # Cython looks for an error after a number of -1, or a null address
        call = f"number({call}, {-1 if result.strip() == 'int' else 0})"
    return f"""extern "C" {{
      PyObject* stub_{name};
      {result} bridge_{name}({parameters}) {{ return {call}; }}
    }}"""


def _compiled(source):
    with tempfile.TemporaryDirectory() as folder:
        command = (
            "g++",
            "-shared",
            "-fPIC",
            "-xc++",
            "-",
            "-o",
            (file := Path(folder, "bridges.so")),
        )
        subprocess.run(command, input=source, encoding="utf-8", check=True)
        return ctypes.PyDLL(file)
