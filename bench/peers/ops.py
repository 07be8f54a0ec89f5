"""Time PyTorch's operations, and whole steps of small models, as bench/ops does Lockstep's.

usage: ops.py THREADS CASE...
"""

import json
import os
import re
import sys
from collections.abc import Callable

from timing import best_seconds

os.environ.pop("OPENBLAS_CORETYPE", None)  # Where set, it holds OpenBLAS to an old kernel.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = sys.argv[1]

import torch  # noqa: E402
from torch import Tensor, nn  # noqa: E402
from torch.nn import functional as F  # noqa: E402

Call = Callable[[], object]
Loss = Callable[[], Tensor]


def swiglu(gate: Tensor, up: Tensor) -> Tensor:
    return F.silu(gate) * up


def causal_attention(qkv: Tensor) -> Tensor:
    length, heads = 256, 4
    q, k, v = qkv.view(len(qkv) // length, length, 3, heads, -1).permute(2, 0, 3, 1, 4)
    return F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)


def on_images(op: str, rows: int, height: int, width: int, channels: int) -> tuple[Loss, list[Tensor]]:
    # So few channels are a network's input, which needs no gradient.
    x = torch.randn(rows, height, width, channels).permute(0, 3, 1, 2).requires_grad_(channels > 3)
    numbers = [int(n) for n in re.findall(r"\d+", op)]
    size, _, stride, filters = numbers + [1] * (4 - len(numbers))
    window = size, stride, (size - 1) // 2
    layer = {
        "Conv": nn.Conv2d(channels, filters, *window),
        "MaxPool": nn.MaxPool2d(*window),
        "AvgPool": nn.AvgPool2d(*window),
        "GlobalAvgPool": nn.AdaptiveAvgPool2d(1),
        "BatchNorm": nn.BatchNorm2d(channels),
    }[re.split(r"\d", op)[0]].to(memory_format=torch.channels_last)
    return lambda: layer(x), [source for source in (x, *layer.parameters()) if source.requires_grad]


def on_matrix(op: str, rows: int, width: int) -> tuple[Loss, list[Tensor]]:
    x = (torch.randn(rows, width).abs() if op in ("Log", "Sqrt") else torch.randn(rows, width)).requires_grad_()
    other, weight, bias = (torch.randn(dims, requires_grad=True) for dims in ((rows, width), (width,), (width,)))
    targets, labels = torch.rand(rows, width), torch.randint(width, (rows,))
    later = torch.ones(width, width, dtype=torch.bool).triu(1)
    operations: dict[str, Loss] = {
        "GELU": lambda: F.gelu(x),
        "Sigmoid": x.sigmoid,
        "Tanh": x.tanh,
        "Softmax": lambda: x.softmax(-1),
        "Exp": x.exp,
        "Log": x.log,
        "Sqrt": x.sqrt,
        "SiLU": lambda: F.silu(x),
        "GELUTanh": lambda: F.gelu(x, approximate="tanh"),
        "Softplus": lambda: F.softplus(x),
        "LogSigmoid": lambda: F.logsigmoid(x),
        "LogSoftmax": lambda: x.log_softmax(-1),
        "Multiply": lambda: x * other,
        "Mean": lambda: x.mean(-1),
        "Dropout": lambda: F.dropout(x, 0.1),
        "LayerNorm": lambda: F.layer_norm(x, [width], weight, bias),
        "RMSNorm": lambda: F.rms_norm(x, [width], weight, 1e-5),
        "MaskedSoftmax": lambda: x.view(-1, width, width).masked_fill(later, -torch.inf).softmax(-1),
        "SwiGLU": lambda: swiglu(*x.chunk(2, -1)),
        "CausalAttention": lambda: causal_attention(x),
        "SoftmaxCrossEntropy": lambda: F.cross_entropy(x, labels, reduction="sum"),
        "SoftmaxCrossEntropyEach": lambda: F.cross_entropy(x, labels, ignore_index=0, reduction="none"),
        "SigmoidCrossEntropy": lambda: F.binary_cross_entropy_with_logits(x, targets, reduction="sum"),
        "SigmoidCrossEntropyEach": lambda: F.binary_cross_entropy_with_logits(x, targets, reduction="none"),
        "SquaredError": lambda: F.mse_loss(x, targets, reduction="sum"),
        "SquaredErrorEach": lambda: F.mse_loss(x, targets, reduction="none"),
        "AbsoluteErrorEach": lambda: F.l1_loss(x, targets, reduction="none"),
    }
    return operations[op], [x, other, weight, bias]


def prepare_operation(name: str) -> Call:
    op, shape, direction = name.split("/")
    dims = [int(n) for n in shape.split("x")]
    run, sources = on_images(op, *dims) if len(dims) == 4 else on_matrix(op, *dims)
    if direction == "forward":
        return run
    grad = torch.rand_like(run())
    return lambda: torch.autograd.grad(run(), sources, grad, allow_unused=True)


def autoencoder() -> tuple[nn.Module, Loss]:
    model = nn.Sequential(nn.Linear(784, 128), nn.Sigmoid(), nn.Linear(128, 784), nn.Sigmoid())
    images = torch.rand(256, 784)
    return model, lambda: F.mse_loss(model(images), images, reduction="sum")


def gpt() -> tuple[nn.Module, Loss]:
    windows, context, width, heads, layers, vocabulary = 12, 64, 128, 4, 4, 256
    tokens, positions = nn.Embedding(vocabulary, width), nn.Embedding(context, width)
    blocks = [
        (
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width)),
            nn.Linear(width, width),
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)),
        )
        for _ in range(layers)
    ]
    head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, vocabulary))
    ids, labels = torch.randint(vocabulary, (windows, context)), torch.randint(vocabulary, (windows * context,))

    def loss() -> Tensor:
        x = tokens(ids) + positions.weight
        for qkv, out, mlp in blocks:
            q, k, v = qkv(x).view(windows, context, 3 * heads, -1).transpose(1, 2).split(heads, 1)
            x = x + out(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
            x = x + mlp(x)
        return F.cross_entropy(head(x).flatten(0, 1), labels, reduction="sum")

    return nn.ModuleList([tokens, positions, head, *(part for block in blocks for part in block)]), loss


def prepare_step(model: nn.Module, loss: Loss) -> Call:
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    def step() -> None:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()

    return step


torch.set_num_threads(int(sys.argv[1]))
torch.manual_seed(0)
models = {"autoencoder": autoencoder, "gpt": gpt}
for case in sys.argv[2:]:
    call = prepare_step(*models[case]()) if case in models else prepare_operation(case)
    print(json.dumps({"name": case, "seconds": best_seconds(call)}), flush=True)
