"""Records the model's loss and gradients in PyTorch: python pytorch.py > pytorch.json"""

import json

import torch
from torch import nn
from torch.nn import functional

VOCABULARY, WINDOWS, CONTEXT, WIDTH, HEADS = 7, 4, 5, 6, 2

torch.manual_seed(0)
model = nn.ModuleDict(
    {
        "tokens": nn.Embedding(VOCABULARY, WIDTH),
        "places": (places := nn.Embedding(CONTEXT, WIDTH)),
        "attention_norm": nn.LayerNorm(WIDTH),
        "qkv": nn.Linear(WIDTH, 3 * WIDTH),
        "mix": nn.Linear(WIDTH, WIDTH),
        "mlp_norm": nn.LayerNorm(WIDTH),
        "up": nn.Linear(WIDTH, 4 * WIDTH),
        "down": nn.Linear(4 * WIDTH, WIDTH),
        "head": nn.Linear(WIDTH, VOCABULARY),
    }
)
for parameter in model.parameters():  # Norms of all ones and zeros would hide mistakes.
    nn.init.normal_(parameter, std=0.5)
tokens, following = torch.randint(VOCABULARY, (2, WINDOWS, CONTEXT))

x = model["tokens"](tokens) + places.weight
qkv = model["qkv"](model["attention_norm"](x))
query, key, value = qkv.view(WINDOWS, CONTEXT, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
x = x + model["mix"](attended.transpose(1, 2).flatten(2))
x = x + model["down"](functional.gelu(model["up"](model["mlp_norm"](x))))
logits = model["head"](x).flatten(0, 1)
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
