"""eyrie as an `onnx.backend`: `eyrie.backend.prepare(model).run(inputs)`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend.base import Backend, BackendRep, namedtupledict

from ._compile import compile
from ._errors import CompileError, InputError, LoadError
from ._module import Module

__all__ = ["is_compatible", "prepare", "run_model", "run_node", "supports_device"]


class _Prepared(BackendRep):
    def __init__(self, module: Module) -> None:
        self._main = module.main
        self._outputs = namedtupledict("Outputs", [spec.name for spec in self._main.outputs])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a list, a mapping by name, or one array. The results go by position or by name."""
        if isinstance(inputs, Mapping):
            results = self._main._call((), dict(inputs), None, False)
        else:
            results = self._main(*(inputs if isinstance(inputs, list | tuple) else [inputs]))
        return self._outputs(*(results if isinstance(results, tuple) else [results]))


class _Backend(Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        """Only "CPU". `eyrie.compile` has the others."""
        return device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
        """Compiles the model."""
        if not cls.supports_device(device):
            raise InputError(f"the backend has only the device 'CPU', not {device!r}")
        return _Prepared(compile(model))

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        """Whether the model compiles."""
        try:
            cls.prepare(model, device)
        except (CompileError, InputError, LoadError):
            return False
        return True

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Compiles and runs one node, at `opset_version` or else the newest."""
        given = [name for name in node.input if name]
        arrays = {name: np.asarray(x) for name, x in zip(given, inputs, strict=True)}
        specs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in arrays.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opsets = {node.domain: 1} | {
            "": kwargs.get("opset_version", onnx.defs.onnx_opset_version())
        }
        model = helper.make_model(
            helper.make_graph([node], "node", specs, outputs),
            opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
        )
        return cls.prepare(model, device).run(arrays)


is_compatible = _Backend.is_compatible
prepare = _Backend.prepare
run_model = _Backend.run_model
run_node = _Backend.run_node
supports_device = _Backend.supports_device
