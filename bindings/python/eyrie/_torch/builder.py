"""Builds an ONNX graph in PyTorch's terms: its dtypes, and sizes that are SymPy's expressions."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import onnx
import torch
from onnx import TensorProto, helper

OPSET = 23
# Each quotient or remainder within a size multiplies the length of eyrie's own expression for it.
MOST_NESTING = 2
TYPES = {
    torch.bool: TensorProto.BOOL,
    torch.uint8: TensorProto.UINT8,
    torch.int8: TensorProto.INT8,
    torch.int16: TensorProto.INT16,
    torch.int32: TensorProto.INT32,
    torch.int64: TensorProto.INT64,
    torch.float16: TensorProto.FLOAT16,
    torch.bfloat16: TensorProto.BFLOAT16,
    torch.float32: TensorProto.FLOAT,
    torch.float64: TensorProto.DOUBLE,
}

# An int, or an expression. Unlike a SymInt, it can be compared without adding a guard.
Size = Any


class Unsupported(Exception):
    """This use of an operator has no lowering."""


def require(condition: object) -> None:
    if not condition:
        raise Unsupported


@dataclass(frozen=True)
class Value:
    """A tensor. Only an operator's own arguments have their `shape` filled in."""

    name: str
    dtype: Any
    shape: tuple[Size, ...] = ()

    @property
    def rank(self) -> int:
        return len(self.shape)


def size_of(size: Any) -> Size:
    if isinstance(size, int):
        return size
    return int(size.node.expr) if size.node.expr.is_number else size.node.expr


def shape_of(tensor: Any) -> tuple[Size, ...]:
    return tuple(map(size_of, tensor.shape))


def nesting(size: Size) -> int:
    """How deeply it nests anything but sums and products."""
    own = not (size.is_Atom or size.is_Add or size.is_Mul or size.is_Pow)
    return own + max(map(nesting, size.args), default=0)


def widened(dtype: Any) -> Any:
    """The type that PyTorch computes in."""
    return torch.float32 if dtype in (torch.float16, torch.bfloat16) else dtype


def raw_bytes(tensor: Any) -> bytes:
    return bytes(tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy())


class Builder:
    def __init__(self) -> None:
        self.graph = onnx.GraphProto(name="main")
        # What messages call the nodes being added, and the type and shape that they must yield.
        self.source = "input"
        self.result = Value("", None)
        self.sizes: dict[Size, Value] = {}
        # The inputs that only pass a symbol in. Each has the size `max(symbol * sign, 0)`.
        self.unbound: list[tuple[Size, int]] = []
        self.constants: dict[Any, Value] = {}

    def model(self) -> onnx.ModelProto:
        return helper.make_model(self.graph, opset_imports=[helper.make_opsetid("", OPSET)])

    def ops(self, kind: str, count: int, *inputs: Value | None, **attributes: Any) -> list[Value]:
        """The results have the first input's type, or `dtype`."""
        require(all(0 not in x.shape for x in inputs if x))
        dtype = attributes.pop("dtype", None) or next(filter(None, inputs)).dtype
        outputs = [f"{self.source}/{len(self.graph.node)}.{n}" for n in range(count)]
        names = [x.name if x else "" for x in inputs]
        self.graph.node.append(helper.make_node(kind, names, outputs, self.source, **attributes))
        return [Value(name, dtype) for name in outputs]

    def op(self, kind: str, *inputs: Value | None, **attributes: Any) -> Value:
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def input(self, name: str, dtype: Any, shape: Sequence[Size]) -> Value:
        dims = [size if isinstance(size, int) else str(size) for size in shape]
        self.graph.input.append(helper.make_tensor_value_info(name, TYPES[dtype], dims))
        for axis, size in enumerate(shape):
            if not isinstance(size, int):
                own = self.op("Shape", Value(name, torch.int64), start=axis, end=axis + 1)
                if self.sizes.setdefault(size, own) != own:
                    # The product is never used, but tells eyrie that the sizes are equal.
                    vectors = (self.op("ConstantOfShape", n) for n in (self.sizes[size], own))
                    self.op("MatMul", *vectors)
        return Value(name, dtype, tuple(shape))

    def weight(self, name: str, dtype: Any, shape: Sequence[int], **place: object) -> Value:
        """A tensor that is kept outside the model, at a `place` in ONNX's terms."""
        tensor = self.graph.initializer.add(name=name, data_type=TYPES[dtype], dims=shape)
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        return Value(name, dtype, tuple(shape))

    def output(self, name: str, x: Value) -> None:
        self.graph.node.append(helper.make_node("Identity", [x.name], [name]))
        self.graph.output.append(helper.make_empty_tensor_value_info(name))

    def constant(self, numbers: Any, dtype: Any) -> Value:
        # By its text, which tells 0.0 from -0.0.
        key = repr(numbers), dtype
        if key not in self.constants:
            try:
                tensor = torch.tensor(numbers, dtype=dtype, device="cpu")
            except (RuntimeError, OverflowError, ValueError) as error:
                raise Unsupported from error
            require(dtype.is_floating_point or dtype == torch.bool or tensor.tolist() == numbers)
            name = f"constant/{len(self.constants)}"
            self.graph.initializer.add(
                name=name, data_type=TYPES[dtype], dims=tensor.shape, raw_data=raw_bytes(tensor)
            )
            self.constants[key] = Value(name, dtype)
        return self.constants[key]

    def cast(self, x: Any, dtype: Any) -> Value:
        """A tensor, a number or a size, as a tensor of this type."""
        if isinstance(x, bool | int | float):
            return self.constant(x, dtype)
        if not isinstance(x, Value):
            x = self.op("Squeeze", self.size(x), self.ints([0]))
        if x.dtype == dtype:
            return x
        return Value(self.op("Cast", x, to=TYPES[dtype]).name, dtype, x.shape)

    def ints(self, sizes: Sequence[Size]) -> Value:
        if all(isinstance(size, int) for size in sizes):
            return self.constant(list(sizes), torch.int64)
        return self.op("Concat", *map(self.size, sizes), axis=0)

    def reshape(self, x: Value, shape: Sequence[Size]) -> Value:
        return Value(self.op("Reshape", x, self.ints(shape), allowzero=1).name, x.dtype, (*shape,))

    def expand(self, x: Value, shape: Sequence[Size]) -> Value:
        return Value(self.op("Expand", x, self.ints(shape)).name, x.dtype, (*shape,))

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        return x if list(order) == sorted(order) else self.op("Transpose", x, perm=order)

    def size(self, size: Size) -> Value:
        """A vector of one element. eyrie does this arithmetic on symbols, and runs no kernel."""
        if isinstance(size, int) or size.is_Integer:
            return self.ints([int(size)])
        require(nesting(size) <= MOST_NESTING)
        if size.is_Symbol and size not in self.sizes:
            self.sizes[size] = self.pass_in(size)
        if size not in self.sizes:
            self.sizes[size] = self.compute(type(size).__name__, size.args)
        return self.sizes[size]

    def real(self, number: Size) -> Value:
        """An f64 that follows from sizes, such as the ratio of two."""
        if number.is_number or number.is_integer:
            return self.cast(float(number) if number.is_number else number, torch.float64)
        kind = type(number).__name__.removeprefix("IntTrue").removeprefix("FloatTrue")
        require(kind in ("Add", "Mul", "Div", "ToFloat"))
        return functools.reduce(lambda a, b: self.op(kind, a, b), map(self.real, number.args))

    def pass_in(self, symbol: Size) -> Value:
        """As the size of an empty tensor, which has no data for the module to wait for."""

        def part(sign: int) -> Value:
            self.unbound.append((symbol, sign))
            name = f"{symbol}/{sign}"
            return self.sizes[self.input(name, torch.uint8, [name, 0]).shape[0]]

        return part(1) if symbol.is_nonnegative else self.op("Sub", part(1), part(-1))

    def compute(self, function: str, sizes: Sequence[Size]) -> Value:
        if function == "Pow":
            require(sizes[1].is_Integer and sizes[1] > 0)
            function, sizes = "Mul", [sizes[0]] * int(sizes[1])
        if function in ("FloorDiv", "CleanDiv"):
            a, b = map(self.size, sizes)
            is_plain = sizes[0].is_nonnegative and sizes[1].is_positive
            return self.op("Div", a if is_plain else self.op("Sub", a, self.op("Mod", a, b)), b)
        kind = function.removeprefix("Python")
        require(kind in ("Add", "Mul", "Mod", "Min", "Max"))
        return functools.reduce(lambda a, b: self.op(kind, a, b), map(self.size, sizes))
