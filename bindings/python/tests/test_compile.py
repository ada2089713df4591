"""The forms of a model, the options, and the command."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

import eyrie
import numpy as np
import pytest
from models import COUNTER, DIGITS, SUBTRACT, model, run_alone

MODEL = DIGITS / "model.onnx"


def digit(module: eyrie.Module) -> int:
    names = [spec.name for spec in module.main.outputs]
    return int(module(np.load(DIGITS / "two.npy"))[names.index("digit")][0])


@pytest.mark.parametrize("form", [MODEL, str(MODEL), MODEL.read_bytes()], ids=type)
def test_a_model_in_each_form(form: Any) -> None:
    module = eyrie.compile(form)
    assert digit(module) == 2 and module.targets == ("host",)


def test_a_module_is_saved_and_loaded(tmp_path: Path) -> None:
    path = tmp_path / "digits é.eyr"
    eyrie.compile(MODEL, target="portable", dims={"batch": 1}).save(path)
    for loaded in eyrie.load(path, threads=1), eyrie.load(path.read_bytes(), device="local-sync"):
        assert digit(loaded) == 2
        assert loaded.targets == ("portable",) and loaded.main.inputs[0].shape[0] == 1
    loaded = eyrie.load(path)
    loaded.save(path)
    assert digit(loaded) == 2


def test_each_fault_has_its_class(tmp_path: Path) -> None:
    unknown = model("g (float[1] x) => (float[1] y) { y = mine.Step(x) }")
    for kind, message, attempt in [
        (FileNotFoundError, "absent", lambda: eyrie.compile("absent.onnx")),
        (FileNotFoundError, "absent", lambda: eyrie.load("absent.eyr")),
        (FileNotFoundError, "absent", lambda: eyrie.compile(MODEL).save(tmp_path / "absent/m")),
        (TypeError, "not int", lambda: eyrie.compile(3)),
        (TypeError, "thread", lambda: eyrie.compile(MODEL, thread=1)),
        (eyrie.CompileError, "mine.Step", lambda: eyrie.compile(unknown)),
        (eyrie.CompileError, "plus", lambda: eyrie.compile(COUNTER.replace("o.add", "o.plus"))),
        (eyrie.CompileError, "abacus", lambda: eyrie.compile(MODEL, target="abacus")),
        (eyrie.LoadError, "model.onnx", lambda: eyrie.load(MODEL)),
        (eyrie.LoadError, "", lambda: eyrie.load(b"")),
        (eyrie.InputError, "abacus", lambda: digit(eyrie.compile(MODEL, device="abacus"))),
        (eyrie.InputError, "no function 'main'", lambda: eyrie.compile(COUNTER)()),
    ]:
        with pytest.raises(kind, match=message or None):
            attempt()


def test_parameters_come_from_memory_or_a_file(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    text = """func.func @main() -> tensor<2xf32> {
        %w = flow.tensor.constant #flow.parameter.named<"SCOPE"::"w"> : tensor<2xf32>
        return %w : tensor<2xf32>
    }"""
    w, file = np.float32([1, 2]), tmp_path / "w.safetensors"
    header = b'{"w":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}}'
    file.write_bytes(len(header).to_bytes(8, "little") + header + w.tobytes())
    for scope, parameters in ("", {"w": w}), ("", file), ("s", {"s": {"w": w}}), ("s", {"s": file}):
        assert eyrie.compile(text.replace("SCOPE", scope), parameters=parameters)().tolist() == [
            1,
            2,
        ]
    with pytest.raises(eyrie.InputError, match=r'"w": expected f32\[2\]'):
        eyrie.compile(text.replace("SCOPE", ""), parameters={"w": w[:1]})()

    monkeypatch.chdir(tmp_path)
    arrays, scoped = {"w": w}, text.replace("SCOPE", "s")
    modules = [eyrie.compile(scoped, parameters={"s": source}) for source in (arrays, file.name)]
    arrays["w"] = -w
    monkeypatch.chdir(DIGITS)
    assert [module().tolist() for module in modules] == [[1, 2]] * 2


def test_a_model_that_cannot_be_fetched(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    runs, report = [], eyrie._command.report
    monkeypatch.setattr(eyrie._command, "report", lambda *a: runs.append(a) or report(*a))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(eyrie.LoadError, match="HF_HUB_OFFLINE"):
        eyrie.compile("hf:a/b/model.onnx")
    assert len(runs) == 1


def test_the_cache_is_used_but_not_needed(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("EYRIE_CACHE_DIR", str(tmp_path))
    eyrie.compile(SUBTRACT)
    [entry] = tmp_path.glob("*.eyr")
    first = entry.stat().st_ino
    module = eyrie.compile(SUBTRACT)
    assert entry.stat().st_ino == first
    entry.unlink()
    assert module([[3]], [[1]]) == 2
    monkeypatch.setenv("EYRIE_CACHE_DIR", str(MODEL / "under-a-file"))
    with pytest.warns(UserWarning, match="not cached"):
        assert digit(eyrie.compile(MODEL)) == 2


def test_llvm_stays_out_of_the_process() -> None:
    program = """
        import eyrie, models
        assert eyrie.compile(models.SQUARE)([[3]]) == 9
        print(open("/proc/self/maps").read())
    """
    maps = run_alone(program)
    assert "_native" in maps and "libLLVM" not in maps


def test_the_command(tmp_path: Path) -> None:
    script = os.path.join(sysconfig.get_path("scripts"), "eyrie")
    run = ["run", MODEL, f"--input=@{DIGITS}/two.npy"]
    for command in [script], [sys.executable, "-m", "eyrie"]:
        statuses = [
            subprocess.run([*command, *run, f"--expected_output=digit=1xi64={n}"]).returncode
            for n in (2, 3)
        ]
        assert statuses == [0, 1]
    subprocess.run([script, "shims", tmp_path], check=True)
    (tmp_path / "counter.mlir").write_text(COUNTER)
    subprocess.run(["./iree-compile", "counter.mlir", "-o", "m.vmfb"], cwd=tmp_path, check=True)
    assert eyrie.load(tmp_path / "m.vmfb").functions["add"](4) == 4
