"""Well-known architectures with seeded weights, so that a race needs no download."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torchvision
import transformers


@dataclass
class Case:
    """A model at batch 1. A decoder's `cache` follows its inputs, and comes back longer."""

    model: Any
    call: Callable[..., tuple[Any, ...]]
    inputs: list[Any]
    cache: int = 0
    dynamic: list[dict[int, Any]] | None = None

    def module(self) -> Any:
        call = self.call

        class Wrapper(torch.nn.Module):
            def __init__(self, model: Any) -> None:
                super().__init__()
                self.model = model

            def forward(self, *inputs: Any) -> tuple[Any, ...]:
                return call(self.model, *inputs)

        return Wrapper(self.model).eval()


def tokens(length: int) -> Any:
    return torch.randint(1000, 30000, (1, length))


def encoder(**sizes: int) -> Case:
    model = transformers.BertModel(transformers.BertConfig(**sizes), add_pooling_layer=False)
    mask = torch.ones(1, 128, dtype=torch.int64)
    return Case(model, lambda m, ids, mask: (m(ids, mask)[0],), [tokens(128), mask])


def classifier(model: Any) -> Case:
    """Live batch-norm statistics keep an untrained network's outputs from vanishing."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        model.train()(torch.randn(4, 3, 224, 224))
    return Case(model, lambda m, image: (m(image),), [torch.randn(1, 3, 224, 224)])


def minilm() -> Case:
    return encoder(hidden_size=384, num_hidden_layers=6, intermediate_size=1536)


def bert() -> Case:
    return encoder()


def resnet50() -> Case:
    model = torchvision.models.resnet50()
    # Otherwise each block doubles the signal, and the rounding errors with it.
    for block in model.modules():
        if isinstance(block, torchvision.models.resnet.Bottleneck):
            torch.nn.init.constant_(block.bn3.weight, 0.2)
    return classifier(model)


def mobilenetv2() -> Case:
    return classifier(torchvision.models.mobilenet_v2())


def vit() -> Case:
    model = transformers.ViTModel(transformers.ViTConfig(), add_pooling_layer=False)
    return Case(model, lambda m, image: (m(image)[0],), [torch.randn(1, 3, 224, 224)])


def whisper_encoder() -> Case:
    model = transformers.WhisperModel(transformers.WhisperConfig()).encoder
    return Case(model, lambda m, mel: (m(mel)[0],), [torch.randn(1, 80, 3000)])


def smollm2_decode() -> Case:
    """One token of SmolLM2-135M's shape, after 128."""
    layers = 30
    config = transformers.LlamaConfig(
        vocab_size=49152,
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=layers,
        num_attention_heads=9,
        num_key_value_heads=3,
        tie_word_embeddings=True,
    )

    def step(model: Any, ids: Any, *past: Any) -> tuple[Any, ...]:
        cache = transformers.DynamicCache()
        for layer in range(layers):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        out = model(ids, past_key_values=cache, use_cache=True)
        return out.logits, *(t for kv in out.past_key_values.layers for t in (kv.keys, kv.values))

    past = [torch.randn(1, 3, 128, 64) for _ in range(2 * layers)]
    axes: list[dict[int, Any]] = [{}, *[{2: torch.export.Dim.DYNAMIC}] * len(past)]
    return Case(transformers.LlamaForCausalLM(config), step, [tokens(1), *past], len(past), axes)


MODELS = {
    make.__name__: make
    for make in [minilm, bert, vit, whisper_encoder, resnet50, mobilenetv2, smollm2_decode]
}
