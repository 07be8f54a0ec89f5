"""Records the model's loss and gradients in PyTorch: python pytorch.py > pytorch.json"""

import json

import torch
from torch import nn
from torch.nn import functional

VOCABULARY, WINDOWS, CONTEXT, WIDTH, HEADS = 7, 4, 5, 8, 2

torch.manual_seed(0)
model = nn.ModuleDict(
    {
        "tokens": nn.Embedding(VOCABULARY, WIDTH),
        "attention_norm": nn.RMSNorm(WIDTH),
        "qkv": nn.Linear(WIDTH, 3 * WIDTH),
        "mix": nn.Linear(WIDTH, WIDTH),
        "mlp_norm": nn.RMSNorm(WIDTH),
        "gate_up": nn.Linear(WIDTH, 2 * 3 * WIDTH),
        "down": nn.Linear(3 * WIDTH, WIDTH),
        "norm": nn.RMSNorm(WIDTH),
        "head": nn.Linear(WIDTH, VOCABULARY, bias=False),
    }
)
for parameter in model.parameters():  # Norms of all ones would hide mistakes.
    nn.init.normal_(parameter, std=0.5)
tokens, following = torch.randint(VOCABULARY, (2, WINDOWS, CONTEXT))


def rotate(heads: torch.Tensor) -> torch.Tensor:
    half = heads.shape[-1] // 2
    angles = torch.outer(torch.arange(CONTEXT), 10_000 ** (-torch.arange(half) / half))
    turned = torch.complex(*heads.chunk(2, -1)) * torch.exp(1j * angles)
    return torch.cat([turned.real, turned.imag], -1)


x = model["tokens"](tokens)
qkv = model["qkv"](model["attention_norm"](x))
query, key, value = qkv.view(WINDOWS, CONTEXT, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
attended = functional.scaled_dot_product_attention(rotate(query), rotate(key), value, is_causal=True)
x = x + model["mix"](attended.transpose(1, 2).flatten(2))
gate, up = model["gate_up"](model["mlp_norm"](x)).chunk(2, -1)
x = x + model["down"](functional.silu(gate) * up)
logits = model["head"](model["norm"](x)).flatten(0, 1)
loss = functional.cross_entropy(logits, following.flatten(), reduction="sum")
weights = dict(model.named_parameters())
gradients = torch.autograd.grad(loss, list(weights.values()))

record = {
    "tokens": tokens.flatten().tolist(),
    "next": following.flatten().tolist(),
    "loss": loss.item(),
    "weights": {name: w.flatten().tolist() for name, w in weights.items()},
    "gradients": {name: g.flatten().tolist() for name, g in zip(weights, gradients, strict=True)},
}
print(json.dumps(record))
