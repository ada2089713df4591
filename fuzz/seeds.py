#!/usr/bin/env python3
"""Write the inputs that the fuzz targets start from, to fuzz/corpus/TARGET.

    seeds.py [TARGET ...]

They are made from the project's own tests, and from the node tests of the onnx package. Those of
`module` are compiled by $EYRIE, or else by the eyrie on PATH. It needs tools/requirements.txt.
"""

import functools
import hashlib
import io
import os
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper

ROOT = Path(__file__).resolve().parent.parent
# A fuzzer spends its time better on short inputs.
LONGEST = 8192

Seeds = Iterator[bytes]


def texts(suffix: str, mark: str) -> Iterator[str]:
    """The files with this suffix, and the tests' raw strings that hold `mark`."""
    for folder in ["bindings", "cli", "compiler", "examples", "runtime"]:
        for path in sorted((ROOT / folder).rglob(f"*{suffix}")):
            yield path.read_text()
        for path in sorted((ROOT / folder).rglob("tests/**/*.rs")):
            strings = re.findall(r'r#"(.*?)"#|"((?:[^"\\]|\\.)*)"', path.read_text(), re.DOTALL)
            yield from (raw or plain for raw, plain in strings if mark in raw + plain)


def vmasm() -> Seeds:
    """Each test of a program, with the declarations and the functions that are not tests."""
    for text in texts(".vmasm", "vm.func"):
        if "vm.module" not in text:
            text = f"vm.module @test\n{text}\nvm.export @main"
        tests = r"^vm\.func @((?:test|fail)_\w+).*?^}\n"
        shared = re.sub(tests, "", text, flags=re.DOTALL | re.MULTILINE)
        shared = re.sub(r"^(vm\.export @(test|fail)_|\s*//).*\n", "", shared, flags=re.MULTILINE)
        yield text.encode()
        for test in re.finditer(tests, text, re.DOTALL | re.MULTILINE):
            yield f"{shared}vm.export @{test[1]}\n{test[0]}".encode()


def mlir() -> Seeds:
    """Each section, and each of its functions alone."""
    for text in texts(".mlir", "func.func"):
        for section in text.split("// -----"):
            section = re.sub(r"^\s*//.*\n", "", section, flags=re.MULTILINE)
            functions = re.findall(r"^func\.func.*?^}\n", section, re.DOTALL | re.MULTILINE)
            yield from (part.strip().encode() for part in [section, *functions])


@functools.cache
def node_tests() -> list[Any]:
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases(None)
    return [case for case in cases if not case.name.endswith("_expanded")]


def with_constants(case: Any) -> bytes:
    """The model with its short inputs as initialisers, which the importer computes with."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    for info, array in zip(list(model.graph.input), case.data_sets[0][0]):
        if isinstance(array, np.ndarray | np.generic) and array.size <= 8 and array.dtype != object:
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), info.name))
            model.graph.input.remove(info)
    return bytes(model.SerializeToString())


def models() -> Seeds:
    for case in node_tests():
        yield case.model.SerializeToString()
        yield with_constants(case)
    yield from own_models()


def own_models() -> Seeds:
    header = '<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1, "host": 1]>'
    for text in (ROOT / "fuzz/models.onnxtxt").read_text().split("\n\n")[1:]:
        yield onnx.parser.parse_model(header + text).SerializeToString()


def modules() -> Seeds:
    """One model for each operator, and the MLIR that has arguments or globals."""
    cases = {case.model.graph.node[0].op_type: case for case in node_tests()}
    sources = [("model.onnx", case.model.SerializeToString()) for case in cases.values()]
    sources += [("model.onnx", model) for model in own_models()]
    sources += [("model.mlir", text) for text in set(mlir()) if re.search(rb"\(%\w+:|global", text)]
    with tempfile.TemporaryDirectory() as folder:
        for name, source in sources:
            model, module = Path(folder, name), Path(folder, "model.eyr")
            model.write_bytes(source)
            command = [os.environ.get("EYRIE", "eyrie"), "compile", "--target=portable"]
            command += ["--extern=host"] if name.endswith(".onnx") else []
            if not subprocess.run([*command, model, "-o", module], capture_output=True).returncode:
                yield module.read_bytes()


def parameters() -> Seeds:
    for path in sorted((ROOT / "runtime/parameters/tests/files").glob("s*")):
        yield path.read_bytes()


def values() -> Seeds:
    """Command lines, a word to a line, and files of each format."""
    for folder in ["cli", "docs"]:
        for path in sorted((ROOT / folder).rglob("*.[rm][sd]")):
            found = re.findall(r"""["'`=]((?:\d+x)*[a-z]+\d\w*=[^"'`\n]*)""", path.read_text())
            yield from (f"--input={value}".encode() for value in found)
    yield b"\xef\xbb\xbf#\r\n--input='a=2xf32=@file'\r\n--input\r\n-1.5\r\n--flagfile=file\r\n"
    yield b"--input=b=0x2xi4\n--input=2xi1=@file\n--count=3\n--flag\n--iree-x\nmodel\n"
    arrays = [np.arange(6).reshape(2, 3).astype(ty) for ty in ["?", "i1", ">u2", "f4", ">c16"]]
    for array in [*arrays, np.asfortranarray(arrays[3]), np.float16(1), np.zeros((0, 2))]:
        for version in [(1, 0), (3, 0)]:
            file = io.BytesIO()
            np.lib.format.write_array(file, np.asarray(array), version)
            yield file.getvalue() * version[0]
    for save in [np.savez, np.savez_compressed]:
        file = io.BytesIO()
        save(file, arrays[0], a=arrays[3])
        yield file.getvalue()
    for ty in [onnx.TensorProto.FLOAT, onnx.TensorProto.INT4, onnx.TensorProto.UINT64]:
        yield onnx.helper.make_tensor("a", ty, [1, 3], [1, 2, 3]).SerializeToString()
    yield numpy_helper.from_list([arrays[0], arrays[0]]).SerializeToString()
    yield numpy_helper.from_optional(arrays[3]).SerializeToString()


TARGETS: dict[str, Callable[[], Seeds]] = {
    "mlir": mlir,
    "module": modules,
    "onnx": models,
    "parameters": parameters,
    "values": values,
    "vmasm": vmasm,
}


def main() -> None:
    for target in sys.argv[1:] or TARGETS:
        folder = ROOT / "fuzz/corpus" / target
        folder.mkdir(parents=True, exist_ok=True)
        seeds = {seed for seed in TARGETS[target]() if len(seed) <= LONGEST}
        for seed in seeds:
            (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
        print(f"{target}: {len(seeds)} seeds")


if __name__ == "__main__":
    main()
