#!/usr/bin/env python3
"""Run the Python examples as a user would, and check what they give.

    examples.py [NAME ...]

Needs the eyrie package, the network, and all that the examples need.
"""

import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"


def run(folder: Path, name: str, *arguments: str, typed: str = "") -> list[str]:
    command = [sys.executable, str(EXAMPLES / f"{name}.py"), *arguments]
    printed = subprocess.check_output(command, cwd=folder, input=typed, encoding="utf-8")
    print(printed, end="")
    return printed.splitlines()


def search(folder: Path) -> None:
    """The answer shares no word with the question, is in the second batch, and gets padded."""
    others = [f"Train {n} leaves what was once platform {n + 3}." for n in range(20)]
    notes = [*others, "Eagles hunt rabbits and fish.", "Birds of a feather flock together."]
    text = "\r\n\r\n".join(notes)
    (folder / "notes.txt").write_bytes(text.encode("utf-8-sig"))
    best = run(folder, "search", "What do raptors eat?", "notes.txt")[0]
    assert best.endswith("notes.txt: Eagles hunt rabbits and fish."), best


def classify(folder: Path) -> None:
    """The three likeliest classes of a sample photograph are those that PyTorch itself gives."""
    from sklearn.datasets import load_sample_images
    from transformers import pipeline

    path = load_sample_images().filenames[0]
    lines = [line.split("% ") for line in run(folder, "classify", path)]
    best = pipeline("image-classification", "microsoft/resnet-50", device="cpu")(path, top_k=3)
    assert [label for _, label in lines] == [it["label"] for it in best]
    assert np.allclose([float(p) / 100 for p, _ in lines], [it["score"] for it in best], atol=1e-3)


def chat(folder: Path) -> None:
    """The second answer needs the first turn's keys and values."""
    typed = "What is the capital of France?\nWhich river flows through that city?\n"
    first, *rest = run(folder, "chat", typed=typed)
    assert "Paris" in first and "Seine" in " ".join(rest)


def speak(folder: Path) -> None:
    run(folder, "speak", "An eyrie is the nest of an eagle, high on a cliff.", "speech.wav")
    with wave.open(str(folder / "speech.wav")) as wav:
        rate, sound = wav.getframerate(), np.frombuffer(wav.readframes(1 << 30), np.int16) / 32767
    assert 2 < len(sound) / rate < 6
    # Speech, unlike silence, a tone or noise, swells and fades, and has its power at low pitches.
    loudness = sound[: len(sound) // 512 * 512].reshape(-1, 512).std(axis=1)
    assert np.quantile(loudness, 0.9) > max(0.03, 10 * np.quantile(loudness, 0.1)), loudness
    power, pitch = np.abs(np.fft.rfft(sound)) ** 2, np.fft.rfftfreq(len(sound), 1 / rate)
    assert power[(pitch > 80) & (pitch < 2000)].sum() > 0.6 * power.sum()


def learn(folder: Path) -> None:
    right = run(folder, "learn")[-1].partition("%")[0]
    assert float(right) > 90, right


def main() -> None:
    known = {check.__name__: check for check in (search, classify, chat, speak, learn)}
    if set(sys.argv[1:]) - set(known):
        sys.exit(f"{__doc__}\nNames: {' '.join(known)}")
    for name in sys.argv[1:] or known:
        start = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            known[name](Path(folder))
        print(f"{name} passed in {time.monotonic() - start:.0f} s\n", flush=True)


if __name__ == "__main__":
    main()
