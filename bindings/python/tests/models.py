"""Small models for the tests, and a way to run a program in a process of its own."""

import subprocess
import sys
import textwrap
from pathlib import Path

import onnx.parser

DIGITS = Path(__file__).parents[3] / "examples" / "digits"


def model(text: str) -> onnx.ModelProto:
    header = '<ir_version: 10, opset_import: ["" : 21, "mine" : 1]>'
    return onnx.parser.parse_model(f"{header} {text}")


SUBTRACT = model("g (float[r, c] x, float[r, c] y) => (float[r, c] z) { z = Sub(x, y) }")
TWO = model("g (float[n] x) => (float[n] neg, float[n] same) { neg = Neg(x) same = Identity(x) }")
SQUARE = model("g (float[n, n] x) => (float[n, n] y) { y = MatMul(x, x) }")
CUSTOM = model("g (float[n] x) => (float[n] y) { y = mine.Step <by = 2.0> (x) }")

COUNTER = """
util.global private mutable @total = dense<0> : tensor<i32>
func.func @add(%x: tensor<i32>) -> tensor<i32> {
  %old = util.global.load @total : tensor<i32>
  %new = stablehlo.add %old, %x : tensor<i32>
  util.global.store %new, @total : tensor<i32>
  return %new : tensor<i32>
}
func.func @get() -> tensor<i32> {
  %total = util.global.load @total : tensor<i32>
  return %total : tensor<i32>
}
"""

# Makes as many trips as it is told, and gives their number.
SPIN = model("""
g (int64 trips) => (double count) {
  zero = Constant <value = double {0}> ()
  count = Loop(trips, "", zero) <body = b (int64 i, bool c, double x) => (bool d, double y) {
    one = Constant <value = double {1}> ()
    d = Identity(c)
    y = Add(x, one)
  }>
}""")


def copier(element: str) -> str:
    """MLIR that reverses a vector."""
    vector = f"tensor<?x{element}>"
    body = f"%y = stablehlo.reverse %x, dims = [0] : {vector}\n return %y : {vector}"
    return f"func.func @main(%x: {vector}) -> {vector} {{\n{body}\n}}"


def run_alone(program: str) -> str:
    """What it prints. It can import this file."""
    command = [sys.executable, "-c", textwrap.dedent(program)]
    done = subprocess.run(
        command, cwd=Path(__file__).parent, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
