#!/usr/bin/env python3
"""Train a small net, written in JAX, to read handwritten digits. eyrie runs every step.

Needs: jax scikit-learn.
"""

from typing import Any

import eyrie.jax
import jax
import numpy as np
from sklearn.datasets import load_digits

WIDTHS = [64, 128, 10]
BATCH, EPOCHS, RATE = 50, 30, 0.3
TRAINING = 1500

# A matrix of weights and a vector of biases for each layer.
Layers = list[tuple[Any, Any]]


def logits(layers: Layers, x: Any) -> Any:
    for weights, biases in layers[:-1]:
        x = jax.nn.relu(x @ weights + biases)
    weights, biases = layers[-1]
    return x @ weights + biases


def loss(layers: Layers, x: Any, y: Any) -> Any:
    return -(jax.nn.log_softmax(logits(layers, x)) * jax.nn.one_hot(y, 10)).sum(axis=1).mean()


@eyrie.jax.jit
def step(layers: Layers, x: Any, y: Any) -> tuple[Layers, Any]:
    value, gradients = jax.value_and_grad(loss)(layers, x, y)
    return jax.tree.map(lambda old, gradient: old - RATE * gradient, layers, gradients), value


@eyrie.jax.jit
def accuracy(layers: Layers, x: Any, y: Any) -> Any:
    return (logits(layers, x).argmax(axis=1) == y).mean()


def main() -> None:
    images, digits = load_digits(return_X_y=True)
    images, random = images / 16, np.random.default_rng(0)
    sizes = zip(WIDTHS, WIDTHS[1:])
    layers = [(random.normal(0, m**-0.5, (m, n)), np.zeros(n)) for m, n in sizes]
    for epoch in range(1, EPOCHS + 1):
        for batch in random.permutation(TRAINING).reshape(-1, BATCH):
            layers, value = step(layers, images[batch], digits[batch])
        if epoch % 10 == 0:
            print(f"epoch {epoch}: loss {value:.3f}")
    print(
        f"{accuracy(layers, images[TRAINING:], digits[TRAINING:]):.1%} of unseen digits are right"
    )


if __name__ == "__main__":
    main()
