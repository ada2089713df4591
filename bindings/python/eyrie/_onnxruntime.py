"""Stands in for ONNX Runtime's `InferenceSession`."""

from __future__ import annotations

import enum
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

from . import _native
from ._compile import compile_with, is_gpu
from ._errors import InputError
from ._module import Options, TensorSpec

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


def get_available_providers() -> list[str]:
    """Only the CPU's, since a session's `device` chooses any other hardware."""
    return [CPU]


class GraphOptimizationLevel(enum.IntEnum):
    """Has no effect: eyrie always optimises."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """Has no effect."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class RunOptions:
    """Any option may be set, and none has an effect."""

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Has no effect."""


class SessionOptions:
    """Of ONNX Runtime's options, the thread count has an effect. Any other may be set."""

    def __init__(self) -> None:
        self.intra_op_num_threads = 0
        self.inter_op_num_threads = 0
        self._dims: dict[str, int] = {}

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Fixes a symbolic size."""
        self._dims[name] = size

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Has no effect."""


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


class InferenceSession:
    """Compiles a model, and runs it through ONNX Runtime's interface.

    It takes any model that `eyrie.compile` does, either library's `SessionOptions`, and the options
    of `eyrie.load`. It runs on the CPU unless `device` says otherwise, whatever the `providers`.
    """

    def __init__(
        self,
        path_or_bytes: object,
        sess_options: Any = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Any] | None = None,
        **options: Unpack[Options],
    ) -> None:
        import numpy as np

        self._options = sess_options or SessionOptions()
        self._device = options.get("device") or ""
        first = next(iter(providers or ()), CPU)
        first = first if isinstance(first, str) else first[0]
        if first != CPU and not is_gpu(self._device):
            warnings.warn(
                f"eyrie runs on the CPU, not {first}, unless given a device", stacklevel=2
            )
        options.setdefault("threads", self._options.intra_op_num_threads or None)
        dims = getattr(self._options, "_dims", {})
        flags = [f"--dim={name}={size}" for name, size in dims.items()]
        self._module, source = compile_with(path_or_bytes, flags, options)
        fields = _native.metadata(np.frombuffer(source, np.uint8))
        fields |= fields.pop("graph")
        # As ONNX Runtime reports a version that is not set.
        fields["version"] = 2**63 - 1 if fields["version"] is None else fields["version"]
        self._metadata = ModelMetadata(**fields)
        self._positions = {spec.name: n for n, spec in enumerate(self._module.main.outputs)}
        self._module._session.start()

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: Any = None,
    ) -> list[Any]:
        """The outputs of these names, or all of them."""
        wanted = [self._position(name) for name in output_names or ()]
        results = self._call(input_feed, None)
        return [results[position] for position in wanted] if wanted else list(results)

    def get_inputs(self) -> list[NodeArg]:
        return [node_arg(spec) for spec in self._module.main.inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [node_arg(spec) for spec in self._module.main.outputs]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """None: an input that has an initialiser is a constant."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        return self._metadata

    def get_providers(self) -> list[str]:
        return [CUDA if self._device.startswith("cuda") else CPU]

    def get_session_options(self) -> Any:
        return self._options

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: Any = None) -> None:
        """Kernels write the bound buffers directly if every output has one."""
        import numpy as np

        bound = iobinding._outputs
        buffers = [bound.get(spec.name) for spec in self._module.main.outputs]
        is_direct = all(buffer is not None for buffer in buffers)
        results = self._call(iobinding._inputs, buffers if is_direct else None)
        iobinding._results = []
        for name, buffer in bound.items():
            result = results[self._positions[name]]
            if buffer is not None and result is not buffer:
                got, expected = (f"{x.dtype}{list(x.shape)}" for x in (buffer, result))
                if got != expected:
                    raise InputError(f"output {name!r} is {expected}, and is bound to {got}")
                np.copyto(buffer, result)
            iobinding._results.append(OrtValue(result if buffer is None else buffer))

    def _call(self, feed: Mapping[str, Any], out: list[Any] | None) -> tuple[Any, ...]:
        results = self._module.main._call((), dict(feed), out, False)
        return results if isinstance(results, tuple) else (results,)

    def _position(self, name: str) -> int:
        if name not in self._positions:
            raise InputError(
                f"there is no output {name!r}; the outputs are {list(self._positions)}"
            )
        return self._positions[name]


@dataclass(frozen=True)
class OrtValue:
    """A result of a call through a binding."""

    _array: Any

    def numpy(self) -> Any:
        return self._array

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def data_ptr(self) -> int:
        return int(self._array.ctypes.data)

    def device_name(self) -> str:
        return "cpu"


class IOBinding:
    """Inputs and outputs in the CPU's memory, for `run_with_iobinding`."""

    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, Any] = {}
        self._results: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        self._inputs[name] = array_at(device_type, element_type, shape, buffer_ptr)

    def bind_ortvalue_input(self, name: str, ortvalue: Any) -> None:
        self._inputs[name] = array_of(ortvalue)

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without a `buffer_ptr`, each call gives a new array."""
        self._session._position(name)
        if buffer_ptr is None:
            self._outputs[name] = None
        elif element_type is None or shape is None:
            raise InputError(f"the buffer for {name!r} needs an element type and a shape")
        else:
            self._outputs[name] = array_at(device_type, element_type, shape, buffer_ptr)

    def bind_ortvalue_output(self, name: str, ortvalue: Any) -> None:
        self._session._position(name)
        self._outputs[name] = array_of(ortvalue)

    def get_outputs(self) -> list[OrtValue]:
        """The last call's, in the order in which they were bound."""
        return list(self._results)

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [result.numpy().copy() for result in self._results]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._results = []

    def synchronize_inputs(self) -> None:
        """Has nothing to wait for."""

    def synchronize_outputs(self) -> None:
        """Has nothing to wait for."""


def array_of(ortvalue: Any) -> Any:
    """An array over the value's own memory, since its `numpy()` may be a copy."""
    if isinstance(ortvalue, OrtValue):
        return ortvalue.numpy()
    described = ortvalue.device_name(), ortvalue.element_type(), ortvalue.shape()
    return array_at(*described, ortvalue.data_ptr(), owner=ortvalue)


def array_at(
    device: str, element_type: Any, shape: Sequence[int], address: int, owner: object = None
) -> Any:
    """`element_type` is NumPy's, or ONNX's number for it."""
    import ctypes
    import math

    import numpy as np

    if device != "cpu":
        raise InputError(f"only the CPU's memory can be bound, not {device}'s")
    if isinstance(element_type, int):
        from onnx.helper import tensor_dtype_to_np_dtype

        element_type = tensor_dtype_to_np_dtype(element_type)
    dtype = np.dtype(element_type)
    memory: Any = (ctypes.c_byte * (math.prod(shape) * dtype.itemsize)).from_address(address)
    memory.owner = owner
    return np.frombuffer(memory, dtype).reshape(shape)


def node_arg(spec: TensorSpec) -> NodeArg:
    name = spec.dtype.name
    kind = f"tensor({ {'float32': 'float', 'float64': 'double'}.get(name, name.replace('_', '')) })"
    kind = f"seq({kind})" if spec.is_sequence else kind
    return NodeArg(spec.name, f"optional({kind})" if spec.is_optional else kind, list(spec.shape))
