"""From a model in any of its forms to a module."""

import os
import sys
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from . import _command, _native
from ._errors import CompileError, InternalError, LoadError, StoppedError
from ._module import Module, Options, module_of

ERRORS = {"io": LoadError, "stopped": StoppedError, "bug": InternalError}


def compile(
    model: object,
    *,
    target: str | Sequence[str] | None = None,
    dims: Mapping[str, int] | None = None,
    weights: str | None = None,
    precision: str | None = None,
    direct_convolution: bool = False,
    transform: str | os.PathLike[str] | None = None,
    **options: Unpack[Options],
) -> Module:
    """Compiles a model in a child process, or finds its module in the cache.

    `model` is a path, `hf:OWNER/REPO/PATH`, a file's bytes, an `onnx.ModelProto`, MLIR text, or
    what `torch.export.export` or `jax.export.export` gave. The named options are the command's
    flags: `dims` fixes symbolic sizes, and `transform` is a script's path. The rest are `load`'s.
    """
    if target is not None and not isinstance(target, str):
        target = ",".join(target)
    named = {"target": target, "weights": weights, "precision": precision}
    named["transform"] = None if transform is None else os.fspath(transform)
    flags = [f"--{name}={value}" for name, value in named.items() if value is not None]
    flags += [f"--dim={name}={size}" for name, size in (dims or {}).items()]
    flags += ["--direct-convolution"] if direct_convolution else []
    return compile_with(model, flags, options)[0]


def compile_with(model: object, flags: list[str], options: Options) -> tuple[Module, Any]:
    """The module, and the bytes of the file that it was compiled from."""
    domains = {name.rpartition(".")[0] for name in options.get("operators") or {}}
    flags = [*flags, *(f"--extern={domain}" for domain in sorted(domains) if domain)]
    device = options.get("device") or ""
    if not any(flag.startswith("--target=") for flag in flags) and is_gpu(device):
        flags.append(f"--target={device.partition(':')[0]}")
    with tempfile.TemporaryDirectory(prefix="eyrie-") as folder:
        source = serialize(model, Path(folder))
        name, piped = ("-", source) if isinstance(source, bytes) else (source, b"")
        words = ["compile", "--json", "--quiet-errors", *flags]
        found = _command.report([*words, "--cache", "--", name], piped)
        if trouble := cache_trouble(found):
            found = _command.report([*words, f"-o{folder}/module.eyr", "--", name], piped)
            if "error" not in found:
                warnings.warn(f"the module is not cached: {trouble}", stacklevel=3)
        if "error" in found:
            raise ERRORS.get(found["error"]["kind"], CompileError)(found["error"]["message"])
        module = module_of(_native.map(found["module"]), options)
        return module, piped or _native.map(found["model"])


def is_gpu(device: str) -> bool:
    return device.startswith(("cuda", "vulkan"))


def cache_trouble(found: dict[str, Any]) -> str | None:
    """What went wrong, if compiling without the cache would help."""
    if error := found.get("error"):
        is_cache = error["kind"] == "io" and error["message"].startswith("cannot keep")
        return error["message"] if is_cache else None
    return None if os.path.exists(found["module"]) else "it was removed from the cache"


def serialize(model: Any, folder: Path) -> str | bytes:
    """The model as the command takes it: its name, or its bytes. `folder` is for any files."""
    if isinstance(model, bytes | bytearray | memoryview):
        return bytes(model)
    if isinstance(model, str) and model.startswith("hf:"):
        return model
    if isinstance(model, str) and is_mlir(model):
        return model.encode()
    if isinstance(model, str | os.PathLike):
        os.stat(model)
        return str(Path(model).absolute())
    if is_instance(model, "onnx", "ModelProto"):
        return bytes(model.SerializeToString())
    if is_instance(model, "jax.export", "Exported"):
        return str(with_own_arguments(model).mlir_module()).encode()
    if is_instance(model, "torch.export", "ExportedProgram"):
        from ._torch.exported import write_program

        return str(write_program(model, folder))
    raise TypeError(
        "a model is a path, bytes, MLIR text, an onnx.ModelProto, or what torch.export or "
        f"jax.export gave, not {type(model).__name__}"
    )


def with_own_arguments(exported: Any) -> Any:
    """JAX drops the arguments that are unused, and adds one to choose among several platforms."""
    import jax.export

    if len(exported.module_kept_var_idx) == len(exported.in_avals) and len(exported.platforms) == 1:
        return exported
    specs = [jax.ShapeDtypeStruct(aval.shape, aval.dtype) for aval in exported.in_avals]
    args, kwargs = exported.in_tree.unflatten(specs)
    platform = "cpu" if "cpu" in exported.platforms else exported.platforms[0]
    export = jax.export.export(
        jax.jit(exported.call, keep_unused=True),
        platforms=[platform],
        disabled_checks=exported.disabled_safety_checks,
    )
    return export(*args, **kwargs)


def is_mlir(text: str) -> bool:
    return ("{" in text or "\n" in text) and not os.path.exists(text)


def is_instance(value: object, module: str, name: str) -> bool:
    """Imports nothing: a value of the class shows that its module has been imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))
