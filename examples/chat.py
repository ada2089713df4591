#!/usr/bin/env python3
"""Chat with SmolLM2, a line at a time. The first run compiles it to smollm2.eyr.

    echo "What is the capital of France?" | chat.py

Needs: torch transformers.
"""

import sys
from pathlib import Path
from typing import Any

import eyrie
import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODULE = Path("smollm2.eyr")
LONGEST_REPLY = 256


class Step(torch.nn.Module):
    """From new tokens and each layer's keys and values, to logits and longer keys and values."""

    def __init__(self) -> None:
        super().__init__()
        self.net = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)

    def forward(self, tokens: Any, past: list[Any]) -> list[Any]:
        cache = DynamicCache(zip(past[::2], past[1::2]))
        logits = self.net(tokens, past_key_values=cache, logits_to_keep=1).logits
        return [logits, *(half for layer in cache.layers for half in (layer.keys, layer.values))]


def compile_step() -> eyrie.Module:
    step = Step().eval()
    config, new, old = step.net.config, torch.export.Dim.DYNAMIC, torch.export.Dim("past")
    shape = (1, config.num_key_value_heads, 8, config.head_dim)
    past = [torch.zeros(shape) for _ in range(2 * config.num_hidden_layers)]
    sizes = ({1: new}, [{2: old}] * len(past))
    tokens = torch.zeros(1, 4, dtype=torch.int64)
    return eyrie.compile(torch.export.export(step, (tokens, past), dynamic_shapes=sizes))


def main() -> None:
    if not MODULE.exists():
        compile_step().save(MODULE)
    step = eyrie.load(MODULE).main
    tokenizer = AutoTokenizer.from_pretrained(NAME)
    shapes = [[n if isinstance(n, int) else 0 for n in spec.shape] for spec in step.inputs[1:]]
    past = [np.zeros(shape, np.float32) for shape in shapes]

    turn = "<|im_start|>system\nYou are a helpful assistant."
    print("Type a message; Ctrl-D ends.", file=sys.stderr)
    for line in sys.stdin:
        turn += f"<|im_end|>\n<|im_start|>user\n{line.strip()}<|im_end|>\n<|im_start|>assistant\n"
        tokens, shown = tokenizer.encode(turn), ""
        reply: list[int] = []
        while True:
            # Results that go back in as they came let the cache grow in place.
            logits, *past = step.resident([tokens], *past)
            tokens = [int(np.asarray(logits).argmax())]
            if tokens == [tokenizer.eos_token_id] or len(reply) == LONGEST_REPLY:
                break
            reply += tokens
            # A token may end in the middle of a character.
            text = tokenizer.decode(reply).rstrip("\N{REPLACEMENT CHARACTER}")
            print(text[len(shown) :], end="", flush=True)
            shown = text
        print(flush=True)
        turn = ""


if __name__ == "__main__":
    main()
