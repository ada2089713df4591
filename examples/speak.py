#!/usr/bin/env python3
"""Read a text aloud into a WAV file, with Piper.

    speak.py "Hello from the eyrie." hello.wav

Needs: huggingface_hub, and the program espeak-ng.
"""

import argparse
import json
import subprocess
import wave
from pathlib import Path

import eyrie
import numpy as np
from huggingface_hub import hf_hub_download

REPOSITORY = "rhasspy/piper-voices"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def clauses(text: str, language: str) -> list[str]:
    """The phonemes of each clause."""
    command = ["espeak-ng", "-q", "--ipa", "-v", language, "--stdin"]
    phonemes = subprocess.check_output(command, input=text, encoding="utf-8")
    return [line.strip() for line in phonemes.splitlines() if line.strip()]


def main() -> None:
    parser = argparse.ArgumentParser(description="Read a text aloud into a WAV file.")
    parser.add_argument("text")
    parser.add_argument("wav")
    args = parser.parse_args()

    model = eyrie.compile(f"hf:{REPOSITORY}/{VOICE}")
    config = json.loads(Path(hf_hub_download(REPOSITORY, f"{VOICE}.json")).read_bytes())
    table, rate = config["phoneme_id_map"], config["audio"]["sample_rate"]
    scales = [config["inference"][name] for name in ("noise_scale", "length_scale", "noise_w")]

    with wave.open(args.wav, "wb") as wav:
        wav.setparams((1, 2, rate, 0, "NONE", ""))
        for clause in clauses(args.text, config["espeak"]["voice"]):
            # ^ and $ mark the ends, and _ goes between the phonemes.
            symbols = "_".join(symbol for symbol in f"^{clause}.$" if symbol in table)
            ids = [n for symbol in symbols for n in table[symbol]]
            # The model decides how long the sound is.
            sound = model([ids], [len(ids)], scales).ravel()
            wav.writeframes((sound.clip(-1, 1) * 32767).astype(np.int16).tobytes())
        print(f"{args.wav}: {wav.getnframes() / rate:.1f} s")


if __name__ == "__main__":
    main()
