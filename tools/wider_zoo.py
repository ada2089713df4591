#!/usr/bin/env python3
"""Build a second zoo, of other kinds of model than the headline ones, for race.py.

    wider_zoo.py DIR [NAME ...]

It guards against tuning for nine models. All have seeded weights, and need torch, torchvision,
timm, transformers and onnxscript.
"""

from pathlib import Path
from typing import Any

import numpy as np
from zoo import Cases, Maker, export, main, normal, seeded, tokens


def vision(name: str, size: int) -> Maker:
    """One of timm's image classifiers."""

    def make(path: Path) -> Cases:
        import timm
        import torch

        torch.manual_seed(0)
        image = normal(1, 3, size, size)
        export(seeded(timm.create_model(name), image), lambda m, x: m(x), [image], path)
        return {f"1x{size}": [image]}

    make.__name__ = name.split("_patch")[0]
    return make


def untrained(kind: str, **settings: Any) -> Any:
    import torch
    from transformers import AutoConfig, AutoModel

    torch.manual_seed(0)
    return AutoModel.from_config(
        AutoConfig.for_model(kind, **settings), attn_implementation="eager"
    )


def lengths(count: int) -> list[dict[int, Any]]:
    from torch.export import Dim

    return [{0: Dim.DYNAMIC, 1: Dim.DYNAMIC}] * count


def gpt2(path: Path) -> Cases:
    def logits(model: Any, ids: Any, mask: Any) -> Any:
        return model(ids, attention_mask=mask, use_cache=False)[0] @ model.wte.weight.T

    export(untrained("gpt2", n_layer=4), logits, tokens(2, 8), path, lengths(2))
    return {"1x8": tokens(1, 8), "1x300": tokens(1, 300)}


def t5(path: Path) -> Cases:
    def decode(model: Any, ids: Any, mask: Any, target: Any) -> Any:
        return model(ids, mask, decoder_input_ids=target, use_cache=False)[0]

    export(untrained("t5"), decode, [*tokens(2, 16), tokens(2, 8)[0]], path, lengths(3))
    return {"1x128": [*tokens(1, 128), tokens(1, 24)[0]]}


def wav2vec2(path: Path) -> Cases:
    model = untrained("wav2vec2", num_hidden_layers=3)
    export(model, lambda m, x: m(x)[0], [normal(2, 16000)], path, lengths(1))
    return {"3s": [normal(1, 48000)]}


def lstm(path: Path) -> Cases:
    import torch

    torch.manual_seed(0)
    frames = normal(200, 1, 80)
    export(torch.nn.LSTM(80, 256, 2, bidirectional=True), lambda m, x: m(x)[0], [frames], path)
    return {"200": [frames]}


def unet(path: Path) -> Cases:
    """Double convolutions with group norm, pooled down and transposed up, with skips."""
    import torch
    from torch import nn
    from torch.export import Dim

    def block(wide: int, narrow: int) -> Any:
        steps = [
            [nn.Conv2d(width, narrow, 3, padding=1), nn.GroupNorm(8, narrow), nn.SiLU()]
            for width in (wide, narrow)
        ]
        return nn.Sequential(*steps[0], *steps[1])

    def segment(model: Any, x: Any) -> Any:
        down, up, merge, head = model
        skips = [down[0](x)]
        for layer in down[1:]:
            skips.append(layer(nn.functional.max_pool2d(skips[-1], 2)))
        x = skips.pop()
        for grow, layer in zip(up, merge, strict=True):
            x = layer(torch.cat([skips.pop(), grow(x)], 1))
        return head(x)

    torch.manual_seed(0)
    down = nn.ModuleList([block(3, 32), block(32, 64), block(64, 128), block(128, 256)])
    up = nn.ModuleList(nn.ConvTranspose2d(2 * n, n, 2, 2) for n in (128, 64, 32))
    merge = nn.ModuleList(block(2 * n, n) for n in (128, 64, 32))
    model = nn.ModuleList([down, up, merge, nn.Conv2d(32, 2, 1)])
    axes = [{2: 8 * Dim("h"), 3: 8 * Dim("w")}]
    export(model, segment, [normal(1, 3, 64, 96)], path, axes)
    return {"1x192": [normal(1, 3, 192, 192)]}


def detector(path: Path) -> Cases:
    """A one-stage detector: split-and-join blocks, a pooling pyramid, a top-down neck, heads."""
    import torch
    from torch import nn

    def conv(wide: int, narrow: int, window: int = 1, stride: int = 1) -> Any:
        linear = nn.Conv2d(wide, narrow, window, stride, window // 2, bias=False)
        return nn.Sequential(linear, nn.BatchNorm2d(narrow), nn.SiLU())

    class Split(nn.Module):
        def __init__(self, wide: int, narrow: int) -> None:
            super().__init__()
            half = narrow // 2
            self.enter, self.leave = conv(wide, narrow), conv(3 * half, narrow)
            self.inner = nn.Sequential(conv(half, half, 3), conv(half, half, 3))

        def forward(self, x: Any) -> Any:
            a, b = self.enter(x).chunk(2, 1)
            return self.leave(torch.cat([a, b, b + self.inner(b)], 1))

    class Detector(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.stem, self.pyramid = conv(3, 16, 3, 2), conv(1024, 256)
            self.stages = nn.ModuleList(
                nn.Sequential(conv(n // 2, n, 3, 2), Split(n, n)) for n in (32, 64, 128, 256)
            )
            self.neck = nn.ModuleList([Split(384, 128), Split(192, 64)])
            self.heads = nn.ModuleList(
                nn.Sequential(conv(n, 80, 3), conv(80, 80, 3), nn.Conv2d(80, 84, 1))
                for n in (256, 128, 64)
            )

        def forward(self, x: Any) -> Any:
            levels = [self.stem(x)]
            for stage in self.stages:
                levels.append(stage(levels[-1]))
            pooled = [levels.pop()]
            for _ in range(3):
                pooled.append(nn.functional.max_pool2d(pooled[-1], 5, 1, 2))
            maps = [self.pyramid(torch.cat(pooled, 1))]
            for layer in self.neck:
                larger = nn.functional.interpolate(maps[-1], scale_factor=2)
                maps.append(layer(torch.cat([larger, levels.pop()], 1)))
            found = [head(x).flatten(2) for head, x in zip(self.heads, maps, strict=True)]
            return torch.cat(found, 2).sigmoid()

    torch.manual_seed(0)
    image = normal(1, 3, 640, 640)
    export(seeded(Detector(), np.zeros((1, 3, 128, 128))), lambda m, x: m(x), [image], path)
    return {"1x640": [image]}


MODELS: list[Maker] = [
    detector,
    unet,
    vision("convnext_tiny", 224),
    vision("efficientnet_b0", 224),
    gpt2,
    t5,
    wav2vec2,
    lstm,
    vision("swin_tiny_patch4_window7_224", 224),
    vision("densenet121", 224),
    vision("regnety_008", 224),
]

if __name__ == "__main__":
    main(MODELS)
