#!/usr/bin/env python3
"""Say what a photograph shows, with ResNet-50 from PyTorch.

    classify.py photo.jpg

Needs: pillow torch transformers.
"""

import argparse

import eyrie
import torch
from PIL import Image, ImageOps
from transformers import AutoImageProcessor, ResNetForImageClassification

NAME = "microsoft/resnet-50"


def main() -> None:
    parser = argparse.ArgumentParser(description="Say what a photograph shows.")
    parser.add_argument("photograph")
    photograph = ImageOps.exif_transpose(Image.open(parser.parse_args().photograph)).convert("RGB")

    net = ResNetForImageClassification.from_pretrained(NAME).eval()
    pixels = AutoImageProcessor.from_pretrained(NAME)(photograph, return_tensors="pt").pixel_values

    model = eyrie.compile(torch.export.export(net, (pixels,)))
    best = torch.from_numpy(model(pixels))[0].softmax(0).topk(3)
    for probability, n in zip(best.values.tolist(), best.indices.tolist()):
        print(f"{probability:.1%} {net.config.id2label[n]}")


if __name__ == "__main__":
    main()
