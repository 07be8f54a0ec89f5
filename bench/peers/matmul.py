"""Time a peer's matmul. Prints one JSON line a case.

usage: matmul.py [--haswell] {numpy|torch|tf} THREADS [CASES.json]

A case is {"name", "dtype", "a": shape, "b": shape, "ta": bool, "tb": bool};
the shapes are those of the stored operands, before any transpose.
"""

import argparse
import json
import os
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from timing import best_seconds

parser = argparse.ArgumentParser()
parser.add_argument("--haswell", action="store_true", help="hold OpenBLAS to its AVX2 kernel")
parser.add_argument("peer", choices=["numpy", "torch", "tf"])
parser.add_argument("threads", type=int)
parser.add_argument("cases", type=Path, nargs="?", default=Path(__file__).with_name("matmul-cases.json"))
args = parser.parse_args()
peer, threads, cases = args.peer, args.threads, args.cases
# These two, where set, hold OpenBLAS to an old kernel.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
if args.haswell:
    os.environ["OPENBLAS_CORETYPE"] = "Haswell"
    # Haswell's own L2. Seeing Zen 4's, OpenBLAS 0.3.34 picks blocks that overflow this kernel's stack.
    os.environ["OPENBLAS_L2_SIZE"] = "256"
for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[name] = str(threads)
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import numpy as np  # noqa: E402

if peer == "torch":
    import torch

    torch.set_num_threads(threads)
elif peer == "tf":
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)


def product(a: Any, b: Any, ta: bool, tb: bool) -> Callable[[], object]:
    """Return a call that multiplies a by b, into a reused output where the peer allows it."""
    if peer == "tf":
        a, b = tf.constant(a), tf.constant(b)
        return lambda: tf.matmul(a, b, transpose_a=ta, transpose_b=tb)
    lib: ModuleType = np
    if peer == "torch":
        lib, a, b = torch, torch.from_numpy(a), torch.from_numpy(b)
    a = a.swapaxes(-1, -2) if ta else a
    b = b.swapaxes(-1, -2) if tb else b
    out = lib.matmul(a, b)
    return lambda: lib.matmul(a, b, out=out)


rng = np.random.default_rng(0)
for case in json.loads(cases.read_text()):
    dtype, ta, tb = case["dtype"], case.get("ta", False), case.get("tb", False)
    a, b = ((rng.standard_normal(case[x]) * 3).astype(dtype) for x in "ab")
    m, k = a.shape[-2:][::-1] if ta else a.shape[-2:]
    n = b.shape[-2] if tb else b.shape[-1]
    batch = int(np.prod(np.broadcast_shapes(a.shape[:-2], b.shape[:-2])))
    flops = (8 if dtype.startswith("complex") else 2) * batch * m * n * k
    seconds = best_seconds(product(a, b, ta, tb))
    row = {"name": case["name"], "peer": peer, "threads": threads, "gflops": round(flops / seconds / 1e9, 3)}
    print(json.dumps(row), flush=True)
