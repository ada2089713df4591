#!/usr/bin/env python3
"""Compare the torch.compile backend with eager mode, on PyTorch's own samples for its operators.

    torch_operators.py [--dtype float32] [--samples 12] [--dynamic] [NAME ...]

With no names, it takes the operators that have a lowering, and those of torch.nn.functional that
models most use. An operator's samples are one graph. Exits 1 if any differs or fails to compile.

Needs eyrie-ml, torch and expecttest.
"""

import argparse
import copy
import random
import sys
import warnings
from typing import Any

import torch
from eyrie._torch.lowering import LOWERINGS
from torch.testing._internal.common_methods_invocations import op_db

COMPOSITES = """__getitem__ matmul einsum softmax log_softmax split chunk stack tril roll all std
masked_fill floor_divide to unbind index_copy select_scatter conv1d conv2d conv3d conv_transpose1d
conv_transpose2d linear layer_norm group_norm batch_norm instance_norm rms_norm max_pool1d
max_pool2d avg_pool2d adaptive_avg_pool2d interpolate pad scaled_dot_product_attention normalize
elu softplus hardsigmoid relu6 glu"""
# Their results are not determined.
UNSETTLED = {"empty", "empty_permuted"}


def compare(op: Any, dtype: Any, count: int, dynamic: bool) -> str:
    samples = list(op.sample_inputs("cpu", dtype))
    samples = random.Random(0).sample(samples, min(count, len(samples)))
    cases = [(sample.input, *sample.args) for sample in samples]
    options, function = [sample.kwargs for sample in samples], op.op

    def run(cases: list[Any]) -> list[Any]:
        return [function(*case, **named) for case, named in zip(cases, options)]

    # Some operators change their arguments.
    expected = run(copy.deepcopy(cases))
    torch.compiler.reset()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = torch.compile(run, backend="eyrie", dynamic=dynamic)(cases)
    # The order of a sum is free, which matters where its terms cancel.
    tolerance = {"rtol": 1e-4, "atol": 1e-4} if dtype == torch.float32 else {}
    for sample, ours, theirs in zip(samples, found, expected, strict=True):
        if op.name == "topk" and not dtype.is_floating_point:
            # Equal elements may come in any order.
            ours, theirs = ours.values, theirs.values
        try:
            torch.testing.assert_close(ours, theirs, equal_nan=True, **tolerance)
        except AssertionError as error:
            raise AssertionError(f"{sample.summary()}: {error}") from None
    if not torch._dynamo.utils.counters.pop("aot_autograd", None):
        return "PyTorch traced nothing"
    return "; ".join({str(w.message) for w in caught if str(w.message).startswith("eyrie")})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--dtype", default="float32", type=lambda name: getattr(torch, name))
    parser.add_argument("--samples", type=int, default=12)
    parser.add_argument("--dynamic", action="store_true")
    arguments = parser.parse_args()
    usual = {op.overloadpacket.__name__ for op in LOWERINGS} | set(COMPOSITES.split())
    names = set(arguments.names) or usual - UNSETTLED
    torch.set_grad_enabled(False)
    passed = failed = 0
    for op in op_db:
        name = op.name.removeprefix("nn.functional.")
        if name in names and arguments.dtype in op.supported_dtypes("cpu"):
            try:
                note = compare(op, arguments.dtype, arguments.samples, arguments.dynamic)
                passed += 1
            except Exception as error:
                note = f"FAILED: {type(error).__name__}: {' '.join(str(error).split())[:500]}"
                failed += 1
            if note:
                print(f"{op.full_name}: {note}", flush=True)
    print(f"{passed} operators match, and {failed} do not")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
