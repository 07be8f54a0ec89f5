"""Records PyTorch's values and gradients of the operations on images: python images.py > images.json"""

import json
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

torch.manual_seed(0)
Operation = Callable[[Tensor, Tensor, Tensor], Tensor]


def quarters(*shape: int) -> Tensor:
    """Return short numbers, of which many are equal, so that a max pool has ties to break."""
    return torch.randint(-8, 9, shape) / 4


def flat(values: Tensor) -> list[float]:
    return [float(f"{v:.7g}") for v in values.flatten().tolist()]


numbers = {name: quarters(1000) for name in ["x", "weight", "bias", "grad"]}


def take(name: str, *shape: int) -> Tensor:
    return numbers[name][: torch.Size(shape).numel()].reshape(shape).clone()


def record(operation: Operation, x: list[int], weight: list[int]) -> dict[str, list[float]]:
    """Images are given and recorded with their channels last."""
    inputs = {"x": take("x", *x), "layer.weight": take("weight", *weight), "layer.bias": take("bias", weight[0])}
    images, w, b = (value.requires_grad_() for value in inputs.values())
    y = operation(images.movedim(-1, 1), w, b).movedim(1, -1)
    y.backward(take("grad", *y.shape))
    return {"y": flat(y)} | {name: flat(value.grad) for name, value in inputs.items() if value.grad is not None}


mean, variance = torch.zeros(3), torch.ones(3)
small = [2, 6, 5, 3]
results = {
    "Winograd": record(lambda x, w, b: F.conv2d(x, w, b, 1, 1), [1, 3, 5, 8], [9, 8, 3, 3]),
    "strided": record(lambda x, w, b: F.conv2d(x, w, b, (2, 1), (1, 2)).relu(), small, [4, 3, 3, 4]),
    "pooled": record(lambda x, w, b: F.max_pool2d(F.conv2d(x, w, b, 1, 1).relu(), 2), [2, 7, 6, 1], [5, 1, 3, 3]),
    "MaxPool2D": record(lambda x, w, b: F.max_pool2d(x, 2), small, [3]),
    "MaxPool2D overlapping": record(lambda x, w, b: F.max_pool2d(x, 3, 2, 1), small, [3]),
    "AvgPool2D": record(lambda x, w, b: F.avg_pool2d(x, (3, 2), (2, 1), (1, 1)), small, [3]),
    "GlobalAvgPool2D": record(lambda x, w, b: F.adaptive_avg_pool2d(x, 1).flatten(1), small, [3]),
    "BatchNorm": record(lambda x, w, b: F.batch_norm(x, mean, variance, w, b, training=True), small, [3]),
    "BatchNorm with a residual": record(
        lambda x, w, b: (F.batch_norm(x, None, None, w, b, training=True) + x).relu(), [9, 3], [3]
    ),
    "BatchNorm evaluated": record(lambda x, w, b: F.batch_norm(x, mean, variance, w, b).relu(), small, [3]),
}
given = {name: flat(v) for name, v in numbers.items()}
print(json.dumps({"numbers": given, "mean": flat(mean), "variance": flat(variance), "results": results}))
