"""Arguments and results."""

import gc
import tracemalloc
import weakref
from collections.abc import Callable
from typing import Any

import eyrie
import ml_dtypes
import numpy as np
import pytest
from models import COUNTER, CUSTOM, SUBTRACT, TWO, copier, model
from numpy.testing import assert_array_equal

X = np.arange(12, dtype=np.float32).reshape(3, 4)


class Foreign:
    """Has nothing but DLPack."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __dlpack__(self, **options: Any) -> Any:
        return self.array.__dlpack__(**options)


class Old(Foreign):
    def __dlpack__(self) -> Any:
        return self.array.__dlpack__()


@pytest.fixture(scope="module")
def subtract() -> eyrie.Module:
    return eyrie.compile(SUBTRACT)


def read_only(x: Any) -> Any:
    return np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape)


LAYOUTS: dict[str, Callable[[Any], Any]] = {
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "backwards": lambda x: x[::-1].copy()[::-1],
    "read-only": read_only,
    "big-endian": lambda x: x.astype(">f4"),
    "unaligned": lambda x: np.frombuffer(b"." + x.tobytes(), x.dtype, offset=1).reshape(x.shape),
    "dlpack": Foreign,
    "dlpack, strided": lambda x: Foreign(np.asfortranarray(x)),
    "dlpack, read-only": lambda x: Foreign(read_only(x)),
    "dlpack, unversioned": Old,
    "lists": lambda x: x.tolist(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_is_read_rightly(subtract: eyrie.Module, layout: str) -> None:
    assert_array_equal(subtract(LAYOUTS[layout](X * X), X), X * X - X, strict=True)


def test_broadcast_and_empty_arrays(subtract: eyrie.Module) -> None:
    assert_array_equal(subtract(X, np.broadcast_to(X[0], X.shape)), X - X[0])
    assert subtract(X[:0], Foreign(X[:0])).shape == (0, 4)


def test_inputs_go_by_position_or_name(subtract: eyrie.Module) -> None:
    assert_array_equal(subtract(y=X, x=3 * X), 2 * X)
    assert_array_equal(subtract(3 * X, y=X), 2 * X)
    assert subtract.main.inputs[0] == eyrie.TensorSpec(
        "x", np.dtype("f4"), ("r", "c"), False, False
    )


@pytest.mark.parametrize(
    ("inputs", "named", "message"),
    [
        ([X], {}, "input 'y' is missing"),
        ([X, X, X], {}, "has 2 inputs, and the call has 3"),
        ([X], {"x": X}, "'x' is given twice"),
        ([X, X], {"w": X}, "no input 'w'"),
        ([X, X.astype(np.float64)], {}, r'"y": expected f32\[.*got f64\[3, 4\]'),
        ([X, X[:2]], {}, "2 is not 3"),
        ([X, "text"], {}, '"y": expected an array or numbers, got str'),
        ([X, [[1], [2, 3]]], {}, '"y": .*inhomogeneous'),
        ([X, np.array([None])], {}, '"y": arrays of object'),
    ],
)
def test_wrong_inputs(subtract: eyrie.Module, inputs: Any, named: Any, message: str) -> None:
    with pytest.raises(eyrie.InputError, match=message):
        subtract(*inputs, **named)


def test_numbers_are_never_truncated() -> None:
    reverse = eyrie.compile(copier("i8"))
    assert_array_equal(reverse([1, 2]), np.int8([2, 1]), strict=True)
    for wrong in [0.5], [300]:
        with pytest.raises(eyrie.InputError):
            reverse(wrong)


@pytest.mark.parametrize(
    ("element", "dtype"),
    [
        ("i1", np.bool_),
        ("ui64", np.ulonglong),
        ("f16", np.float16),
        ("bf16", ml_dtypes.bfloat16),
        ("f8E5M2", ml_dtypes.float8_e5m2),
        ("i4", ml_dtypes.int4),
        ("complex<f32>", np.complex64),
    ],
)
def test_element_types(element: str, dtype: Any) -> None:
    x = np.array([1, -2, 0, 3]).astype(dtype)
    y = eyrie.compile(copier(element))(x)
    assert y.dtype == x.dtype and y.tolist() == x[::-1].tolist()


def test_negative_narrow_integers_are_computed_with() -> None:
    widen = eyrie.compile(model("g (int4[n] x) => (int32[n] y) { y = Cast <to = 6> (x) }"))
    assert widen(np.array([-8, -1, 7], ml_dtypes.int4)).tolist() == [-8, -1, 7]


def test_nothing_is_copied(subtract: eyrie.Module) -> None:
    x, out = np.ones((1024, 1024), np.float32), np.ones((1024, 1024), np.float32)
    # eyrie's allocations count against the limit, and NumPy's are traced.
    frugal = eyrie.compile(SUBTRACT, memory_limit=x.nbytes // 8)
    tracemalloc.start()
    assert frugal(x, Foreign(x), out=out) is out
    assert not subtract(x, x).flags.owndata
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes // 8 and not out.any()
    with pytest.raises(eyrie.StoppedError, match="limit"):
        frugal(x, x)


def test_results_are_the_callers_own() -> None:
    text = "g (float[2] x) => (float[2] c, float[2] x) "
    text += "{ c = Constant <value = float[2] {1, 2}> () }"
    module, x = eyrie.compile(model(text)), np.float32([3, 4])
    for _ in range(2):
        constant, same = module(x)
        assert (constant.tolist(), same.tolist()) == ([1, 2], [3, 4])
        constant[:] = same[:] = 0
    counter = eyrie.compile(COUNTER)
    counter.functions["add"](5)[...] = 0
    counter.functions["get"]()[...] = 0
    assert counter.state("total") == 5 and not counter.state("total").flags.writeable


def test_a_result_outlives_its_module() -> None:
    negated, _ = eyrie.compile(TWO)(X[1])
    gc.collect()
    assert_array_equal(negated, -X[1])


def test_buffers() -> None:
    two, long, exact = eyrie.compile(TWO), np.zeros((2, 3), np.float32), np.zeros(4, np.float32)
    negated, same = two(X[1], out=(long, Foreign(exact)))
    assert np.shares_memory(negated, long) and np.shares_memory(same, exact)
    assert_array_equal(negated, -X[1])
    assert_array_equal(exact, X[1])
    for out, message in [
        (exact, "has 2 outputs"),
        ((exact, exact), "overlaps"),
        ((exact, long[0]), '"same"'),
        ((exact, read_only(long)), "writable"),
        ((exact, Foreign(read_only(long))), "writable"),
        ((exact, long.T), "contiguous"),
        ((exact, long.astype(np.int32)), "got one of i32"),
        ((exact, [0.0] * 4), "must be an array"),
    ]:
        with pytest.raises(eyrie.InputError, match=message):
            two(X[1], out=out)


def test_a_buffer_may_be_an_input() -> None:
    x = np.arange(1000, dtype=np.float32)
    eyrie.compile(copier("f32"))(x, out=x)
    assert_array_equal(x, np.arange(1000)[::-1])


def test_sequences_and_optionals() -> None:
    module = eyrie.compile(
        model("""g (seq(float[n]) parts, optional(float[1]) extra) =>
            (seq(float[m]) more, bool has) {
            last = Constant <value = float[1] {9}> ()
            more = SequenceInsert(parts, last)
            has = OptionalHasElement(extra)
        }""")
    )
    more, has = module([X[0], X[1, :2]])
    assert [part.tolist() for part in more] == [[0, 1, 2, 3], [4, 5], [9]] and not has
    assert module([], extra=[1.0])[1]


def test_resident_results_feed_later_calls() -> None:
    text = "g (float[2, p] past, float[2, 1] new) => (float[2, q] all) "
    append = eyrie.compile(model(text + "{ all = Concat <axis = 1> (past, new) }")).main
    past, kept = np.zeros((2, 0), np.float32), []
    for step in range(20):
        kept.append(past := append.resident(past, [[step], [-step]]))
    assert isinstance(past, eyrie.Tensor) and (past.shape, past.dtype) == ((2, 20), np.float32)
    assert_array_equal(past, [range(20), range(0, -20, -1)])
    assert_array_equal(append(kept[1], [[7], [7]]), [[0, 1, 7], [0, -1, 7]])
    assert not np.asarray(past).flags.writeable and np.array(past).flags.writeable


def test_a_function_serves_as_an_operator() -> None:
    module = eyrie.compile(CUSTOM, operators={"mine.Step": lambda x, by: (x + by)[::-1]})
    assert_array_equal(module(X[0]), [5, 4, 3, 2])


def test_an_operators_faults_reach_the_caller() -> None:
    module = eyrie.compile(CUSTOM, operators={"mine.Step": lambda x, by: x[: 2 // int(x[0])]})
    with pytest.raises(ZeroDivisionError):
        module([0, 1])
    with pytest.raises(eyrie.InputError, match=r"mine.Step.*expected f32\[3\], got f32\[2\]"):
        module([1, 2, 3])
    assert_array_equal(module([1, 2]), [1, 2])


def test_a_cycle_through_an_operator_is_collected() -> None:
    class Owner:
        def __init__(self) -> None:
            self.module = eyrie.compile(CUSTOM, operators={"mine.Step": self.step})

        def step(self, x: Any, by: Any) -> Any:
            return x

    owner = Owner()
    owner.module([1])
    alive = weakref.ref(owner)
    del owner
    gc.collect()
    assert alive() is None
