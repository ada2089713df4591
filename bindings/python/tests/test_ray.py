"""Batch inference on a local Ray cluster."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest
from models import DIGITS


@pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="it needs Ray")
def test_one_compile_and_one_load_for_each_actor(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("EYRIE_CACHE_DIR", str(tmp_path))
    command = [sys.executable, DIGITS.parent / "ray_batch.py", "--rows=9000", "--actors=2"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=600)
    # There are more than 16 batches. One actor may finish them before the other has started.
    report, _, loads = done.stdout.splitlines()[-1].partition("; loads: ")
    assert report == "9000 of 9000 right" and loads in ("1", "2")
    assert len(list(tmp_path.glob("*.eyr"))) == 1
