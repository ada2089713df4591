"""A compiled model, and the ways to call it."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from . import _native
from ._errors import InputError, LoadError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_native.set_main_thread(threading.main_thread().ident or 0)


def _in_child() -> None:
    _native.after_fork(True)
    _native.set_main_thread(threading.get_ident())


os.register_at_fork(
    before=_native.before_fork,
    after_in_parent=lambda: _native.after_fork(False),
    after_in_child=_in_child,
)


class Options(TypedDict, total=False):
    """How a module runs. See `load`."""

    device: str | None
    threads: int | None
    memory_limit: int | None
    parameters: str | os.PathLike[str] | Mapping[str, Any] | None
    operators: Mapping[str, Callable[..., Any]] | None


def load(module: str | os.PathLike[str] | bytes, **options: Unpack[Options]) -> Module:
    """Maps a `.eyr` file, or takes its bytes. Trust it as you would a shared library.

    - `device`: as for the command's `--device`.
    - `threads`: how many share a kernel; by default, the cores that the process may use.
    - `memory_limit`: the most bytes for running calls and for results that are still held.
    - `parameters`: a file's path, or arrays by key; or a mapping from scopes to either.
    - `operators`: functions from arrays to an array or a tuple of them, by `DOMAIN.OpType`.
    """
    if isinstance(module, bytes | bytearray | memoryview):
        import numpy as np

        return module_of(np.frombuffer(bytes(module), np.uint8), options)
    os.stat(module)
    file = _native.map(module)
    try:
        return module_of(file, options)
    except LoadError as error:
        raise LoadError(f"{os.fspath(module)}: {error}") from None


def module_of(file: NDArray[Any], options: Options) -> Module:
    return Module(_Session(file, options))


@dataclass(frozen=True)
class TensorSpec:
    """An input or an output. A size that may vary is a name, or an expression of names."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str, ...]
    is_sequence: bool
    is_optional: bool


class Module:
    """A compiled model, from `compile` or `load`. Any number of threads may call it at once.

    It starts its device when it is first called. A pickled or copied module has the code, the
    weights and the options, and starts afresh.
    """

    def __init__(self, session: _Session) -> None:
        self._session = session
        described = self._session.module.functions()
        self._functions = {parts[0]: Function(self._session, *parts) for parts in described}
        only = next(iter(self._functions.values())) if len(described) == 1 else None
        self._main = self._functions.get("main", only)

    @property
    def functions(self) -> Mapping[str, Function]:
        """The functions, by name."""
        return MappingProxyType(self._functions)

    @property
    def main(self) -> Function:
        """The only function, or else the one named `main`."""
        if self._main is None:
            raise InputError(f"the module has no function 'main'; it has {list(self._functions)}")
        return self._main

    @property
    def targets(self) -> tuple[str, ...]:
        """The kinds of hardware that it has code for."""
        return tuple(self._session.module.targets())

    def __call__(self, /, *inputs: Any, out: Any = None, **named: Any) -> Any:
        """Calls `main`."""
        return (self._main or self.main)._call(inputs, named, out, False)

    def state(self, name: str) -> NDArray[Any]:
        """What a mutable global holds now. The array is read-only, and no later call changes it."""
        return self._session.start().state(name)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a `.eyr` file. An older file of that name is replaced all at once."""
        _native.save(self._session.file, Path(path))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_module_v1, (self._session,)

    def __copy__(self) -> Module:
        return module_of(self._session.file, self._session.options)

    def __repr__(self) -> str:
        return f"<eyrie.Module {'; '.join(f._text for f in self._functions.values())}>"


class Function:
    """One of a module's functions: its `name`, and the specs of its `inputs` and `outputs`."""

    def __init__(
        self, session: _Session, name: str, text: str, inputs: list[Any], outputs: list[Any]
    ) -> None:
        self.name = name
        self.inputs = tuple(TensorSpec(*fields) for fields in inputs)
        self.outputs = tuple(TensorSpec(*fields) for fields in outputs)
        self._names = tuple(spec.name for spec in self.inputs)
        self._session, self._text = session, text
        self._native: _native.Function | None = None

    def __call__(self, /, *inputs: Any, out: Any = None, **named: Any) -> Any:
        """Gives the result as a NumPy array, or several as a tuple.

        An input is an array, anything with DLPack, a `Tensor`, or Python's numbers. `out` has a
        buffer for each result. A result of another shape is a view of its buffer's start.
        """
        return self._call(inputs, named, out, False)

    def resident(self, /, *inputs: Any, **named: Any) -> Any:
        """Gives the results as `Tensor`s, which stay where they are until they are read.

        Passed to a later call, one stays on its GPU, and a cache grows in place.
        """
        return self._call(inputs, named, None, True)

    def _call(self, inputs: tuple[Any, ...], named: dict[str, Any], out: Any, lazy: bool) -> Any:
        native = self._native
        if native is None:
            native = self._native = self._session.start().function(self.name)
        if named or len(inputs) < len(self._names):
            inputs = self._in_order(inputs, named)
        if out is None:
            return native.call(inputs, lazy)
        return native.call_into(inputs, tuple(out) if isinstance(out, tuple | list) else (out,))

    def _in_order(self, inputs: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        rest = self._names[len(inputs) :]
        if len(named) == len(rest):
            try:
                return inputs + tuple([named[name] for name in rest])
            except KeyError:
                pass
        for name in named:
            if name not in self._names:
                raise InputError(f"there is no input {name!r}; the inputs are {list(self._names)}")
            if name not in rest:
                raise InputError(f"input {name!r} is given twice")
        for spec in self.inputs[len(inputs) :]:
            if spec.name not in named and not spec.is_optional:
                raise InputError(f"input {spec.name!r} is missing: the function is {self._text}")
        return inputs + tuple(map(named.get, rest))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_function_v1, (self._session, self.name)

    def __repr__(self) -> str:
        return f"<eyrie.Function {self._text}>"


class _Session:
    """What a module's functions share. It starts on first use."""

    def __init__(self, file: NDArray[Any], options: Options) -> None:
        for name in options.keys() - Options.__optional_keys__:
            raise TypeError(f"there is no option {name!r}")
        self.file, self.module = file, _native.Module(file)
        # The caller's mappings and the working directory may change before the first call.
        self.options = options.copy()
        self.options["parameters"] = _pinned(options.get("parameters"))
        self.options["operators"] = operators = dict(options.get("operators") or {})
        # The native session refers to these weakly: the collector cannot see a cycle through it.
        self.operators = {name: _Operator(function) for name, function in operators.items()}
        self.started: _native.Session | None = None
        self.starting: dict[int, threading.Lock] = {}

    def start(self) -> _native.Session:
        # A lock for each process, since a fork may copy one that is held.
        with self.starting.setdefault(os.getpid(), threading.Lock()):
            if self.started is None:
                self.started = _native.Session(
                    self.module,
                    self.options.get("device"),
                    self.options.get("threads"),
                    self.options.get("memory_limit"),
                    _scopes(self.options.get("parameters")),
                    {name: weakref.proxy(operator) for name, operator in self.operators.items()},
                )
            return self.started

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_session_v1, (self.file, self.options)


# Stored pickles name these three, so a new form needs a new function.
def _unpickle_session_v1(file: NDArray[Any], options: Options) -> _Session:
    return _Session(file, options)


def _unpickle_module_v1(session: _Session) -> Module:
    return Module(session)


def _unpickle_function_v1(session: _Session, name: str) -> Function:
    return Module(session).functions[name]


class _Operator:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *inputs: NDArray[Any]) -> Any:
        return self.function(*inputs)


def _pinned(parameters: Any) -> Any:
    """The same parameters, with absolute paths and mappings of their own."""
    if isinstance(parameters, Mapping):
        return {key: _pinned(value) for key, value in parameters.items()}
    if isinstance(parameters, str | os.PathLike):
        return str(Path(parameters).absolute())
    return parameters


def _scopes(parameters: object) -> Sequence[tuple[str, Any]]:
    """Each scope with a path, or with a dictionary of arrays."""
    if parameters is None:
        return []
    if not isinstance(parameters, Mapping):
        return [("", parameters)]
    files = {key: v for key, v in parameters.items() if isinstance(v, str | os.PathLike)}
    nested = {key: dict(v) for key, v in parameters.items() if isinstance(v, Mapping)}
    arrays = {key: v for key, v in parameters.items() if key not in files and key not in nested}
    return [*files.items(), *nested.items(), *([("", arrays)] if arrays else [])]
