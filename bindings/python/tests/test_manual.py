"""The examples in docs/python.md."""

import re

import pytest
from models import DIGITS

ROOT = DIGITS.parents[1]


def test_the_examples_run(monkeypatch: pytest.MonkeyPatch) -> None:
    pytest.importorskip("torch")
    pytest.importorskip("jax")
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    # The others name a model of the reader's.
    whole = [block for block in blocks if not re.search(r'"\w+\.onnx"', block)]
    assert len(whole) >= 4
    exec("\n".join(whole), {"__name__": "manual"})
