"""Records optimisers with parameter groups and schedules in PyTorch: python groups.py > groups.json"""

import json
from collections.abc import Callable
from typing import Any

import torch
from torch.optim import SGD, AdamW, Optimizer
from torch.optim.lr_scheduler import CosineAnnealingLR, LRScheduler, StepLR

STEPS = 6
torch.manual_seed(0)
start = {name: torch.randn(4) for name in "abcd"}
gradients = [{name: torch.randn(4) for name in start} for _ in range(STEPS)]


def lists(tensors: dict[str, torch.Tensor]) -> dict[str, list[float]]:
    return {name: x.tolist() for name, x in tensors.items()}


def record(
    make: Callable[[list[dict[str, Any]]], Optimizer], schedule: Callable[[Optimizer], LRScheduler]
) -> dict[str, list[float]]:
    weights = {name: x.clone().requires_grad_() for name, x in start.items()}
    optimizer = make(
        [
            {"params": [weights["b"]]},
            {"params": [weights["a"], weights["c"]], "lr": 0.02, "weight_decay": 0.0},
            {"params": [weights["d"]], "lr": 0.3, "weight_decay": 0.2},
        ]
    )
    scheduler = schedule(optimizer)
    for step in gradients:
        for name, weight in weights.items():
            weight.grad = step[name].clone()
        optimizer.step()
        scheduler.step()
    return lists(weights)


after = {
    "adamw": record(lambda g: AdamW(g, lr=0.1, weight_decay=0.05), lambda o: CosineAnnealingLR(o, STEPS)),
    "sgd": record(lambda g: SGD(g, lr=0.1, momentum=0.9, weight_decay=0.05), lambda o: StepLR(o, 2, 0.5)),
}
print(json.dumps({"start": lists(start), "gradients": [lists(step) for step in gradients], "after": after}))
