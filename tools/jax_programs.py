#!/usr/bin/env python3
"""Export programs from JAX, and compare eyrie's answers and times with those of `jax.jit` and IREE.

    jax_programs.py [PROGRAM ...] [--time] [--threads 2] [--keep DIR] [--flag=FLAG ...]

Each program of jax_models.py is exported with `jax.export`, compiled once, and run on every case.
A training step is fed its own results, and its loss must fall as JAX's does. The dispatches are
checked too: softmax, attention and layer norm must each be one, and no long sum may be kept in
order. Exits 1 unless all of that holds. Flags go to `eyrie compile`.

--time adds the median latency of each engine on the first case, pinned to the same cores. eyrie
runs its build for any size. The others compile for that case's sizes, as IREE rejects these exports
when they are symbolic.
--keep leaves the MLIR and the modules in DIR.

Needs numpy and jax; for --time also iree-base-compiler and iree-base-runtime.
The eyrie binary is $EYRIE, or else the one on PATH.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from race import DEFAULT_TOLERANCE, IREE_FLAGS, IREE_TUNING, SECONDS, Outputs, shell, timed

if TYPE_CHECKING:
    from jax_models import Program

EYRIE = os.environ.get("EYRIE", "eyrie")
TRAINING_STEPS = 30
# Adam divides by the size of each gradient, so rounding in the smallest ones shows in the weights.
TRAINING_TOLERANCE = 1e-3


def export(program: "Program", shapes: list[str], path: Path) -> None:
    import jax

    first = program.cases[0]
    specs = jax.export.symbolic_args_specs(first, shapes) if shapes else first
    path.write_text(jax.export.export(jax.jit(program.function))(*specs).mlir_module())


def jitted(program: "Program") -> Callable[[Outputs], Outputs]:
    import jax

    function = jax.jit(program.function)
    return lambda inputs: jax.tree.leaves(jax.block_until_ready(function(*inputs)))


def input_flags(inputs: Outputs, folder: Path) -> list[str]:
    for n, array in enumerate(inputs):
        np.save(folder / f"input_{n}.npy", array)
    return [f"--input=@{folder}/input_{n}.npy" for n in range(len(inputs))]


def call(command: list[object], inputs: Outputs, count: int, folder: Path) -> Outputs:
    files = [folder / f"output_{n}.npy" for n in range(count)]
    shell(*command, *input_flags(inputs, folder), *(f"--output=@{file}" for file in files))
    return [np.load(file) for file in files]


def compare(outputs: Outputs, expected: Outputs, tolerance: float = DEFAULT_TOLERANCE) -> float:
    """The largest relative L2 error of an output. Integers must be equal."""
    worst = 0.0
    for n, (got, want) in enumerate(zip(outputs, map(np.asarray, expected), strict=True)):
        if (got.shape, got.dtype) != (want.shape, want.dtype):
            raise RuntimeError(f"output {n} is {got.dtype}{got.shape}")
        if want.dtype.kind == "f":
            error = float(np.linalg.norm(got - want)) / max(float(np.linalg.norm(want)), 1e-30)
        else:
            error = float(np.any(got != want))
        if not error <= tolerance:
            raise RuntimeError(f"output {n} is off by {error:.0e}")
        worst = max(worst, error)
    return worst


def check_values(program: "Program", module: Path) -> str:
    reference, run = jitted(program), [EYRIE, "run", module]
    tolerance = TRAINING_TOLERANCE if program.carried else DEFAULT_TOLERANCE
    errors, losses = [], []
    for case in program.cases:
        ours, theirs, n = case, case, program.carried
        for _ in range(TRAINING_STEPS if n else 1):
            theirs = reference(theirs[:n] + case[n:])
            ours = call(run, ours[:n] + case[n:], len(theirs), module.parent)
            errors.append(compare(ours, theirs, tolerance))
            losses.append(ours[-1])
    if not program.carried:
        return f"error {max(errors):.0e}"
    if not losses[-1] < losses[0] / 2:
        raise RuntimeError(f"the loss goes from {losses[0]:.3f} to {losses[-1]:.3f}")
    return f"error {max(errors):.0e}, loss {losses[0]:.3f} to {losses[-1]:.3f}"


def check_dispatches(name: str, flow: str) -> str:
    dispatches = [found[2] for found in re.finditer(r"(?ms)^( *)%[^\n]* dispatch (.*?)^\1}", flow)]
    if re.search(r"fold \[[^]]*\] {[^}]*mul\(", flow):
        raise RuntimeError("a sum of products is kept in order")
    if name == "transformer":
        # Attention reduces for its scores, their maximum, their sum and its result.
        for operation, reductions in [("exp(", 4), ("sqrt(", 2)]:
            found = {text.count("reduce [") for text in dispatches if operation in text}
            if found != {reductions}:
                raise RuntimeError(f"the dispatches with {operation}) hold {found} reductions")
    return f"{len(dispatches)} dispatches"


def time_iree(text: Path, inputs: Outputs, expected: Outputs, threads: int) -> str:
    """The faster of its tuned and its plain build, of those that are right."""
    tools, module, times = Path(sys.executable).parent, text.with_suffix(".vmfb"), []
    flags = [f"--module={module}", "--function=main", "--device=local-task"]
    flags.append(f"--task_topology_group_count={threads}")
    for tuning in [IREE_TUNING, []]:
        try:
            shell(tools / "iree-compile", text, *IREE_FLAGS, *tuning, "-o", module)
            outputs = call([tools / "iree-run-module", *flags], inputs, len(expected), text.parent)
            compare(outputs, expected, TRAINING_TOLERANCE)
            bench = [*flags, *input_flags(inputs, text.parent), "--benchmark_format=json"]
            bench += ["--benchmark_repetitions=5", "--benchmark_min_time=0.3s"]
            report = json.loads(shell(tools / "iree-benchmark-module", *bench))["benchmarks"]
            times += [row["real_time"] for row in report if row.get("aggregate_name") == "median"]
        except RuntimeError as failure:
            print(f"  iree on {text.stem}: {failure}".replace("\n", " "), file=sys.stderr)
    return f"{min(times):.2f} ms" if times else "fails"


def race(program: "Program", module: Path, threads: int) -> str:
    import jax

    inputs, reference = program.cases[0], jitted(program)
    flags = [*input_flags(inputs, module.parent), f"--threads={threads}", f"--seconds={SECONDS}"]
    ours = json.loads(shell(EYRIE, "bench", module, *flags, "--json"))["median_ms"]
    resident = jax.device_put(inputs)
    theirs, expected = timed(lambda: reference(resident))
    fixed = module.with_suffix(".fixed.mlir")
    export(program, [], fixed)
    iree = time_iree(fixed, inputs, expected, threads)
    return f"eyrie {ours:.2f} ms, jax.jit {theirs:.2f} ms, iree {iree}"


def examine(name: str, program: "Program", folder: Path, args: argparse.Namespace) -> str:
    text, module = folder / f"{name}.mlir", folder / f"{name}.eyr"
    export(program, program.shapes, text)
    shell(EYRIE, "compile", text, "-o", module, *args.flag)
    flow = shell(EYRIE, "compile", text, "--compile-to=flow", *args.flag)
    findings = [check_values(program, module), check_dispatches(name, flow)]
    return "; ".join(findings + ([race(program, module, args.threads)] if args.time else []))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("programs", nargs="*")
    parser.add_argument("--time", action="store_true")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--flag", action="append", default=[])
    args = parser.parse_intermixed_args()
    # JAX has no setting for its number of threads: it takes the cores that it may use.
    if args.time and sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.threads])
    os.environ.update(JAX_PLATFORMS="cpu")
    from jax_models import PROGRAMS, build

    if unknown := set(args.programs) - set(PROGRAMS):
        parser.error(f"no program is called {unknown.pop()}; there are {', '.join(PROGRAMS)}")
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for name in args.programs or PROGRAMS:
            try:
                print(f"{name:12} {examine(name, build(name), folder, args)}", flush=True)
            except RuntimeError as failure:
                print(f"{name:12} FAILS: {failure}", flush=True)
                failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
