#!/usr/bin/env python3
"""Reads many digits with Ray Data. The model is compiled once, and each actor loads it once.

    ray_batch.py [--rows N] [--actors N] [--address HOST:PORT]

With no address it starts a cluster on this machine. Needs eyrie-ml and ray[data].
"""

import argparse
import os
import tempfile
import uuid
from pathlib import Path
from typing import Any

import eyrie
import numpy as np

DIGITS = Path(__file__).parent / "digits"
IMAGES = {2: "two.npy", 4: "four.npy", 7: "seven.npy"}


class Reader:
    """Ray makes one for each actor. The module comes pickled, so no worker compiles anything."""

    def __init__(self, module: eyrie.Module) -> None:
        self.module, self.load = module, uuid.uuid4().hex

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        digit, _ = self.module(batch["image"])
        return {"is_right": digit == batch["label"], "load": [self.load] * len(digit)}


def keep_local(home: str) -> None:
    """Keeps Ray on the loopback address, and stops it from reporting usage or asking for a cloud.

    It asks the clouds' metadata servers unless it finds a cluster's description in the home folder.
    """
    Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    os.environ.setdefault("PYTHONUSERBASE", os.path.expanduser("~/.local"))
    os.environ.update(HOME=home, RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=30_000)
    parser.add_argument("--actors", type=int, default=2)
    parser.add_argument("--address")
    arguments = parser.parse_args()

    # Other machines may lack some of this one's instructions. Each takes the first that it can run.
    target = ["x86-64-v4", "x86-64-v3", "aarch64"] if arguments.address else "host"
    module = eyrie.compile(DIGITS / "model.onnx", target=target, threads=1)
    labels = np.array(list(IMAGES))
    images = np.concatenate([np.load(DIGITS / name) for name in IMAGES.values()])

    def scan(batch: dict[str, Any]) -> dict[str, Any]:
        """Stands in for `ray.data.read_images` and the like."""
        chosen = batch["id"] % len(labels)
        return {"image": images[chosen], "label": labels[chosen]}

    with tempfile.TemporaryDirectory() as home:
        local = {"address": "local", "num_cpus": arguments.actors + 1, "include_dashboard": False}
        if not arguments.address:
            keep_local(home)
        # Only now, since it reads the environment as it is imported.
        import ray

        with ray.init(**({"address": arguments.address} if arguments.address else local)):
            rows = ray.data.range(arguments.rows, override_num_blocks=8 * arguments.actors)
            results = rows.map_batches(scan).map_batches(
                Reader,
                fn_constructor_args=[module],
                compute=ray.data.ActorPoolStrategy(size=arguments.actors),
                batch_size=512,
            )
            right, loads = 0, set()
            for batch in results.iter_batches():
                right += int(batch["is_right"].sum())
                loads.update(batch["load"])
    print(f"{right} of {arguments.rows} right; loads: {len(loads)}")


if __name__ == "__main__":
    main()
