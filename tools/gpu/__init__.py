"""Checks that need an NVIDIA GPU. `python -m tools.gpu --help` says how to run them."""
