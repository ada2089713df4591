#!/usr/bin/env python3
"""Time single operators beside this machine's roofline, with fixed and with symbolic sizes.

    roofline.py [--threads 2] [--rounds 3] [REGEX]

A time is that of the fastest call. The last column is what symbolic sizes add to it.
Needs numpy and onnx. The eyrie binary is $EYRIE, or else the one on PATH.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

Shape = tuple[int, ...]


@dataclass
class Case:
    name: str
    operator: str
    inputs: list[Shape]
    weights: list[Shape]
    # What the definition takes: arithmetic, and elements written.
    flops: float
    written: int
    attributes: dict[str, Any] = field(default_factory=dict)

    def moved(self) -> int:
        return 4 * (sum(map(prod, self.inputs + self.weights)) + self.written)

    def model(self, symbolic: bool) -> onnx.ModelProto:
        """Sizes that no weight fixes are symbols, if asked."""
        fixed = {size for shape in self.weights for size in shape}

        def port(name: str, shape: Shape | None) -> onnx.ValueInfoProto:
            sizes = shape and [f"n{n}" if symbolic and n not in fixed else n for n in shape]
            return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, sizes)

        rng = np.random.default_rng(0)
        inputs = [port(f"x{n}", shape) for n, shape in enumerate(self.inputs)]
        weights = [
            numpy_helper.from_array(rng.standard_normal(shape, np.float32), f"w{n}")
            for n, shape in enumerate(self.weights)
        ]
        names = [x.name for x in inputs] + [w.name for w in weights]
        node = helper.make_node(self.operator, names, ["y"], **self.attributes)
        graph = helper.make_graph([node], self.name, inputs, [port("y", None)], weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)])


def matmul(m: int, n: int, k: int, form: str) -> Case:
    """`form` has a letter for each operand: as it is, `t`ransposed, or a `c`onstant."""
    a, b = (k, m) if form[0] == "t" else (m, k), (n, k) if form[1] == "t" else (k, n)
    inputs: list[Shape]
    weights: list[Shape]
    inputs, weights = ([a], [b]) if form[1] == "c" else ([a, b], [])
    flags = {"transA": int(form[0] == "t"), "transB": int(form[1] == "t")}
    return Case(f"matmul {m}x{n}x{k} {form}", "Gemm", inputs, weights, 2 * m * n * k, m * n, flags)


def conv(side: int, channels: int, window: int, groups: int = 1) -> Case:
    image, weights = (1, channels, side, side), (channels, channels // groups, window, window)
    flags = {"pads": [window // 2] * 4, "group": groups}
    name = f"{'depthwise' if groups > 1 else 'conv'} {side}x{side}x{channels} {window}x{window}"
    return Case(name, "Conv", [image], [weights], 2 * side**2 * prod(weights), prod(image), flags)


def attention(heads: int, length: int) -> Case:
    shape = (1, heads, length, 64)
    flops = 4 * length * prod(shape)
    return Case(f"attention {heads}x{length}x64", "Attention", [shape] * 3, [], flops, prod(shape))


CASES = [
    *(matmul(2000, 2048, 2048, form) for form in ["nc", "tc", "nn", "nt", "tn", "tt"]),
    matmul(4000, 4096, 4096, "nc"),
    matmul(1000, 1024, 16384, "nc"),
    matmul(128, 3072, 768, "nc"),
    matmul(128, 768, 3072, "nc"),
    matmul(1, 8192, 8192, "nc"),
    conv(56, 128, 3),
    attention(8, 2048),
    Case("softmax 8192x1024", "Softmax", [(8192, 1024)], [], 0, 8192 * 1024),
    Case("transpose 4000x4096", "Transpose", [(4000, 4096)], [], 0, 4000 * 4096),
    Case("sum 4000x4096", "ReduceSum", [(4000, 4096)], [], 0, 1),
]


def eyrie(*arguments: object) -> Any:
    command = [os.environ.get("EYRIE", "eyrie"), *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("match", nargs="?", default="")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    print(f"{'':28}{'ms':>9}{'GFLOP/s':>9}{'GB/s':>7}{'roofline':>10}{'symbolic':>10}")
    for case in (case for case in CASES if re.search(args.match, case.name)):
        with tempfile.TemporaryDirectory() as scratch:
            calls = []
            for symbolic in (False, True):
                path = Path(scratch) / f"{symbolic}.onnx"
                onnx.save(case.model(symbolic), path)
                inputs = [f"--input={'x'.join(map(str, shape))}xf32=0.5" for shape in case.inputs]
                calls.append([path, *inputs, f"--threads={args.threads}"])
            peaks = eyrie("profile", *calls[0], "--seconds=0.01")
            rounds = [
                [eyrie("bench", *call, "--seconds=0.4")["min_ms"] for call in calls]
                for _ in range(args.rounds)
            ]
        fixed, free = np.min(rounds, axis=0)
        flops, moved = case.flops / fixed / 1e6, case.moved() / fixed / 1e6
        share = max(flops / peaks["peak_gflops"], moved / peaks["peak_gbps"])
        figures = f"{fixed:9.2f}{flops:9.0f}{moved:7.1f}{share:10.0%}{free / fixed - 1:+10.0%}"
        print(f"{case.name:28}{figures}", flush=True)


if __name__ == "__main__":
    main()
