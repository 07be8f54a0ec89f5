"""The reference job in PyTorch: Fashion-MNIST, 784-512-512-10 with ReLU, Adam at 1e-3, global batch 512.

One process:  OMP_NUM_THREADS=2 python ddp.py
DDP on gloo:  OMP_NUM_THREADS=1 torchrun --nproc-per-node 2 --master-addr 127.0.0.1 ddp.py

The data sits in memory and Adam is fused, so this is PyTorch at its fastest without a compiler.
Prints one JSON line; samples_per_s leaves out the first 20 steps.
"""

import argparse
import gzip
import hashlib
import json
import os
import resource
import time

# These two, where set, hold OpenBLAS to an old kernel.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import numpy as np  # noqa: E402
import torch  # noqa: E402
import torch.distributed as dist  # noqa: E402

parser = argparse.ArgumentParser()
parser.add_argument("--data", default="/usr/share/datasets/fashion-mnist")
parser.add_argument("--epochs", type=int, default=5)
parser.add_argument("--batch", type=int, default=512)
parser.add_argument("--hidden", type=int, default=512)
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()

rank, world = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))


def load(split: str) -> tuple[torch.Tensor, torch.Tensor]:
    def idx(name: str, header: int) -> torch.Tensor:
        with gzip.open(f"{args.data}/{split}-{name}-ubyte.gz") as file:
            return torch.from_numpy(np.frombuffer(file.read(), np.uint8, offset=header).copy())

    return idx("images-idx3", 16).view(-1, 784).float().div_(255), idx("labels-idx1", 8).long()


(x, y), (test_x, test_y) = load("train"), load("t10k")
torch.manual_seed(args.seed)
nn, h = torch.nn, args.hidden
net = nn.Sequential(nn.Linear(784, h), nn.ReLU(), nn.Linear(h, h), nn.ReLU(), nn.Linear(h, 10))
model: torch.nn.Module = net
if world > 1:
    dist.init_process_group("gloo")
    model = nn.parallel.DistributedDataParallel(net, gradient_as_bucket_view=True)
optimizer = torch.optim.Adam(net.parameters(), 1e-3, fused=True)

steps = 0
for _ in range(args.epochs):
    order = torch.randperm(len(x))
    for first in range(0, len(x) - args.batch + 1, args.batch):
        if steps == 20:
            start = time.perf_counter()
        rows = order[first : first + args.batch].chunk(world)[rank]
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x.index_select(0, rows)), y[rows]).backward()
        optimizer.step()
        steps += 1
seconds = time.perf_counter() - start

if rank == 0:
    with torch.no_grad():
        accuracy = (net(test_x).argmax(1) == test_y).float().mean().item()
    weights = b"".join(p.detach().numpy().tobytes() for p in net.parameters())
    print(json.dumps({
        "workers": world,
        "threads": torch.get_num_threads(),
        "samples_per_s": round((steps - 20) * args.batch / seconds),
        "accuracy": round(accuracy, 4),
        "weights_sha256": hashlib.sha256(weights).hexdigest()[:12],
        "peak_rss_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }))
if world > 1:
    dist.barrier()  # A rank that exits straight after its last all-reduce may abort in gloo's thread.
    dist.destroy_process_group()
