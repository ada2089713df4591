#!/usr/bin/env python3
"""Time a call from Python of a module that adds two vectors of one element.

    call_cost.py [MODULE.eyr]

It also saves the module there. For the same call from Rust, give that file's absolute path to
`cargo bench -p eyrie-runtime --bench overhead --`. Needs eyrie-ml.
"""

import statistics
import sys
import timeit

import eyrie
import numpy as np

ADD = """
func.func @main(%x: tensor<1xf32> loc("x"), %y: tensor<1xf32> loc("y")) -> tensor<1xf32> {
  %sum = stablehlo.add %x, %y : tensor<1xf32>
  return %sum : tensor<1xf32>
}
"""
CALLS = ["add(x, x)", "add(x=x, y=x)", "add(x, x, out=out)", "session.run(None, {'x': x, 'y': x})"]
BATCH = 200


def main() -> None:
    add = eyrie.compile(ADD)
    for path in sys.argv[1:]:
        add.save(path)
    x, out = np.ones(1, np.float32), np.ones(1, np.float32)
    names = {"add": add, "session": eyrie.InferenceSession(ADD), "x": x, "out": out}
    for call in CALLS:
        seconds = statistics.median(timeit.repeat(call, globals=names, number=BATCH, repeat=1000))
        print(f"{call:40}{1e6 * seconds / BATCH:6.2f} µs")


if __name__ == "__main__":
    main()
