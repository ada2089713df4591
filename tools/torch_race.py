#!/usr/bin/env python3
"""Race torch.compile's eyrie backend against eager mode and Inductor, and check its outputs.

    torch_race.py [--engines eager,inductor,frozen,eyrie] [--threads 2] [--rounds 3] [--dynamic]
                  [bert] [resnet50]

"frozen" is Inductor with its option to treat weights as constants. Each engine has a process of its
own, and they take turns. A latency is the median over rounds of the median. The time to the first
result is from torch.compile to the end of the first call: with empty caches, and then with those
that the first process left. Exits 1 if eyrie is wrong, or leaves anything to PyTorch.

Needs eyrie-ml, torch, transformers and timm; and for Inductor, a C++ compiler.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from typing import Any

SECONDS = 2.0
# The largest relative L2 error of any output.
TOLERANCE = 1e-4


def load(name: str) -> tuple[Any, list[Any]]:
    import torch

    torch.manual_seed(0)
    if name == "resnet50":
        import timm

        return timm.create_model("resnet50.a1_in1k", pretrained=True), [torch.randn(1, 3, 224, 224)]
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.AutoModel.from_pretrained("google-bert/bert-base-uncased")
    return model, [torch.randint(1000, 30000, (1, 128)), (torch.arange(128) < 120).long()[None]]


def measure(name: str, engine: str, threads: int, dynamic: bool) -> dict[str, float]:
    import torch

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    warnings.filterwarnings("error", "eyrie")
    model, inputs = load(name)
    model.eval()
    start, call = time.perf_counter(), model
    if engine != "eager":
        call = torch.compile(model, backend=engine.replace("frozen", "inductor"), dynamic=dynamic)
    found, first = call(*inputs), time.perf_counter() - start
    times, start = list[float](), time.perf_counter()
    while len(times) < 5 or time.perf_counter() - start < SECONDS:
        before = time.perf_counter()
        call(*inputs)
        times.append(time.perf_counter() - before)
    leaves = torch.utils._pytree.tree_leaves
    pairs = zip(leaves(found), leaves(model(*inputs)), strict=True)
    errors = [float(((a - b).norm() / b.norm()).nan_to_num(math.inf)) for a, b in pairs]
    return {"ms": 1000 * statistics.median(times), "first": first, "error": max(errors)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["bert", "resnet50"])
    parser.add_argument("--engines", default="eager,inductor,frozen,eyrie")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--dynamic", action="store_true", help="compile for every shape")
    parser.add_argument("--alone", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.alone:
        name, engine = arguments.alone.split(",")
        print(json.dumps(measure(name, engine, arguments.threads, arguments.dynamic)))
        return 0

    is_right = True
    print(f"{'':20}{'ms':>8}{'/ eyrie':>9}{'first, s':>10}{'cached, s':>11}{'error':>9}")
    for name in arguments.models:
        runs: dict[str, list[Any]] = {engine: [] for engine in arguments.engines.split(",")}
        with tempfile.TemporaryDirectory() as caches:
            for engine in [*runs] * arguments.rounds:
                cache = os.path.join(caches, engine)
                os.makedirs(cache, exist_ok=True)
                # Inductor keeps its precompiled headers in the temporary folder.
                settings = {
                    "EYRIE_CACHE_DIR": cache,
                    "TORCHINDUCTOR_CACHE_DIR": cache,
                    "TMPDIR": cache,
                }
                settings["TORCHINDUCTOR_FREEZING"] = str(int(engine == "frozen"))
                command = [sys.executable, *sys.argv, f"--alone={name},{engine}"]
                printed = subprocess.check_output(command, env=os.environ | settings)
                runs[engine].append(json.loads(printed.splitlines()[-1]))
        latency = {engine: statistics.median(r["ms"] for r in own) for engine, own in runs.items()}
        for engine, (cold, *warm) in runs.items():
            ratio = latency[engine] / latency.get("eyrie", math.nan)
            cached = statistics.median([run["first"] for run in warm] or [math.nan])
            error = max(run["error"] for run in runs[engine])
            print(
                f"{name:10}{engine:10}{latency[engine]:8.1f}{ratio:9.2f}"
                f"{cold['first']:10.1f}{cached:11.1f}{error:9.0e}",
                flush=True,
            )
            is_right &= engine != "eyrie" or error <= TOLERANCE
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
