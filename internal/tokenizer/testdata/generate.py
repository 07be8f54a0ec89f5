"""Trains tokenisers with the real tokenizers library, and records its IDs for random texts.

usage: generate.py FOLDER VOCABULARY TEXTS

The fixtures beside this script are from `generate.py . 420 60`. `make test-interop` runs it with larger numbers.
"""

import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, pre_tokenizers, processors, trainers

GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
PIECES = [
    ["the", "The", "and", "a", "aaa", "I", "we", "don", "s", "ll", "whole", "x"],
    ["'s", "'S", "'t", "'T", "'re", "'RE", "'rE", "'ve", "'Ve", "'m", "'M", "'ll", "'LL", "'d", "'D", "'", "'l"],
    ["'\u017f", "'\u212a", "'\ufb06", "'ß", "’s", "''"],
    [" ", " ", " ", "  ", "    "],
    ["\t", "\n", "\r\n", "\r", "\n\n", " \n", "\v", "\f", "\x1c", "\x1f", "\x85", "\x00", "\x7f"],
    ["\u00a0", "\u1680", "\u180e", "\u2003", "\u200b", "\u2028", "\u2029", "\u202f", "\u3000", "\ufeff", "\u00ad"],
    ["café", "cafe\u0301", "Ünï", "\u0301", "ñ", "İ", "ǅ", "ʰ", "привет", "مرحبا", "हिन्दी", "ไทย"],
    ["日本語", "中文", "。", "한국어", "ｶﾅ", "𠀀", "\U0002ebf0", "\U00010d50", "\U000323b0"],
    ["😀", "👩\u200d👩\u200d👧", "🇫🇷", "❤\ufe0f", "👍🏽", "\ufffd", "\U0010ffff"],
    ["1", "23", "456", "7890", "3.14", "٣٤", "५", "１２", "²", "½", "Ⅷ", "〇", "\U00010d40", "\U00011de0"],
    [".", ",", "!", "...", "--", "(", '"', "$", "_", "\\"],
    ["<|end|>", "<|begin|>", "<|end", "<|end|>!", "|>", "<|", "d|><", "[é]"],
]


def random_text(rng: random.Random) -> str:
    pieces = []
    for _ in range(rng.randrange(24)):
        point = rng.randrange(rng.choice([0x80, 0x3000, 0x20000, 0x110000]))
        anything = rng.random() < 0.05 and not 0xD800 <= point < 0xE000
        pieces.append(chr(point) if anything else rng.choice(rng.choice(PIECES)) * rng.choice([1, 1, 1, 1, 2, 5]))
    return "".join(pieces)


def byte_level(*before: Any, space: bool = False, regex: bool = True) -> Any:
    last = pre_tokenizers.ByteLevel(add_prefix_space=space, use_regex=regex)
    return pre_tokenizers.Sequence([*before, last]) if before else last


def train(pre_tokenizer: Any, size: int, every_byte: bool = True, **options: Any) -> Any:
    """Learns merges that cross the ends of words, so that a word that ends in the wrong place changes the IDs."""
    rng = random.Random(0)
    corpus = [random_text(rng) for _ in range(2000)]
    if not every_byte:
        corpus = [text.encode("ascii", "ignore").decode() for text in corpus]
    tokenizer = Tokenizer(models.BPE(**options))
    tokenizer.pre_tokenizer = byte_level(regex=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet() if every_byte else []
    trainer = trainers.BpeTrainer(
        vocab_size=size, initial_alphabet=alphabet, special_tokens=["<|end|>"], show_progress=False
    )
    tokenizer.train_from_iterator(corpus, trainer)
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def files(size: int) -> Iterator[tuple[str, Any]]:
    gpt2 = json.loads(train(byte_level(), size).to_str())
    gpt2["model"]["merges"] = [" ".join(pair) for pair in gpt2["model"]["merges"]]
    del gpt2["model"]["type"], gpt2["pre_tokenizer"]["use_regex"]
    yield "gpt2", gpt2

    smollm2 = train(byte_level(pre_tokenizers.Digits(individual_digits=True)), size)
    yield "smollm2", json.loads(smollm2.to_str())

    split = pre_tokenizers.Split(Regex(LLAMA3), "isolated")
    unmerged = json.loads(train(byte_level(split, regex=False), size, ignore_merges=True).to_str())
    unmerged["model"]["vocab"].setdefault("Ġwhole", len(unmerged["model"]["vocab"]))
    llama3 = Tokenizer.from_str(json.dumps(unmerged))
    llama3.add_special_tokens(["<|begin|>"])
    begin = [("<|begin|>", llama3.token_to_id("<|begin|>"))]
    template = processors.TemplateProcessing(single="<|begin|> $A", special_tokens=begin)
    llama3.post_processor = processors.Sequence([processors.ByteLevel(), template])
    yield "llama3", json.loads(llama3.to_str())

    added = train(byte_level(pre_tokenizers.Digits(individual_digits=False), space=True), size)
    added.add_tokens([AddedToken(text, normalized=False) for text in ["<|end|>!", "d|><", "[é]"]])
    added.add_tokens([AddedToken(text, normalized=True) for text in ["<|", "   ", "     ", "'s<|e"]])
    yield "added", json.loads(added.to_str())

    split = pre_tokenizers.Split(Regex(LLAMA3.replace("{1,3}", "")), "removed", invert=True)
    yield "dropped", json.loads(train(byte_level(split, regex=False), size // 2, every_byte=False).to_str())

    for name, fuse, pre_tokenizer in [
        ("unknown", False, byte_level(pre_tokenizers.Split(Regex(GPT2), "isolated"), space=True, regex=False)),
        ("fused", True, byte_level(regex=False)),
    ]:
        unknown = train(pre_tokenizer, size // 2, every_byte=False, unk_token="<|end|>", fuse_unk=fuse)
        yield name, json.loads(unknown.to_str())


def main() -> None:
    folder, size, count = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    rng = random.Random(1)
    texts = ["", *("".join(group) for group in PIECES), *(random_text(rng) for _ in range(count))]
    answers = {}
    for name, file in files(size):
        text = json.dumps(file, ensure_ascii=False, separators=(",", ":"))
        (folder / f"{name}.json").write_text(text + "\n", encoding="utf-8")
        tokenizer = Tokenizer.from_str(text)
        answers[name] = {
            "size": tokenizer.get_vocab_size(),
            "prefix": tokenizer.encode("").ids,
            "ids": [tokenizer.encode(text, add_special_tokens=False).ids for text in texts],
            "words": [[len(word) for word, _ in tokenizer.pre_tokenizer.pre_tokenize_str(text)] for text in texts],
        }
    record = json.dumps({"texts": texts, "answers": answers}, separators=(",", ":"))
    (folder / "recorded.json").write_text(record + "\n")


if __name__ == "__main__":
    main()
