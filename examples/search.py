#!/usr/bin/env python3
"""Find the paragraphs that best answer a question, by meaning, with MiniLM.

    search.py "how do I make it faster?" docs/*.md

Needs: huggingface_hub tokenizers.
"""

import argparse
import re
from pathlib import Path

import eyrie
import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
BATCH = 16


def embed(texts: list[str]) -> NDArray[np.float32]:
    """A vector of length 1 for each text."""
    model = eyrie.compile(f"hf:{REPOSITORY}/onnx/model.onnx")
    tokenizer = Tokenizer.from_pretrained(REPOSITORY)
    tokenizer.enable_padding()
    tokenizer.enable_truncation(256)
    batches = []
    for start in range(0, len(texts), BATCH):
        encoded = tokenizer.encode_batch(texts[start : start + BATCH])
        ids = np.array([text.ids for text in encoded])
        mask = np.array([text.attention_mask for text in encoded])
        # One module serves every batch and every length.
        states = model(input_ids=ids, attention_mask=mask, token_type_ids=np.zeros_like(ids))
        batches.append(states.sum(axis=1, where=mask[:, :, None] == 1))
    vectors = np.concatenate(batches)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Search text files by meaning.")
    parser.add_argument("question")
    parser.add_argument("files", nargs="+", type=Path)
    args = parser.parse_args()

    paragraphs = [
        (file, " ".join(paragraph.split()))
        for file in args.files
        for paragraph in re.split(r"\n\s*\n", file.read_text("utf-8-sig", "replace"))
        if paragraph.strip()
    ]
    vectors = embed([args.question, *(text for _, text in paragraphs)])
    scores = vectors[1:] @ vectors[0]
    for n in np.argsort(-scores)[:3]:
        file, text = paragraphs[n]
        print(f"{scores[n]:.2f} {file}: {text[:200]}")


if __name__ == "__main__":
    main()
