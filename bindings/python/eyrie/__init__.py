"""Compiles machine-learning models to native code, and runs them.

    model = eyrie.compile("model.onnx")
    scores = model(pixels)

`eyrie.jax` and `eyrie.backend` are imported when they are first used.
"""

import importlib
from typing import TYPE_CHECKING

from . import _native
from ._compile import compile
from ._errors import CompileError, Error, InputError, InternalError, LoadError, StoppedError
from ._module import Function, Module, TensorSpec, load
from ._native import Tensor
from ._onnxruntime import (
    ExecutionMode,
    GraphOptimizationLevel,
    InferenceSession,
    RunOptions,
    SessionOptions,
    get_available_providers,
)

__version__ = _native.VERSION
__all__ = [
    "CompileError",
    "Error",
    "ExecutionMode",
    "Function",
    "GraphOptimizationLevel",
    "InferenceSession",
    "InputError",
    "InternalError",
    "LoadError",
    "Module",
    "RunOptions",
    "SessionOptions",
    "StoppedError",
    "Tensor",
    "TensorSpec",
    "compile",
    "get_available_providers",
    "load",
]

# Tracebacks and pickles then name nothing private.
for _name in __all__:
    if _name != "Tensor":
        globals()[_name].__module__ = __name__

if TYPE_CHECKING:
    from . import backend as backend
    from . import jax as jax
else:

    def __getattr__(name: str) -> object:
        if name in ("backend", "jax"):
            return importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
