"""Asks the real transformers library to write checkpoints, and to measure them.

    llama.py write FOLDER                   writes tiny checkpoints, and recorded.json with their answers
    llama.py measure TEXT CONTEXT MODEL...  prints the answers of each model for a text file, as a line of JSON

The fixtures beside this script are from `llama.py write .`.
"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

TOKENIZERS = Path(__file__).resolve().parents[2] / "tokenizer" / "testdata"
TEXT = "It's the café , 2345 日本語 😀\n  and we don't"
PROMPT = "The whole"
NEW_TOKENS = 12


def measure(folder: Path, text: str, context: int) -> dict[str, Any]:
    """The loss is over every token after the first, in windows that each predict up to `context` tokens."""
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model, report = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    assert not any(report.values()), report
    ids = tokenizer(text, add_special_tokens=False).input_ids
    total = 0.0
    for start in range(0, len(ids) - 1, context):
        window = torch.tensor(ids[start : start + context + 1])
        logits = model(window[None, :-1]).logits[0]
        total += torch.nn.functional.cross_entropy(logits.double(), window[1:], reduction="sum").item()
    prompt = tokenizer(PROMPT, return_tensors="pt")
    length = prompt.input_ids.shape[1]
    greedy = model.generate(**prompt, max_new_tokens=NEW_TOKENS, do_sample=False)[0, length:].tolist()
    end = model.generation_config.eos_token_id
    return {
        "text": text,
        "ids": ids,
        "decoded": tokenizer.decode(ids),
        "loss": total / (len(ids) - 1),
        "prompt": prompt.input_ids[0].tolist(),
        "greedy": greedy,
        "continuation": tokenizer.decode(greedy),
        "end": [end] if isinstance(end, int) else end or [],
        "special": tokenizer.special_tokens_map,
        "template": tokenizer.chat_template,
    }


def save(folder: Path, tokens: str, dtype: Any, shard: str = "1GB", **settings: Any) -> None:
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(TOKENIZERS / f"{tokens}.json"), eos_token="<|end|>")
    if tokens == "llama3":
        tokenizer.bos_token = "<|begin|>"
        tokenizer.chat_template = "{% for m in messages %}{{ m.content }}<|end|>{% endfor %}"
    tokenizer.save_pretrained(folder)
    shape = {"vocab_size": len(tokenizer), "hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2}
    special = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
    model = LlamaForCausalLM(LlamaConfig(**(shape | special | settings), max_position_embeddings=96))
    # Large weights and uneven norms make the loss depend on every part.
    for weight in model.parameters():
        weight.normal_(1.0 if weight.ndim == 1 else 0.0, 0.4)
    model.to(dtype).save_pretrained(folder, max_shard_size=shard)


def make_old(folder: Path) -> None:
    """Rewrites a checkpoint in the forms of transformers 4, with what old checkpoints store besides."""
    config = json.loads((folder / "config.json").read_text())
    config |= {"rope_theta": config.pop("rope_parameters")["rope_theta"], "rope_scaling": None}
    config["torch_dtype"] = config.pop("dtype")
    del config["head_dim"], config["num_key_value_heads"], config["rms_norm_eps"], config["transformers_version"]
    (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
    (folder / "generation_config.json").unlink()
    weights = load_file(folder / "model.safetensors")
    weights["lm_head.weight"] = weights["model.embed_tokens.weight"].clone()
    weights["model.layers.0.self_attn.rotary_emb.inv_freq"] = torch.ones(4)
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


def write(root: Path) -> None:
    torch.manual_seed(0)
    save(
        root / "tied",
        "smollm2",
        torch.float32,
        num_attention_heads=4,
        num_key_value_heads=2,
        tie_word_embeddings=True,
        rms_norm_eps=1e-2,
    )
    save(
        root / "sharded",
        "llama3",
        torch.bfloat16,
        shard="20KB",
        vocab_size=432,
        num_attention_heads=4,
        num_key_value_heads=1,
        head_dim=6,
        rope_theta=500000.0,
        eos_token_id=[0, 7],
    )
    save(root / "old", "gpt2", torch.float16, num_attention_heads=2, tie_word_embeddings=True, rope_theta=100.0)
    make_old(root / "old")
    answers = {name: measure(root / name, TEXT, 96) for name in ["tied", "sharded", "old"]}
    (root / "recorded.json").write_text(json.dumps(answers) + "\n")


def main() -> None:
    transformers.logging.disable_progress_bar()
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    if sys.argv[1] == "write":
        write(Path(sys.argv[2]))
        return
    text = Path(sys.argv[2]).read_bytes().decode()
    for folder in sys.argv[4:]:
        print(json.dumps(measure(Path(folder), text, int(sys.argv[3]))))


if __name__ == "__main__":
    main()
