"""Check eyrie on a machine with an NVIDIA GPU, which needs no Rust, toolkit or network.

    python -m tools.gpu pack DIR [--vectors FOLDER]    in the checkout: builds, and fills DIR
    python -m tools.gpu check [--every N] [STEP ...]   in DIR, once it is on that machine

The steps are `hal` (the HAL's suite), `state` (caches and globals), `released` (a module that was
compiled for the first release), `properties` (random graphs against the reference interpreter),
`onnx` and `stablehlo` (the conformance cases, or every Nth), and `race`. That machine needs numpy
and onnx, and what tools/gpu/race.py names.
Exits 1 if a step fails.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = {"conformance": "hal"} | {it: it for it in ["eyrie", "properties", "released", "state"]}
STEPS = ["hal", "state", "released", "properties", "onnx", "stablehlo", "race"]


def output(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def pack(folder: Path, vectors: Path | None) -> None:
    (folder / "bin").mkdir(parents=True, exist_ok=True)
    build = "cargo build --release --message-format=json-render-diagnostics"
    build += " -p eyrie -p eyrie-hal-cuda -p eyrie-compiler -p eyrie-differential"
    build += " --bin eyrie --test conformance --test properties --test released --test state"
    for message in map(json.loads, output(*build.split()).splitlines()):
        if message.get("executable") and (name := PROGRAMS.get(message["target"]["name"])):
            shutil.copy(message["executable"], folder / "bin" / name)
    toolchain = Path(output("rustc", "--print", "sysroot").strip())
    shutil.copy(next(toolchain.glob("lib/libLLVM.so.*")), folder / "bin")
    shutil.copytree(ROOT / "tools", folder / "tools", dirs_exist_ok=True)
    if vectors:
        shutil.copytree(vectors, folder / "stablehlo", dirs_exist_ok=True)


def check(steps: list[str], every: int) -> None:
    programs = ROOT / "bin"
    os.environ.update(EYRIE=str(programs / "eyrie"), EYRIE_LLVM=str(programs))
    conformance = [sys.executable, "tools/conformance.py", f"--every={every}", "--at-least=99"]
    conformance += ["--flag=--target=cuda", "--flag=--device=cuda"]
    commands = {
        "hal": [str(programs / "hal"), "--quiet", "--ignored", "on_cuda"],
        "state": [str(programs / "state"), "--quiet", "--ignored", "on_cuda"],
        "released": [str(programs / "released"), "--quiet", "--ignored", "on_cuda"],
        "properties": [str(programs / "properties"), "--quiet", "--ignored", "on_cuda"],
        "onnx": [*conformance, "onnx"],
        "stablehlo": [*conformance, "stablehlo"],
        "race": [sys.executable, "-m", "tools.gpu.race"],
    }
    subprocess.run([programs / "eyrie", "devices"], check=True)
    failed = []
    for step in steps:
        print(f"\n== {step}", flush=True)
        if step == "stablehlo" and not (ROOT / step).is_dir():
            print("NOT RUN: no --vectors were packed")
        elif subprocess.run(commands[step], cwd=ROOT, check=False).returncode:
            failed.append(step)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    packing, checking = commands.add_parser("pack"), commands.add_parser("check")
    packing.add_argument("folder", type=Path)
    packing.add_argument("--vectors", type=Path, help="StableHLO's test vectors")
    checking.add_argument("steps", nargs="*", default=STEPS)
    checking.add_argument("--every", type=int, default=1)
    args = parser.parse_args()
    if args.command == "pack":
        pack(args.folder, args.vectors)
    elif unknown := set(args.steps) - set(STEPS):
        parser.error(f"the steps are {', '.join(STEPS)}, not {', '.join(unknown)}")
    else:
        check(args.steps, args.every)


if __name__ == "__main__":
    main()
