#!/usr/bin/env python3
"""Run the same command lines through IREE's tools and eyrie's shims, and compare what they print.

    shims.py [--iree DIR]

DIR holds IREE's tools, from the wheels iree-base-compiler and iree-base-runtime; by default it is
this Python's own folder. The binary is $EYRIE, or else the one on PATH. Standard output must be
the same but for timings, and both must succeed or both fail. Any difference makes this exit 1.
"""

import argparse
import difflib
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

MODEL = """
func.func @main(%a: tensor<2x3xf32>, %b: tensor<?xi32>)
    -> (tensor<2x3xf32>, tensor<?xi32>, tensor<2x3xi1>) {
  %square = arith.mulf %a, %a : tensor<2x3xf32>
  %twice = arith.addi %b, %b : tensor<?xi32>
  %grew = arith.cmpf ogt, %square, %a : tensor<2x3xf32>
  return %square, %twice, %grew : tensor<2x3xf32>, tensor<?xi32>, tensor<2x3xi1>
}
func.func @product(%a: tensor<2x3xf32>, %b: tensor<3x2xf32>) -> tensor<2x2xf32> {
  %start = arith.constant dense<0.5> : tensor<2x2xf32>
  %0 = linalg.matmul ins(%a, %b : tensor<2x3xf32>, tensor<3x2xf32>)
      outs(%start : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}
func.func @scalars(%a: i32, %b: f32, %c: tensor<f32>) -> (i32, f32, tensor<f32>) {
  %0 = arith.muli %a, %a : i32
  return %0, %b, %c : i32, f32, tensor<f32>
}
func.func @bytes(%a: tensor<?x?x?xi8>) -> tensor<?x?x?xi8> {
  return %a : tensor<?x?x?xi8>
}
func.func @complex(%a: tensor<2xf32>) -> tensor<2xcomplex<f32>> {
  %empty = tensor.empty() : tensor<2xcomplex<f32>>
  %0 = linalg.map { complex.create } ins(%a, %a : tensor<2xf32>, tensor<2xf32>)
      outs(%empty : tensor<2xcomplex<f32>>)
  return %0 : tensor<2xcomplex<f32>>
}
func.func @halves() -> tensor<2xf16> {
  %0 = arith.constant dense<[1.1, -65504.0]> : tensor<2xf16>
  return %0 : tensor<2xf16>
}
"""
FLAGS = """# A comment, and then a blank line.

--module=m.vmfb
--function=product
--input="2x3xf32=1 2 3 4 5 6"
--input=3x2xf32=[1,0][0,1][1,1]
"""

RUN = "iree-run-module --module=m.vmfb"
BENCHMARK = "iree-benchmark-module --benchmark_min_time=3x"
MAIN = "--function=main --input='2x3xf32=1 -2 1e10 1e-5 inf 0.123456789' --input=3xi32=-4"
IGNORED = "--expected_output='(ignored)'"
PRODUCT = "iree-run-module --flagfile=flags"

LINES = [
    "iree-compile m.mlir --iree-hal-target-backends=llvm-cpu --iree-llvmcpu-target-cpu=host"
    " --iree-opt-level=O2 -o m.vmfb",
    "iree-compile - --iree-hal-target-device=local --iree-llvmcpu-target-cpu=host"
    " --iree-hal-local-target-device-backends=llvm-cpu --iree-input-type=auto"
    " <m.mlir | iree-run-module --module=- --function=halves",
    "iree-compile absent.mlir --iree-hal-target-backends=vmvx",
    f"{RUN} {MAIN}",
    f"{RUN} {MAIN} --device=local-sync --output_max_element_count=4",
    f"{RUN} {MAIN} --task_topology_group_count=2 --output=- --output= --output=-",
    f"{RUN} {MAIN} --output=@y.npy --output=+y.npy --output=",
    f"{RUN} --function=main --input=@y.npy --input=+y.npy",
    f"{RUN} {MAIN} --output=@y.bin --output= --output= && od -An -tx1 y.bin",
    f"{RUN} --function=main --input=2x3xf32=@y.bin --input=1xi32",
    f"{RUN} {MAIN} {IGNORED} --expected_output=3xi32=-8 {IGNORED}",
    f"{RUN} {MAIN} --expected_output=2x3xf32=1 --expected_output=2xi32=-8 {IGNORED}",
    f"{RUN} --function=scalars --input=7 --input=2.5 --input=f32=1e6",
    f"{RUN} --function=bytes --input=2x2x3xi8=-100 --output_max_element_count=4",
    f"{RUN} --function=bytes --input=2x0x3xi8=",
    f"{RUN} --function=bytes --input=1x2x600xi8=1",
    f"{RUN} --function=complex --input=2xf32=1,-2",
    f"{RUN} --function=absent",
    f"{RUN} --function=halves --no_such_flag",
    PRODUCT,
    f"{PRODUCT} --expected_output='2x2xf32=4.5 5.5 10.5 11.501'",
    f"{PRODUCT} --expected_output='2x2xf32=4.5 5.5 10.5 11.501' --expected_f32_threshold=0.01",
    f"{BENCHMARK} --flagfile=flags",
    f"{BENCHMARK} --module=m.vmfb --benchmark_repetitions=2 --time_unit=us",
    f"{BENCHMARK} --flagfile=flags --benchmark_repetitions=3 --benchmark_format=json",
    f"{BENCHMARK} --flagfile=flags --benchmark_format=csv",
]
TIMINGS = {"real_time", "cpu_time", "items_per_second"}


def without_timings(report: str) -> str:
    """A benchmark's report, less what differs from run to run."""
    if report.startswith("{"):
        rows = json.loads(report)["benchmarks"]
        rows = [{key: key in TIMINGS or value for key, value in row.items()} for row in rows]
        return json.dumps(rows, indent=1, sort_keys=True)
    time = r"[ \d.]{10}(?= (ms|us|%) )"
    return re.sub(rf"{time}|(?<=second=)\S+|(?<=,)[\d.e+-]+(?=,[\d.e+-]+,ms|,ms|,,,)", "#", report)


def outcome(line: str, tools: Path, folder: Path) -> list[str]:
    """What a command line prints, and then whether it succeeds."""
    environment = os.environ | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    shell = ["bash", "-o", "pipefail", "-c", line]
    done = subprocess.run(shell, cwd=folder, env=environment, capture_output=True, text=True)
    printed = without_timings(done.stdout) if line.startswith(BENCHMARK) else done.stdout
    return [*printed.splitlines(), "(fails)" if done.returncode else "(succeeds)"]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--iree", type=Path, default=Path(sys.executable).parent)
    iree = parser.parse_args().iree.absolute()
    if not (iree / "iree-compile").exists():
        sys.exit(f"IREE's tools are not in {iree}")
    with tempfile.TemporaryDirectory() as scratch:
        shims, ours, theirs = (Path(scratch, name) for name in ["bin", "eyrie", "iree"])
        eyrie = os.environ.get("EYRIE", "eyrie")
        subprocess.run([eyrie, "shims", shims], check=True, stdout=subprocess.DEVNULL)
        for folder in ours, theirs:
            folder.mkdir()
            (folder / "m.mlir").write_text(MODEL)
            (folder / "flags").write_text(FLAGS)
        differing = 0
        for line in LINES:
            expected, found = outcome(line, iree, theirs), outcome(line, shims, ours)
            if found != expected:
                differing += 1
                print(line, *difflib.unified_diff(expected, found, "iree", "eyrie"), sep="\n")
    print(f"{len(LINES) - differing} of {len(LINES)} command lines print the same")
    sys.exit(1 if differing else 0)


if __name__ == "__main__":
    main()
