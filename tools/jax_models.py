"""Small JAX programs of the kinds that people export, for jax_programs.py."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from numpy.typing import NDArray

Arrays = list[NDArray[Any]]
RANDOM = np.random.default_rng(0)


@dataclass
class Program:
    function: Callable[..., Any]
    # The inputs of each case. The first is the one that is timed.
    cases: list[Arrays]
    # The symbolic shape of each input, if any has one.
    shapes: list[str] = field(default_factory=list)
    # How many of the outputs are the next call's first inputs. The last output is then a loss.
    carried: int = 0


def normal(*shape: int, scale: float = 1.0) -> NDArray[np.float32]:
    return (RANDOM.standard_normal(shape) * scale).astype(np.float32)


def weights(*shape: int) -> NDArray[np.float32]:
    return normal(*shape, scale=float(np.prod(shape[:-1])) ** -0.5)


def layer_norm(x: Any, gain: Any, bias: Any) -> Any:
    centred = x - x.mean(-1, keepdims=True)
    return centred * lax.rsqrt((centred**2).mean(-1, keepdims=True) + 1e-5) * gain + bias


def transformer() -> Program:
    """A causal language model of four layers, for any batch and any length up to 512."""
    width, heads, vocabulary = 256, 4, 1000
    table, places = normal(vocabulary, width), normal(512, width)
    layers = [
        {
            "norms": 1 + normal(4, width, scale=0.1),
            "qkv": weights(width, 3 * width),
            "out": weights(width, width),
            "up": weights(width, 4 * width),
            "bias": normal(4 * width),
            "down": weights(4 * width, width),
        }
        for _ in range(4)
    ]
    unembed = weights(width, vocabulary)

    def attend(x: Any, layer: dict[str, Any]) -> Any:
        batch, length, _ = x.shape
        parts = jnp.split(x @ layer["qkv"], 3, axis=-1)
        q, k, v = (part.reshape(batch, length, heads, width // heads) for part in parts)
        scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) * (width // heads) ** -0.5
        scores = jnp.where(jnp.tril(jnp.ones((length, length), bool)), scores, -1e30)
        mixed = jnp.einsum("bhqk,bkhd->bqhd", jax.nn.softmax(scores), v)
        return mixed.reshape(x.shape) @ layer["out"]

    def model(tokens: Any) -> Any:
        x = jnp.asarray(table)[tokens] + jnp.asarray(places)[jnp.arange(tokens.shape[1])]
        for layer in layers:
            x += attend(layer_norm(x, *layer["norms"][:2]), layer)
            hidden = layer_norm(x, *layer["norms"][2:]) @ layer["up"] + layer["bias"]
            x += jax.nn.gelu(hidden) @ layer["down"]
        return x @ unembed

    sizes = [(2, 128), (1, 1), (3, 37)]
    cases: list[Arrays] = [[RANDOM.integers(vocabulary, size=n, dtype=np.int32)] for n in sizes]
    return Program(model, cases, ["batch, length"])


def convolve(x: Any, kernel: Any, stride: int = 1, groups: int = 1) -> Any:
    layout = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(
        x, kernel, (stride, stride), "SAME", dimension_numbers=layout, feature_group_count=groups
    )


def max_pool(x: Any) -> Any:
    return lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")


def cnn() -> Program:
    """A residual network with pooling and depthwise convolutions, for any batch."""
    stem, head = weights(7, 7, 3, 32), weights(128, 10)
    blocks = [
        (weights(3, 3, n, n), normal(n), weights(3, 3, 1, n), weights(1, 1, n, 2 * n))
        for n in (32, 64)
    ]

    def model(images: Any) -> Any:
        x = max_pool(jax.nn.relu(convolve(images, stem, 2)))
        for full, bias, depthwise, pointwise in blocks:
            x = jax.nn.relu(x + convolve(x, full) + bias)
            x = jax.nn.relu(convolve(convolve(x, depthwise, 2, x.shape[-1]), pointwise))
        return jax.nn.softmax(x.mean((1, 2)) @ head)

    return Program(model, [[normal(n, 224, 224, 3)] for n in (4, 1)], ["batch, _, _, _"])


def rnn() -> Program:
    """An LSTM, written with `scan`, for any number of steps."""
    width, batch = 256, 8
    forward, recurrent, bias = weights(64, 4 * width), weights(width, 4 * width), normal(4 * width)

    def step(state: Any, x: Any) -> Any:
        hidden, cell = state
        enter, forget, new, leave = jnp.split(x @ forward + hidden @ recurrent + bias, 4, axis=-1)
        cell = jax.nn.sigmoid(forget) * cell + jax.nn.sigmoid(enter) * jnp.tanh(new)
        hidden = jax.nn.sigmoid(leave) * jnp.tanh(cell)
        return (hidden, cell), hidden

    def model(xs: Any) -> Any:
        (_, cell), outputs = lax.scan(step, (jnp.zeros((batch, width)),) * 2, xs)
        return outputs, cell

    return Program(model, [[normal(n, batch, 64)] for n in (200, 1)], ["steps, _, _"])


def sampling() -> Program:
    """Draws from several distributions, and a nucleus sample of the 40 likeliest tokens."""

    def model(seed: Any, logits: Any) -> Any:
        keys = jax.random.split(jax.random.wrap_key_data(seed), 6)
        best, tokens = lax.top_k(logits, 40)
        shares = jax.nn.softmax(best)
        nucleus = jnp.where(jnp.cumsum(shares, -1) - shares < 0.9, best, -jnp.inf)
        choice = jax.random.categorical(keys[0], nucleus)
        return (
            jnp.take_along_axis(tokens, choice[:, None], -1),
            jax.random.categorical(keys[1], logits),
            jax.random.normal(keys[2], (256, 256)),
            jax.random.bernoulli(keys[3], 0.3, (1000,)),
            jax.random.randint(keys[4], (1000,), -5, 1000),
            jax.random.permutation(keys[5], 100),
        )

    seeds = [np.array(seed, np.uint32) for seed in ([0, 42], [7, 4_000_000_000])]
    return Program(model, [[seed, normal(8, 32000, scale=3)] for seed in seeds])


def training() -> Program:
    """One step of Adam on a classifier with a convolution, pooling and two dense layers."""
    start = [weights(3, 3, 1, 16), weights(3, 3, 16, 32), weights(7 * 7 * 32, 128), normal(128)]
    start += [1 + normal(128, scale=0.1), normal(128, scale=0.1), weights(128, 10)]
    count = len(start)

    def loss(parameters: Any, images: Any, labels: Any) -> Any:
        first, second, dense, bias, gain, shift, head = parameters
        x = max_pool(jnp.tanh(convolve(images, first)))
        x = jax.nn.gelu(convolve(x, second, 2)).reshape(len(images), -1)
        logits = jax.nn.gelu(layer_norm(x @ dense + bias, gain, shift)) @ head
        return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], -1).mean()

    def step(*inputs: Any) -> Any:
        parameters, means, squares = (inputs[n * count : (n + 1) * count] for n in range(3))
        time, images, labels = inputs[3 * count] + 1, *inputs[-2:]
        value, gradients = jax.value_and_grad(loss)(parameters, images, labels)
        means = tuple(0.9 * m + 0.1 * g for m, g in zip(means, gradients, strict=True))
        squares = tuple(0.999 * s + 0.001 * g * g for s, g in zip(squares, gradients, strict=True))
        moved = (
            p - 1e-3 * (m / (1 - 0.9**time)) / (jnp.sqrt(s / (1 - 0.999**time)) + 1e-6)
            for p, m, s in zip(parameters, means, squares, strict=True)
        )
        return *moved, *means, *squares, time, value

    state: Arrays = [*start, *map(np.zeros_like, start * 2), np.zeros((), np.float32)]
    batch: Arrays = [normal(64, 28, 28, 1), RANDOM.integers(10, size=64, dtype=np.int32)]
    return Program(step, [state + batch], carried=len(state))


def build(name: str) -> Program:
    """The program, with weights and inputs that do not depend on which were built before."""
    RANDOM.bit_generator.state = np.random.default_rng(0).bit_generator.state
    return PROGRAMS[name]()


PROGRAMS = {make.__name__: make for make in [transformer, cnn, rnn, sampling, training]}
