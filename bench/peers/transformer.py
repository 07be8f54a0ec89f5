"""A Llama-style language model on the bytes of a text, in PyTorch. The defaults are the reference language job.

One process:  OMP_NUM_THREADS=2 python transformer.py TEXT [--compile]
DDP on gloo:  OMP_NUM_THREADS=1 torchrun --nproc-per-node 2 --master-addr 127.0.0.1 transformer.py TEXT

The last tenth of the text validates. Prints one JSON line.
Its tokens_per_s leaves out the first 10 steps, and so the compiling.
"""

import argparse
import gzip
import json
import math
import os
import resource
import time
from pathlib import Path

# These two, where set, hold OpenBLAS to an old kernel.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import torch  # noqa: E402
import torch.distributed as dist  # noqa: E402
from torch import Tensor, nn  # noqa: E402
from torch.nn import functional  # noqa: E402


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, heads: int, inner: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm, self.mlp_norm = nn.RMSNorm(width, 1e-5), nn.RMSNorm(width, 1e-5)
        self.qkv, self.mix = nn.Linear(width, 3 * width, bias=False), nn.Linear(width, width, bias=False)
        self.gate_up, self.down = nn.Linear(width, 2 * inner, bias=False), nn.Linear(inner, width, bias=False)

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        def rotate(heads: Tensor) -> Tensor:
            first, second = heads.chunk(2, -1)
            return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)

        q, k, v = self.qkv(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(rotate(q), rotate(k), v, is_causal=True)
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        gate, up = self.gate_up(self.mlp_norm(x)).chunk(2, -1)
        return x + self.down(functional.silu(gate) * up)


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self, layers: int, width: int, heads: int, inner: int, context: int) -> None:
        super().__init__()
        self.tokens, self.norm = nn.Embedding(256, width), nn.RMSNorm(width, 1e-5)
        self.blocks = nn.ModuleList(Block(width, heads, inner) for _ in range(layers))
        half = width // heads // 2
        angles = torch.outer(torch.arange(context), 10000 ** (-torch.arange(half) / half))
        self.cos, self.sin = angles.cos(), angles.sin()
        for weight in self.parameters():
            if weight.dim() == 2:
                nn.init.normal_(weight, std=0.02)

    def forward(self, windows: Tensor) -> Tensor:
        """Return the mean loss of each token after the first."""
        x = self.tokens(windows[:, :-1])
        for block in self.blocks:
            x = block(x, self.cos, self.sin)
        logits = functional.linear(self.norm(x), self.tokens.weight)
        return functional.cross_entropy(logits.flatten(0, 1), windows[:, 1:].flatten())


def read_windows(path: Path, context: int) -> tuple[Tensor, Tensor]:
    """Return the training windows at every offset, and the validation windows end to end."""
    raw = path.read_bytes()
    text = torch.frombuffer(bytearray(gzip.decompress(raw) if raw[:2] == b"\x1f\x8b" else raw), dtype=torch.uint8)
    cut = len(text) * 9 // 10
    return text[:cut].unfold(0, context + 1, 1), text[cut:].unfold(0, context + 1, context)


def rate(step: int, steps: int, peak: float, warmup: int) -> float:
    if step < warmup:
        return peak * (step + 1) / warmup
    return peak * (1 + math.cos(math.pi * (step - warmup) / (steps - warmup))) / 2


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("text", type=Path)
    shape = {"layers": 4, "width": 128, "heads": 4, "inner": 352, "context": 64}
    for name, default in (shape | {"batch": 12, "steps": 2000, "warmup": 100, "seed": 0}).items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--no-validation", action="store_true")
    args = parser.parse_args()
    rank, world = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))

    training, validation = read_windows(args.text, args.context)
    torch.manual_seed(args.seed)
    net = Model(args.layers, args.width, args.heads, args.inner, args.context)
    model: nn.Module = net
    if world > 1:
        dist.init_process_group("gloo")
        model = nn.parallel.DistributedDataParallel(net, gradient_as_bucket_view=True)
    forward = torch.compile(model) if args.compile else model
    optimizer = torch.optim.AdamW(net.parameters(), weight_decay=0.1, fused=True)

    for step in range(args.steps):
        if step == 10:
            start = time.perf_counter()
        optimizer.param_groups[0]["lr"] = rate(step, args.steps, 1e-3, args.warmup)
        optimizer.zero_grad()
        forward(training[torch.randint(len(training), (args.batch,)).chunk(world)[rank]].long()).backward()
        nn.utils.clip_grad_norm_(net.parameters(), 1.0, foreach=True)
        optimizer.step()
    tokens_per_s = (args.steps - 10) * args.batch * args.context / (time.perf_counter() - start)

    if rank == 0:
        loss = None
        if not args.no_validation:
            with torch.no_grad():
                total = sum(net(part.long()).item() * len(part) for part in validation.split(64))
            loss = round(total / len(validation), 4)
        print(
            json.dumps(
                {
                    "workers": world,
                    "threads": torch.get_num_threads(),
                    "tokens_per_s": round(tokens_per_s),
                    "validation_loss": loss,
                    "peak_rss_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
                }
            )
        )
    if world > 1:
        dist.barrier()  # A rank that exits straight after its last all-reduce may abort in gloo's thread.
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
