"""Record ten full-batch steps of PyTorch, for TestTenStepsStayWithPyTorch. Run it in this folder."""

from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn, optim
from torch.optim import lr_scheduler

ROWS, STEPS = 37, 10

torch.manual_seed(0)
raw = (torch.randn(ROWS, 3, dtype=torch.float64) * 4 + 1).round(decimals=2)
labels = torch.tensor([0, 1, 2, 2, 2] * 8)[:ROWS]
amounts = (raw[:, 0] * raw[:, 1] + 50).round(decimals=2)
rows = (f"{a},{b},{c},{'xyz'[k]},{y}\n" for (a, b, c), k, y in zip(raw.tolist(), labels, amounts.tolist(), strict=True))
Path("rows.csv").write_text("a,b,c,class,amount\n" + "".join(rows))


def standardised(x: torch.Tensor) -> torch.Tensor:
    return ((x - x.mean(0)) / x.std(0, correction=0)).float()


def record(
    name: str,
    outputs: int,
    loss: Callable[[torch.Tensor], torch.Tensor],
    make: Callable[[nn.Module], optim.Optimizer],
    schedule: Callable[[optim.Optimizer], lr_scheduler.LRScheduler] | None = None,
    clip: float = float("inf"),
) -> None:
    model = nn.Sequential(nn.Linear(3, 6), nn.ReLU(), nn.Linear(6, 5), nn.ReLU(), nn.Linear(5, outputs))
    save_file(model.state_dict(), f"{name}-first.safetensors")
    optimizer = make(model)
    scheduler = schedule(optimizer) if schedule else None
    series: dict[str, list[float]] = {"train/loss": [], "train/lr": [], "train/gradient_norm": []}
    for _ in range(STEPS):
        optimizer.zero_grad()
        value = loss(model(standardised(raw)))
        value.backward()
        series["train/loss"].append(value.item())
        series["train/lr"].append(optimizer.param_groups[0]["lr"])
        series["train/gradient_norm"].append(nn.utils.clip_grad_norm_(model.parameters(), clip).item())
        optimizer.step()
        if scheduler:
            scheduler.step()
    save_file({**model.state_dict(), **{k: torch.tensor(v) for k, v in series.items()}}, f"{name}-last.safetensors")


def entropy(logits: torch.Tensor) -> torch.Tensor:
    return nn.functional.cross_entropy(logits, labels)


def weighted(logits: torch.Tensor) -> torch.Tensor:
    return nn.functional.cross_entropy(logits, labels, ROWS / (3 * labels.bincount()) * torch.tensor([1, 2.5, 1]))


def squared(outputs: torch.Tensor) -> torch.Tensor:
    return nn.functional.mse_loss(outputs[:, 0], standardised(amounts))


def sgd(model: nn.Module) -> optim.Optimizer:
    return optim.SGD(model.parameters(), 0.1, momentum=0.9, weight_decay=0.01)


def adamw(model: nn.Module) -> optim.Optimizer:
    return optim.AdamW(model.parameters(), 0.02, weight_decay=0.1)


record("sgd", 3, entropy, sgd)
record("adamw", 3, entropy, adamw)
record("weighted", 3, weighted, sgd, lambda o: lr_scheduler.StepLR(o, 4, 0.5), clip=0.1)
record("regression", 1, squared, adamw, lambda o: lr_scheduler.CosineAnnealingLR(o, STEPS))
