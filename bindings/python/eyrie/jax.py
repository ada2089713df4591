"""`eyrie.jax.jit`: JAX traces a function, and eyrie compiles and runs it."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.export
import numpy as np
from jax.extend.core.primitives import convert_element_type_p

from ._compile import compile

__all__ = ["jit"]


def jit(
    function: Callable[..., Any],
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    **options: Any,
) -> Callable[..., Any]:
    """As `jax.jit`: arguments and results are pytrees, and each new set of shapes is compiled once.

    `options` are those of `eyrie.compile`. Under one of JAX's transformations, the function is
    traced as if it had no decorator, so write `jit(jax.grad(f))`.
    """
    numbers, names = _static(function, static_argnums, static_argnames)
    compiled: dict[Any, _Compiled] = {}

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        positions = sorted({n % len(args) for n in numbers if -len(args) <= n < len(args)})
        fixed: dict[Any, Any] = {n: args[n] for n in positions}
        fixed |= {name: kwargs[name] for name in names if name in kwargs}
        free = [None if n in fixed else x for n, x in enumerate(args)]
        leaves, tree = jax.tree.flatten((free, {k: x for k, x in kwargs.items() if k not in fixed}))
        if any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
            return function(*args, **kwargs)
        types = tuple(map(jax.typeof, leaves))
        # 1, 1.0 and True are equal, and yet may be traced differently.
        statics = tuple((key, type(value), value) for key, value in fixed.items())
        key = tree, types, statics, jax.config.jax_enable_x64
        if key not in compiled:
            try:
                compiled[key] = _Compiled(function, tree, fixed, leaves, options)
            except _ClosesOverTracer:
                return function(*args, **kwargs)
        return compiled[key](leaves)

    return call


def _static(
    function: Callable[..., Any], numbers: int | Iterable[int], names: str | Iterable[str]
) -> tuple[set[int], list[str]]:
    """A static argument is one whether it is given by position or by name."""
    numbers = {numbers} if isinstance(numbers, int) else set(numbers)
    names = {names} if isinstance(names, str) else set(names)
    parameters = inspect.signature(function).parameters.values() if numbers or names else ()
    for n, parameter in enumerate(parameters):
        is_static = n in numbers or parameter.name in names
        if is_static and parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            numbers.add(n)
            names.add(parameter.name)
    return numbers, sorted(names)


class _ClosesOverTracer(Exception):
    """The function uses a value that an outer transformation is tracing."""


class _Compiled:
    """A function for one structure and type of arguments. Random keys cross as their bits."""

    def __init__(
        self,
        function: Callable[..., Any],
        tree: Any,
        fixed: dict[Any, Any],
        leaves: list[Any],
        options: dict[str, Any],
    ) -> None:
        self.input_keys = list(map(_key_kind, leaves))

        def flat(*arrays: Any) -> list[Any]:
            args, kwargs = tree.unflatten(map(_from_bits, arrays, self.input_keys))
            for key, value in fixed.items():
                (args if isinstance(key, int) else kwargs)[key] = value
            results, self.tree = jax.tree.flatten(function(*args, **kwargs))
            self.output_keys = list(map(_key_kind, results))
            return list(map(_to_bits, results, self.output_keys))

        arrays = list(map(_to_bits, leaves, self.input_keys))
        jitted = jax.jit(flat, keep_unused=True)
        traced = jax.make_jaxpr(jitted)(*arrays)
        if any(isinstance(value, jax.core.Tracer) for value in traced.consts):
            raise _ClosesOverTracer
        self.are_weak = [aval.weak_type for aval in traced.out_avals]
        exported = jax.export.export(jitted, platforms=["cpu"])(*arrays)
        self.dtypes = [aval.dtype for aval in exported.in_avals]
        self.main = compile(exported, **options).main

    def __call__(self, leaves: list[Any]) -> Any:
        # As JAX does, this narrows NumPy's 64-bit types unless they are enabled.
        arrays = map(np.asarray, map(_to_bits, leaves, self.input_keys), self.dtypes)
        results = self.main(*arrays)
        results = jax.device_put(results if isinstance(results, tuple) else (results,))
        results = [_weaken(x) if is_weak else x for x, is_weak in zip(results, self.are_weak)]
        return self.tree.unflatten(map(_from_bits, results, self.output_keys))


def _weaken(array: Any) -> Any:
    """Like a Python number, a weak array takes the type of what it is combined with."""
    return convert_element_type_p.bind(array, new_dtype=array.dtype, weak_type=True, sharding=None)


def _key_kind(value: Any) -> Any:
    is_key = jax.dtypes.issubdtype(jax.typeof(value).dtype, jax.dtypes.prng_key)
    return jax.random.key_impl(value) if is_key else None


def _to_bits(value: Any, kind: Any) -> Any:
    return value if kind is None else jax.random.key_data(value)


def _from_bits(value: Any, kind: Any) -> Any:
    return value if kind is None else jax.random.wrap_key_data(value, impl=kind)
