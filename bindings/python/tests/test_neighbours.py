"""One process with eyrie, PyTorch, JAX and ONNX Runtime, each with its own threads."""

import importlib.util
import itertools
import os

import pytest
from models import run_alone

USES = {
    "eyrie": "import eyrie; assert eyrie.compile(models.SQUARE)(x).sum() == 64**3",
    "torch": "import torch; assert (torch.tensor(x) @ torch.tensor(x)).sum() == 64**3",
    "jax": "import jax; assert jax.jit(lambda x: x @ x)(x).sum() == 64**3",
    "onnxruntime": "import onnxruntime; "
    "session = onnxruntime.InferenceSession(models.SQUARE.SerializeToString()); "
    "assert session.run(None, {'x': x})[0].sum() == 64**3",
}
TOGETHER = """
y = torch.compile(lambda x: x + 1, backend="eyrie")(torch.tensor(x))
assert eyrie.jax.jit(lambda x: x * 2)(y.numpy()).sum() == 4 * 64**2
"""

# Between them, the first two have each library both before and after every other.
ORDERS = [tuple(USES), tuple(reversed(USES))]
if os.environ.get("EYRIE_EVERY_ORDER"):
    ORDERS = list(itertools.permutations(USES))


@pytest.mark.skipif(not all(map(importlib.util.find_spec, USES)), reason="it needs all four")
@pytest.mark.parametrize("order", ORDERS, ids=" ".join)
def test_any_order(order: tuple[str, ...]) -> None:
    uses = [USES[name] for name in order]
    start = "import numpy, models; x = numpy.ones((64, 64), 'float32')"
    run_alone("\n".join([start, *uses, TOGETHER, *uses]))
