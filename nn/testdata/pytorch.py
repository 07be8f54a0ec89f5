"""Records five steps of each optimiser in PyTorch: python pytorch.py > pytorch.json"""

import json
from collections.abc import Callable, Iterable

import torch

torch.manual_seed(0)
x, labels = torch.randn(6, 3), torch.tensor([0, 2, 1, 1, 0, 2])


def weights(model: torch.nn.Module) -> dict[str, list[float]]:
    return {name: p.flatten().tolist() for name, p in model.named_parameters()}


def record(make: Callable[[Iterable[torch.Tensor]], torch.optim.Optimizer]) -> dict[str, object]:
    model = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.ReLU(), torch.nn.Linear(4, 3))
    before, optimizer, losses = weights(model), make(model.parameters()), []
    for _ in range(5):
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(x), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    inputs = {"x": x.flatten().tolist(), "labels": labels.tolist()}
    return {**inputs, "before": before, "losses": losses, "after": weights(model)}


runs = {
    "sgd": record(lambda p: torch.optim.SGD(p, lr=0.1)),
    "momentum": record(lambda p: torch.optim.SGD(p, lr=0.1, momentum=0.9, weight_decay=0.05)),
    "adamw": record(lambda p: torch.optim.AdamW(p, lr=0.05)),
}
print(json.dumps(runs))
