"""JAX's functions and arrays."""

import functools
from typing import Any

import eyrie
import numpy as np
import pytest

jax = pytest.importorskip("jax")
jnp = jax.numpy


def assert_same(found: Any, expected: Any) -> None:
    assert jax.tree.structure(found) == jax.tree.structure(expected)
    for ours, theirs in zip(jax.tree.leaves(found), jax.tree.leaves(expected)):
        assert isinstance(ours, jax.Array)
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6, strict=True)


def test_pytrees_gradients_and_retracing() -> None:
    traces = []

    def step(params: Any, x: Any, unused: Any, *, rate: float) -> Any:
        traces.append(x.shape)
        loss, grads = jax.value_and_grad(lambda p: jnp.tanh(x @ p["w"] + p["b"][0]).sum())(params)
        return jax.tree.map(lambda p, g: p - rate * g, params, grads), {"loss": loss, "no": None}

    ours, params = eyrie.jax.jit(step), {"w": jnp.eye(4, 3) / 2, "b": [jnp.ones(3)]}
    cases = [(np.linspace(-1, 1, 4 * rows).reshape(rows, 4), rows / 8) for rows in (2, 5, 2)]
    found = [ours(params, x, 0, rate=rate) for x, rate in cases]
    assert traces == [(2, 4), (5, 4)]
    assert_same(found, [jax.jit(step)(params, x, 0, rate=rate) for x, rate in cases])


def test_static_arguments_and_closures() -> None:
    table = np.arange(300, dtype=np.float32)

    @functools.partial(eyrie.jax.jit, static_argnames="count")
    def head(x: Any, count: int) -> Any:
        return (x * table)[:count]

    assert head(2, 3).tolist() == [0, 2, 4] and head(1, count=2).tolist() == [0, 1]
    assert jax.grad(lambda x: head(x, 3).sum())(1.0) == 3


def test_weak_types_and_bfloat16() -> None:
    scale, x = eyrie.jax.jit(lambda x, by: x * by), jnp.arange(4, dtype=jnp.bfloat16)
    assert scale(x, 2.0).dtype == jnp.bfloat16 and scale(x, np.float32(2)).dtype == jnp.float32
    assert scale(x, 2.0).tolist() == [0, 2, 4, 6]


def test_random_keys() -> None:
    def draw(key: Any) -> Any:
        key, own = jax.random.split(key)
        return key, jax.random.uniform(own, [5])

    (key, found), (next_key, expected) = (f(jax.random.key(1)) for f in (eyrie.jax.jit(draw), draw))
    assert key == next_key
    assert_same(found, expected)


def test_an_export_with_symbolic_shapes() -> None:
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("rows, 2"), jnp.bfloat16)
    module = eyrie.compile(jax.export.export(jax.jit(lambda x: x.max(axis=1)))(spec))
    for rows in 1, 3:
        x = jnp.arange(2 * rows, dtype=jnp.bfloat16).reshape(rows, 2)
        assert module(x).tolist() == list(range(1, 2 * rows, 2))


def test_results_are_weak_where_jax_has_them_so() -> None:
    def scale(x: Any, y: Any) -> Any:
        return x * 2, y * 2, 3

    found, expected = (jit(scale)(1.0, jnp.ones(2)) for jit in (eyrie.jax.jit, jax.jit))
    assert_same(found, expected)
    assert list(map(jax.typeof, found)) == list(map(jax.typeof, expected))
    assert (found[0] * jnp.ones(2, "float16")).dtype == jnp.float16


def test_a_closure_over_a_tracer() -> None:
    def total(w: Any) -> Any:
        return eyrie.jax.jit(lambda x: (x * w).sum())(np.ones(3, np.float32))

    assert jax.grad(total)(1.0) == 3 and jax.jit(total)(2.0) == 6
    assert jax.vmap(total)(jnp.arange(2.0)).tolist() == [0, 3]


@pytest.mark.parametrize("platforms", [["cpu"], ["cuda", "cpu"]], ids=str)
def test_an_export_takes_just_its_own_arguments(platforms: list[str]) -> None:
    x, y = np.float32([1, 2]), np.float32([3, 4])
    exported = jax.export.export(jax.jit(lambda x, y: y * 2), platforms=platforms)(x, y=y)
    assert eyrie.compile(exported)(x, y).tolist() == [6, 8]
