"""`InferenceSession` against ONNX Runtime's own, and the ONNX backend."""

import copy
from typing import Any

import eyrie
import numpy as np
import onnx.helper
import onnxruntime
import pytest
from models import DIGITS, SUBTRACT, TWO, model
from numpy.testing import assert_allclose, assert_array_equal

X = np.float32([1, 2, 3])


def describe(session: Any) -> Any:
    meta = session.get_modelmeta()
    fields = "producer_name graph_name graph_description domain description version"
    ports = [(p.name, p.type, p.shape) for p in session.get_inputs() + session.get_outputs()]
    return ports, [getattr(meta, name) for name in fields.split()], meta.custom_metadata_map


def test_a_session_describes_itself_as_onnx_runtime_does() -> None:
    labelled = copy.deepcopy(TWO)
    labelled.producer_name, labelled.doc_string, labelled.model_version = "me", "two", 7
    onnx.helper.set_model_props(labelled, {"licence": "none"})
    for source in DIGITS / "model.onnx", labelled.SerializeToString():
        ours, theirs = eyrie.InferenceSession(source), onnxruntime.InferenceSession(source)
        assert describe(ours) == describe(theirs)


@pytest.mark.parametrize("library", [eyrie, onnxruntime])
def test_a_session_runs_as_onnx_runtime_does(library: Any) -> None:
    options = library.SessionOptions()
    options.intra_op_num_threads = 1
    path = DIGITS / "model.onnx"
    ours = eyrie.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    theirs = onnxruntime.InferenceSession(path)
    feed = {ours.get_inputs()[0].name: np.load(DIGITS / "two.npy")}
    for names in None, [port.name for port in ours.get_outputs()][::-1], ["digit"]:
        for found, expected in zip(ours.run(names, feed), theirs.run(names, feed), strict=True):
            assert_allclose(found, expected, rtol=1e-4, atol=1e-6, strict=True)
    with pytest.raises(eyrie.InputError, match="no output 'absent'"):
        ours.run(["absent"], feed)


@pytest.mark.parametrize("library", [eyrie, onnxruntime])
def test_bindings(library: Any) -> None:
    session = library.InferenceSession(TWO.SerializeToString())
    binding, negated = session.io_binding(), np.zeros(3, np.float32)
    binding.bind_cpu_input("x", X)
    binding.bind_output("same")
    binding.bind_output("neg", "cpu", 0, np.float32, [3], negated.ctypes.data)
    session.run_with_iobinding(binding)
    assert_array_equal(binding.copy_outputs_to_cpu(), [X, -X])
    assert_array_equal(negated, -X)

    same, doubled = onnxruntime.OrtValue.ortvalue_from_shape_and_type([3], np.float32), 2 * X
    binding.bind_input("x", "cpu", 0, np.float32, [3], doubled.ctypes.data)
    binding.bind_ortvalue_output("same", same)
    session.run_with_iobinding(binding)
    assert_array_equal([same.numpy(), negated], [doubled, -doubled])

    binding.bind_cpu_input("x", X[:2])
    with pytest.raises(Exception, match="neg|same"):
        session.run_with_iobinding(binding)


def test_the_backend() -> None:
    prepared = eyrie.backend.prepare(TWO)
    assert_array_equal(prepared.run([X]), [-X, X])
    assert_array_equal(prepared.run({"x": X})["neg"], -X)
    assert eyrie.backend.run_model(SUBTRACT, [X[None], X[None]])[0].tolist() == [[0, 0, 0]]
    node = onnx.helper.make_node("Clip", ["x", "", "most"], ["y"])
    assert_array_equal(eyrie.backend.run_node(node, [X, np.float32(2)]), [[1, 2, 2]])
    assert eyrie.backend.supports_device("CPU") and eyrie.backend.is_compatible(TWO)
    assert not eyrie.backend.is_compatible(model("g (string[1] x) => (string[1] x) {}"))


@pytest.mark.parametrize("ort", [eyrie, onnxruntime], ids=lambda ort: ort.__name__)
def test_the_same_code_runs_on_either_library(ort: Any) -> None:
    options, providers = ort.SessionOptions(), ort.get_available_providers()[-1:]
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
    session = ort.InferenceSession(TWO.SerializeToString(), options, providers)
    assert_array_equal(session.run(["neg"], {"x": X}, ort.RunOptions()), [-X])
