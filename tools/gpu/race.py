"""Time eyrie, PyTorch (eager and compiled) and ONNX Runtime on one NVIDIA GPU, at batch 1.

    python -m tools.gpu.race [--precisions f32,tf32,f16] [--engines ...] [MODEL ...]

A call takes its inputs from the host and brings its first output back; a decoder's cache stays on
the GPU. `compiled` is torch.compile with CUDA graphs. With `f32`, TF32 is off in every engine. The
cases are prepared side by side, each in a process of its own, and then timed one at a time. The
ratio is the fastest peer over eyrie. Exits 1 if eyrie fails, or is further from PyTorch's `f32`
result than the precision explains.

Needs torch, torchvision, transformers and onnxscript, and onnxruntime-gpu to race that.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_OFFLINE="1")

EYRIE = os.environ.get("EYRIE", "eyrie")
SECONDS = 0.25
# The largest relative L2 error. Below `f32`, it may also be twice that of eager PyTorch.
TOLERANCE = 1e-4
MODELS = "minilm bert vit whisper_encoder resnet50 mobilenetv2 smollm2_decode"

# Gives the median milliseconds, and the first output.
Timer = Callable[[], tuple[float, Any]]


def timer(call: Callable[[], Any]) -> Timer:
    for _ in range(4):
        call()

    def measure() -> tuple[float, Any]:
        times: list[float] = []
        end = time.perf_counter() + SECONDS
        while len(times) < 10 or time.perf_counter() < end:
            start = time.perf_counter()
            output = call()
            times.append(time.perf_counter() - start)
        return statistics.median(times) * 1e3, output

    return measure


class Entry:
    """One model at one precision, and a way to ready each engine for it."""

    def __init__(self, name: str, precision: str, folder: Path) -> None:
        import torch

        from .models import MODELS

        torch.manual_seed(0)
        torch.set_num_threads(2)
        self.case, self.precision, self.folder = MODELS[name](), precision, folder
        self.own = len(self.case.inputs) - self.case.cache
        self.module = self.case.module().cuda()
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
        with torch.no_grad():
            self.expected = self.module(*(x.cuda() for x in self.case.inputs))[0].cpu().numpy()
        torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
        torch.backends.cudnn.allow_tf32 = precision == "tf32"
        torch.backends.cudnn.benchmark = True
        dtype = torch.float16 if precision == "f16" else torch.float32
        self.inputs = [x.to(dtype) if x.is_floating_point() else x for x in self.case.inputs]
        self.onnx = folder / "model.onnx"
        shapes = (tuple(self.case.dynamic),) if self.case.dynamic else None
        self.module.to(dtype)
        inputs = tuple(x.cuda() for x in self.inputs)
        torch.onnx.export(self.module, inputs, self.onnx, dynamic_shapes=shapes, verbose=False)

    def eager(self, module: Any = None) -> Timer:
        import torch

        module = module or self.module
        cache = [x.cuda() for x in self.inputs[self.own :]]
        for tensor in cache:
            torch._dynamo.mark_static_address(tensor)

        @torch.no_grad()
        def call() -> Any:
            return module(*(x.cuda() for x in self.inputs[: self.own]), *cache)[0].cpu().numpy()

        return timer(call)

    def compiled(self) -> Timer:
        import torch

        return self.eager(torch.compile(self.module, mode="reduce-overhead", dynamic=False))

    def ort(self) -> Timer:
        import onnxruntime as ort

        provider = "CUDAExecutionProvider"
        if provider not in ort.get_available_providers():
            raise RuntimeError("this build of ONNX Runtime has no CUDA")
        options = {"use_tf32": int(self.precision == "tf32")}
        session = ort.InferenceSession(self.onnx, providers=[(provider, options)])
        if provider not in session.get_providers():
            raise RuntimeError("ONNX Runtime cannot start CUDA")
        feed = [(port.name, x.numpy()) for port, x in zip(session.get_inputs(), self.inputs)]
        binding = session.io_binding()
        cache = {n: ort.OrtValue.ortvalue_from_numpy(x, "cuda") for n, x in feed[self.own :]}
        for name, value in cache.items():
            binding.bind_ortvalue_input(name, value)
        for number, port in enumerate(session.get_outputs()):
            binding.bind_output(port.name, "cuda" if number else "cpu")

        def call() -> Any:
            for name, array in feed[: self.own]:
                binding.bind_cpu_input(name, array)
            session.run_with_iobinding(binding)
            return binding.get_outputs()[0].numpy()

        return timer(call)

    def eyrie(self) -> Timer:
        import numpy as np

        module, output = self.folder / "model.eyr", self.folder / "output.npy"
        precision = ["--precision=tf32"] if self.precision == "tf32" else []
        shell(EYRIE, "compile", self.onnx, "-o", module, "--target=cuda", *precision)
        flags = [f"--output=@{output}", "--json", *(["--feed-back"] if self.case.cache else [])]
        for number, tensor in enumerate(self.inputs):
            np.save(self.folder / f"{number}.npy", tensor.numpy())
            flags.append(f"--input=@{self.folder}/{number}.npy")

        def measure() -> tuple[float, Any]:
            report = json.loads(shell(EYRIE, "bench", module, *flags, f"--seconds={SECONDS}"))
            return report["median_ms"], np.load(output)

        # This leaves its kernels in the driver's cache.
        measure()
        return measure

    def error(self, output: Any) -> float:
        import numpy as np

        difference = np.asarray(output, np.float64) - self.expected
        return float(np.linalg.norm(difference) / np.linalg.norm(self.expected))


def shell(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr.strip() or f"exit {done.returncode}")
    return done.stdout


def work(name: str, precision: str, engines: list[str]) -> None:
    """Prepares, says so, waits for its turn, and prints what each engine gave."""
    channel = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    with tempfile.TemporaryDirectory() as folder:
        entry, timers, row = Entry(name, precision, Path(folder)), {}, dict[str, Any]()
        for engine in engines:
            try:
                timers[engine] = getattr(entry, engine)()
            except Exception as failure:
                row[engine] = " ".join(str(failure).split())[:200]
        print("ready", file=channel, flush=True)
        sys.stdin.readline()
        for engine, measure in timers.items():
            milliseconds, output = measure()
            row[engine] = [milliseconds, entry.error(output)]
        print(json.dumps(row), file=channel, flush=True)
        sys.stdin.readline()


def report(label: str, precision: str, engines: list[str], row: dict[str, Any]) -> float | None:
    """Prints a row. Gives its ratio, or None if eyrie has no right result."""
    figures = {engine: row[engine] for engine in engines if isinstance(row.get(engine), list)}
    rounding = figures.get("eager", [0, 5e-3])[1] if precision != "f32" else 0
    limit = max(TOLERANCE, 2 * rounding)
    right = {engine: ms for engine, (ms, error) in figures.items() if error <= limit}
    cells = [
        f"{right[e]:.3f}" if e in right else f"off {figures[e][1]:.0e}" if e in figures else "fails"
        for e in engines
    ]
    peers = [ms for engine, (ms, _) in figures.items() if engine != "eyrie"]
    ratio = min(peers, default=right["eyrie"]) / right["eyrie"] if "eyrie" in right else None
    print(
        f"{label:22}" + "".join(f"{cell:>11}" for cell in cells), f"{ratio or 0:6.2f}", flush=True
    )
    for engine in set(engines) - set(figures):
        print(f"  {engine} on {label}: {row.get(engine, 'the process ended')}", file=sys.stderr)
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS.split())
    parser.add_argument("--precisions", default="f32,tf32,f16")
    parser.add_argument("--engines", default="eyrie,eager,compiled,ort")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_intermixed_args()
    engines, precisions = args.engines.split(","), args.precisions.split(",")
    if args.worker:
        return work(args.models[0], precisions[0], engines)

    def start(model: str, precision: str) -> Any:
        flags = ["--worker", model, f"--precisions={precision}", f"--engines={args.engines}"]
        command = [sys.executable, "-W", "ignore", "-m", "tools.gpu.race", *flags]
        one_thread = {**os.environ, "TORCHINDUCTOR_COMPILE_THREADS": "1"}
        pipe = subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=one_thread)

    workers = {(m, p): start(m, p) for p in precisions for m in args.models}
    ready = {key for key, worker in workers.items() if worker.stdout.readline()}
    print(f"{'ms':22}" + "".join(f"{engine:>11}" for engine in engines), " ratio")
    ratios: dict[str, list[float | None]] = {precision: [] for precision in precisions}
    for (model, precision), worker in workers.items():
        if (model, precision) in ready:
            print(file=worker.stdin, flush=True)
        row = json.loads(worker.stdout.readline() or "{}")
        ratios[precision].append(report(f"{model} {precision}", precision, engines, row))
    for worker in workers.values():
        worker.stdin.close()
    for precision, own in ratios.items():
        if found := [ratio for ratio in own if ratio]:
            print(
                f"{precision}: geomean {statistics.geometric_mean(found):.2f},",
                f"worst {min(found):.2f}",
            )
    for worker in workers.values():
        worker.wait()
    sys.exit(1 if any(None in own for own in ratios.values()) else 0)


if __name__ == "__main__":
    main()
