"""A convolutional network in PyTorch, on Fashion-MNIST or on NPY arrays. The defaults are the reference image job.

One process:  OMP_NUM_THREADS=2 python cnn.py [--compile]
DDP on gloo:  OMP_NUM_THREADS=1 torchrun --nproc-per-node 2 --master-addr 127.0.0.1 cnn.py

The layout is channels-last, PyTorch's fastest. Prints one JSON line.
Its samples_per_s leaves out the first 10 steps, and so the compiling.
"""

import argparse
import gzip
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
from image_models import cnn, resnet  # noqa: E402
from torch import Tensor, nn  # noqa: E402

UNTIMED_STEPS = 10


def as_examples(images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Take bytes of [N, H, W, C]."""
    return images.float().div_(255), labels.long()


def fashion(folder: str, split: str) -> tuple[Tensor, Tensor]:
    def idx(name: str, header: int) -> Tensor:
        with gzip.open(f"{folder}/{split}-{name}-ubyte.gz") as file:
            return torch.frombuffer(bytearray(file.read()), dtype=torch.uint8, offset=header)

    return as_examples(idx("images-idx3", 16).view(-1, 28, 28, 1), idx("labels-idx1", 8))


def channels_last(images: Tensor) -> Tensor:
    """Give [N, H, W, C] the axes that PyTorch's layers take, with no copy."""
    return images.permute(0, 3, 1, 2)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("--data", default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--arrays", nargs=2, metavar=("IMAGES", "LABELS"), help="train on these, and do not validate")
    parser.add_argument("--kind", choices=["cnn", "resnet"], default="cnn")
    parser.add_argument("--channels", type=int, nargs="+", default=[32, 64])
    parser.add_argument("--hidden", type=int, nargs="*", default=[128])
    parser.add_argument("--stem", choices=["3x3", "7x7"], default="3x3")
    for name, default in {"blocks": 1, "batch": 128, "steps": 1407, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--no-validation", action="store_true")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    rank, world = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    if args.arrays:
        x, y = as_examples(*(torch.from_numpy(np.load(path)) for path in args.arrays))
    else:
        x, y = fashion(args.data, "train")

    torch.manual_seed(args.seed)
    classes = int(y.max()) + 1
    if args.kind == "cnn":
        net = cnn(x.shape[1:], classes, args.channels, args.hidden)
    else:
        net = resnet(x.shape[1:], classes, args.channels, [args.blocks] * len(args.channels), args.stem)
    model: nn.Module = net.to(memory_format=torch.channels_last)
    if world > 1:
        dist.init_process_group("gloo")
        model = nn.parallel.DistributedDataParallel(net, gradient_as_bucket_view=True)
    forward = torch.compile(model) if args.compile else model
    optimizer = torch.optim.Adam(net.parameters(), 1e-3, fused=True)

    order = torch.cat([torch.randperm(len(x)) for _ in range(args.steps * args.batch // len(x) + 1)])
    for step, batch in enumerate(order.split(args.batch)[: args.steps]):
        if step == UNTIMED_STEPS:
            start = time.perf_counter()
        rows = batch.chunk(world)[rank]
        optimizer.zero_grad()
        nn.functional.cross_entropy(forward(channels_last(x.index_select(0, rows))), y[rows]).backward()
        optimizer.step()
    samples_per_s = (args.steps - UNTIMED_STEPS) * args.batch / (time.perf_counter() - start)

    if rank == 0:
        result = {"workers": world, "threads": torch.get_num_threads(), "samples_per_s": round(samples_per_s, 1)}
        if not args.arrays and not args.no_validation:
            test_x, test_y = fashion(args.data, "t10k")
            with torch.no_grad():
                predicted = torch.cat([net.eval()(channels_last(part)).argmax(1) for part in test_x.split(250)])
            result["accuracy"] = round((predicted == test_y).float().mean().item(), 4)
        print(json.dumps({**result, "peak_rss_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024}))
    if world > 1:
        dist.barrier()  # A rank that exits straight after its last all-reduce may abort in gloo's thread.
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
