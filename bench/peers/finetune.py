"""Fine-tune a Llama model of SmolLM2-135M's shape with transformers, at batch 4 and context 256.

usage: finetune.py write FOLDER TEXT             save random weights, and a tokeniser that is trained on the text
       finetune.py train FOLDER TEXT STEPS RANK  print one JSON line; a rank of 0 trains every weight

Its tokens_per_s leaves out the first step.
"""

import gzip
import json
import os
import resource
import sys
import time
from pathlib import Path

# These two, where set, hold OpenBLAS to an old kernel.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import torch  # noqa: E402
from tokenizers import ByteLevelBPETokenizer, Tokenizer  # noqa: E402
from torch import Tensor, nn  # noqa: E402
from transformers import LlamaConfig, LlamaForCausalLM  # noqa: E402

VOCABULARY, BATCH, CONTEXT = 49152, 4, 256


def write(folder: Path, text: str) -> None:
    config = LlamaConfig(
        vocab_size=VOCABULARY,
        num_hidden_layers=30,
        hidden_size=576,
        num_attention_heads=9,
        num_key_value_heads=3,
        intermediate_size=1536,
        tie_word_embeddings=True,
    )
    LlamaForCausalLM(config).to(torch.bfloat16).save_pretrained(folder)
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator([text], VOCABULARY, min_frequency=1, show_progress=False)
    tokenizer.save(str(folder / "tokenizer.json"))


class Adapted(nn.Module):  # type: ignore[misc]
    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base = base
        self.a, self.b = nn.Linear(base.in_features, rank, bias=False), nn.Linear(rank, base.out_features, bias=False)
        nn.init.zeros_(self.b.weight)

    def forward(self, x: Tensor) -> Tensor:
        return self.base(x) + self.b(self.a(x))


def add_adapters(model: LlamaForCausalLM, rank: int) -> None:
    model.requires_grad_(False)
    for parent in list(model.model.layers.modules()):
        for name, child in list(parent.named_children()):
            if isinstance(child, nn.Linear):
                setattr(parent, name, Adapted(child, rank))


def train(folder: Path, text: str, steps: int, rank: int) -> None:
    tokens = torch.tensor(Tokenizer.from_file(str(folder / "tokenizer.json")).encode(text).ids)
    windows = tokens.unfold(0, CONTEXT, 1)
    model = LlamaForCausalLM.from_pretrained(folder, dtype=torch.float32).train()
    if rank > 0:
        add_adapters(model, rank)
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(trained, lr=1e-4, fused=True)
    for step in range(steps):
        if step == 1:
            start = time.perf_counter()
        batch = windows[torch.randint(len(windows), (BATCH,))]
        optimizer.zero_grad()
        model(input_ids=batch, labels=batch, use_cache=False).loss.backward()
        nn.utils.clip_grad_norm_(trained, 1.0, foreach=True)
        optimizer.step()
    speed = (steps - 1) * BATCH * CONTEXT / (time.perf_counter() - start)
    print(
        json.dumps({"tokens_per_s": speed, "peak_rss_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024})
    )


torch.manual_seed(0)
corpus = gzip.decompress(Path(sys.argv[3]).read_bytes()).decode()
if sys.argv[1] == "write":
    write(Path(sys.argv[2]), corpus)
else:
    train(Path(sys.argv[2]), corpus, int(sys.argv[4]), int(sys.argv[5]))
