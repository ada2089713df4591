"""Where an oracle departs from the standard, or the standard gives no answer.

A ruling bars an oracle from the nodes that it covers, whatever eyrie gives for them. A node that
is left with no oracle is drawn again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto
from typing import Any

import numpy as np

from .elements import F64, I8, I32, U8, U32
from .graph import Value


class Oracle(Flag):
    RUNTIME = auto()
    REFERENCE = auto()
    BOTH = RUNTIME | REFERENCE


@dataclass
class Case:
    op: str
    opset: int
    inputs: list[Value]
    # Attributes, and the inputs that were given by name.
    settings: dict[str, Any]

    @property
    def x(self) -> Value:
        return self.inputs[0]

    def get(self, name: str, default: Any = None) -> Any:
        return self.settings.get(name, default)

    @property
    def has_nan(self) -> bool:
        return any(not x.finite and np.isnan(x.array).any() for x in self.inputs)

    @property
    def is_empty(self) -> bool:
        return any(x.array.size == 0 for x in self.inputs)

    @property
    def is_same(self) -> bool:
        return self.get("auto_pad") in ("SAME_UPPER", "SAME_LOWER")

    @property
    def spare_pixels(self) -> int:
        """The most that the last of ceil(size / stride) windows leaves over, along any axis."""
        ones = [1] * (self.x.rank - 2)
        kernel = self.get("kernel_shape") or self.inputs[1].shape[2:]
        axes = zip(self.x.shape[2:], kernel, self.get("strides", ones), self.get("dilations", ones))
        return int(max((size - 1) % stride - (k - 1) * d for size, k, stride, d in axes))

    @property
    def scaled_sizes(self) -> list[tuple[int, float]]:
        """For a Resize by scales, each old size with its new one before rounding."""
        scales = self.get("scales").array.tolist() if self.get("scales") else []
        sizes = [self.x.shape[axis] for axis in self.get("axes", range(self.x.rank))]
        return [(size, size * scale) for size, scale in zip(sizes, scales)]

    def __str__(self) -> str:
        inputs = ", ".join(f"{x.type}{x.shape}{'' if x.finite else '!'}" for x in self.inputs)
        shown = {
            name: x.array.ravel()[:8].tolist() if isinstance(x, Value) else x
            for name, x in self.settings.items()
            if isinstance(x, Value | int | float | str | list)
        }
        return f"{self.op}-{self.opset}({inputs}) {shown}"


@dataclass(frozen=True)
class Ruling:
    ops: str
    barred: Oracle
    covers: Callable[[Case], Any]
    reason: str


RULINGS = [
    Ruling(
        "ReduceMax ReduceMin ReduceLogSumExp ArgMax ArgMin",
        Oracle.RUNTIME,
        lambda c: c.has_nan,
        "The standard follows NumPy, which passes NaN on. ONNX Runtime's answer depends on where "
        "in the row the NaN is.",
    ),
    Ruling(
        "BatchNormalization",
        Oracle.REFERENCE,
        lambda c: c.opset < 14,
        "With one output the node is in test mode, and uses the given mean and variance. The "
        "reference blends in those of the batch.",
    ),
    Ruling(
        "ConvTranspose",
        Oracle.REFERENCE,
        lambda c: c.get("group") > 1,
        "Each output channel has its own bias and weights. With groups, the reference takes the "
        "first group's bias for all.",
    ),
    Ruling(
        "Softmax LogSoftmax Hardmax",
        Oracle.REFERENCE,
        lambda c: c.opset < 13 and (c.get("axis") + 1) % c.x.rank,
        "Before opset 13 a row is all the axes from `axis` on. The reference knows only the "
        "later rule.",
    ),
    Ruling(
        "Loop",
        Oracle.REFERENCE,
        lambda c: len(c.get("body").output) > 2,
        "A scanned output gains a leading axis. The reference joins the trips with `vstack`, "
        "which does so only for vectors.",
    ),
    Ruling(
        "MaxPool AveragePool LpPool",
        Oracle.RUNTIME,
        lambda c: c.is_same and max(c.get("dilations", [1])) > 1,
        "SAME padding gives ceil(size / stride) windows. ONNX Runtime pads for the undilated "
        "kernel, and gives fewer.",
    ),
    Ruling(
        "MaxPool",
        Oracle.REFERENCE,
        lambda c: c.get("auto_pad") == "SAME_LOWER",
        "SAME_LOWER gives ceil(size / stride) windows, with the odd pad first. The reference "
        "rounds the count down, and pads as for SAME_UPPER.",
    ),
    Ruling(
        "MaxPool",
        Oracle.REFERENCE,
        lambda c: max(c.get("strides", [1]) + c.get("dilations", [1])) == 1,
        "Pads list every start and then every end, and an index counts through the whole "
        "tensor. With unit strides, the reference takes a path that gets both wrong.",
    ),
    Ruling(
        "QLinearConv QLinearMatMul ConvInteger MatMulInteger",
        Oracle.RUNTIME,
        lambda c: {U8, I8} <= {x.type for x in c.inputs},
        "The products are summed in 32 bits. Without VNNI, ONNX Runtime adds pairs of u8 × i8 "
        "products in 16 bits, and saturates.",
    ),
    Ruling(
        "QLinearConv QLinearMatMul",
        Oracle.REFERENCE,
        lambda c: c.inputs[7].array % 2,
        "Quantising rounds, and then adds the zero point. The reference adds it first, so an "
        "odd one sends ties the other way.",
    ),
    Ruling(
        "ReduceSumSquare",
        Oracle.REFERENCE,
        lambda c: c.x.type in (I32, U32),
        "The result has the operand's type. The reference widens it.",
    ),
    Ruling(
        "Resize",
        Oracle.REFERENCE,
        lambda c: c.opset < 11,
        "The reference has no Resize of opset 10, whose second input is the scales.",
    ),
    Ruling(
        "Erf",
        Oracle.REFERENCE,
        lambda c: c.x.type == F64,
        "The reference rounds through f32.",
    ),
    Ruling(
        "Conv ConvInteger QLinearConv MaxPool AveragePool LpPool",
        Oracle.RUNTIME,
        lambda c: c.is_same and c.spare_pixels > 1,
        "Padding is never negative: ONNX's shape inference and the reference's Conv stop at 0. "
        "Where strides leave pixels over, ONNX Runtime crops both ends.",
    ),
    Ruling(
        "Resize",
        Oracle.RUNTIME,
        lambda c: c.get("coordinate_transformation_mode") == "tf_crop_and_resize",
        "The region applies to every axis. ONNX Runtime ignores it where the size stays the same.",
    ),
    Ruling(
        "Unsqueeze",
        Oracle.REFERENCE,
        lambda c: c.opset < 13 and len(c.get("axes")) > 1,
        "Axes are places in the result, in any order. The reference inserts them one by one.",
    ),
    Ruling(
        "AveragePool LpPool",
        Oracle.REFERENCE,
        lambda c: c.get("ceil_mode"),
        "With ceil_mode the last window may overhang the end. The reference shares the overhang "
        "between both ends, which moves every window.",
    ),
    Ruling(
        "LogSoftmax",
        Oracle.REFERENCE,
        lambda c: (c.x.array == np.inf).any(),
        "The definition takes infinity from infinity, and the NaN spreads through the row's "
        "sum. The reference gives -inf for the rest of the row.",
    ),
    Ruling(
        "Clip",
        Oracle.RUNTIME,
        lambda c: not c.x.finite,
        "The function that defines Clip leaves an omitted bound out. ONNX Runtime puts the "
        "largest finite number in its place, and so clips infinity.",
    ),
    Ruling(
        "Pow",
        Oracle.REFERENCE,
        lambda c: (c.x.array == -np.inf).any(),
        "IEEE 754 has pow(-inf, 0.5) = inf. NumPy takes a square root instead, which is NaN.",
    ),
    Ruling(
        "Resize",
        Oracle.RUNTIME,
        lambda c: any(old < new < old + 1 for old, new in c.scaled_sizes),
        "Coordinates are divided by the given scale. Where that is too near 1 to change the "
        "size, ONNX Runtime copies the input.",
    ),
    Ruling(
        "MaxPool AveragePool LpPool",
        Oracle.REFERENCE,
        lambda c: c.is_same and c.spare_pixels > 0,
        "Padding is never negative, but the reference's pools let it be.",
    ),
    Ruling(
        "Einsum",
        Oracle.RUNTIME,
        lambda c: c.is_empty,
        "Empty operands are valid. ONNX Runtime divides by zero on some, which ends the process.",
    ),
    Ruling(
        "ConvTranspose",
        Oracle.REFERENCE,
        lambda c: c.get("output_shape"),
        "An output_shape sets the pads, with the odd one at the start. Without auto_pad, the "
        "reference cuts only the end.",
    ),
    Ruling(
        "AveragePool",
        Oracle.RUNTIME,
        lambda c: c.get("ceil_mode") and c.get("count_include_pad"),
        "With count_include_pad the divisor is the whole window, as in ONNX's own tests. ONNX "
        "Runtime leaves out what overhangs the padding.",
    ),
    Ruling(
        "LogSoftmax",
        Oracle.RUNTIME,
        lambda c: c.x.type == F64 and (c.has_nan or (c.x.array == np.inf).any()),
        "For f64, ONNX Runtime also gives -inf in a row that holds infinity, and numbers in one "
        "that holds NaN.",
    ),
    Ruling(
        "ConvInteger",
        Oracle.REFERENCE,
        lambda c: c.x.rank != 4 and len(c.inputs) > 3 and c.inputs[3].rank,
        "The reference broadcasts a zero point for each channel as if there were two spatial axes.",
    ),
    Ruling(
        "QLinearConv",
        Oracle.REFERENCE,
        lambda c: c.x.rank != 4 and c.inputs[4].rank,
        "A scale for each channel leaves the shape alone. The reference broadcasts it as if "
        "there were two spatial axes.",
    ),
    Ruling(
        "Resize",
        Oracle.REFERENCE,
        lambda c: (
            c.get("mode") == "cubic"
            and c.get("coordinate_transformation_mode") == "half_pixel_symmetric"
            and any(new % 1 for _, new in c.scaled_sizes)
        ),
        "A point that falls on a pixel takes that pixel. Where rounding leaves the point a hair "
        "off, the reference takes the one before.",
    ),
    Ruling(
        "If",
        Oracle.RUNTIME,
        lambda c: any(n.op_type == "Clip" for body in c.settings.values() for n in body.node),
        "It clips infinity inside a branch too.",
    ),
]


def distrusted(case: Case) -> Oracle:
    barred = Oracle(0)
    for ruling in _BY_OPERATOR.get(case.op, ()):
        if ruling.covers(case):
            barred |= ruling.barred
    return barred


_BY_OPERATOR: dict[str, list[Ruling]] = {}
for _ruling in RULINGS:
    for _op in _ruling.ops.split():
        _BY_OPERATOR.setdefault(_op, []).append(_ruling)
