"""Records PyTorch's values and gradients of the float32 operations: python operations.py > operations.json"""

import json
from collections.abc import Callable

import torch
from torch.nn import functional as F

ROWS, WIDTH, IGNORE = 4, 37, -1
torch.manual_seed(0)
# The rows run from small numbers to those where the curves are flat.
x = torch.randn(ROWS, WIDTH) * torch.tensor([[0.1], [1.0], [5.0], [40.0]])
x[0, 0] = 0
weight = torch.randn(WIDTH)
labels = torch.tensor([3, IGNORE, 36, 0])
targets = torch.rand(ROWS, WIDTH).round(decimals=1)
ignored = torch.rand(ROWS, WIDTH) < 0.2
grad = torch.randn(ROWS * WIDTH)

Loss = Callable[..., torch.Tensor]


def each(loss: Loss) -> Loss:
    return lambda x, _: loss(x, targets, reduction="none").masked_fill(ignored, 0)


operations: dict[str, Loss] = {
    "SiLU": lambda x, _: F.silu(x),
    "GELUTanh": lambda x, _: F.gelu(x, approximate="tanh"),
    "Softplus": lambda x, _: F.softplus(x),
    "LogSigmoid": lambda x, _: F.logsigmoid(x),
    "LogSoftmax": lambda x, _: F.log_softmax(x, -1),
    "RMSNorm": lambda x, w: F.rms_norm(x, [WIDTH], w),
    "RMSNorm bare": lambda x, _: F.rms_norm(x, [WIDTH], eps=0.1),
    "SoftmaxCrossEntropyEach": lambda x, _: F.cross_entropy(x, labels, ignore_index=IGNORE, reduction="none"),
    "SigmoidCrossEntropyEach": each(F.binary_cross_entropy_with_logits),
    "SquaredErrorEach": each(F.mse_loss),
    "AbsoluteErrorEach": each(F.l1_loss),
}


def flat(values: torch.Tensor) -> list[float]:
    return [float(f"{v:.9g}") for v in values.flatten().tolist()]


def record(operation: Loss) -> dict[str, list[float]]:
    inputs = {"x": x.clone().requires_grad_(), "norm.weight": weight.clone().requires_grad_()}
    y = operation(*inputs.values())
    y.backward(grad[: y.numel()].reshape(y.shape))
    return {"y": flat(y)} | {name: flat(v.grad) for name, v in inputs.items() if v.grad is not None}


given = {"x": flat(x), "weight": flat(weight), "targets": flat(targets), "grad": flat(grad)}
choices = {"labels": labels.tolist(), "ignored": ignored.flatten().tolist()}
print(json.dumps(given | choices | {"results": {name: record(f) for name, f in operations.items()}}))
