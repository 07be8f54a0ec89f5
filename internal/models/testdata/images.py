"""PyTorch's answers for the built-in cnn and resnet.

images.py record               writes the files of TestImageNetworksAgreeWithPyTorch into this folder
images.py outputs NPY FILE...  prints a line of JSON for each exported file: its outputs for an array of bytes
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

FOLDER = Path(__file__).resolve().parent
sys.path.append(str(FOLDER.parents[2] / "bench" / "peers"))
sys.dont_write_bytecode = True

from image_models import cnn, resnet  # noqa: E402

ROWS, CLASSES = 5, 4
CASES: dict[str, tuple[tuple[int, int, int], dict[str, Any]]] = {
    "cnn": ((9, 14, 3), {"kind": "cnn", "channels": [9, 8], "hidden": [6, 5]}),
    "cnn-without-hidden": ((4, 5, 1), {"kind": "cnn", "channels": [3]}),
    "resnet-3x3": ((7, 6, 1), {"kind": "resnet", "channels": [8, 5], "blocks": [1, 2], "stem": "3x3"}),
    "resnet-7x7": ((21, 18, 3), {"kind": "resnet", "channels": [4, 4, 6], "blocks": [1, 1, 1], "stem": "7x7"}),
}


def build(keys: dict[str, Any], images: Tensor, outputs: int) -> nn.Module:
    if keys["kind"] == "cnn":
        return cnn(images.shape[1:], outputs, keys["channels"], keys.get("hidden", []))
    return resnet(images.shape[1:], outputs, keys["channels"], keys["blocks"], keys["stem"])


def record(name: str, shape: tuple[int, int, int], keys: dict[str, Any]) -> None:
    torch.manual_seed(0)
    images, labels = torch.randn(ROWS, *shape), torch.randint(CLASSES, (ROWS,), dtype=torch.int32)
    model = build(keys, images, CLASSES)
    for norm in (layer for layer in model.modules() if isinstance(layer, nn.BatchNorm2d)):
        for values in norm.weight, norm.running_var:  # Their first values would hide a slip.
            nn.init.uniform_(values, 0.5, 1.5)
        for values in norm.bias, norm.running_mean:
            nn.init.uniform_(values, -0.5, 0.5)
    tensors = {"weight/" + key: value.clone() for key, value in model.state_dict().items()}

    model, x = model.double(), images.permute(0, 3, 1, 2).double()
    answers = {"evaluation": model.eval()(x), "training": model.train()(x)}
    nn.functional.cross_entropy(answers["training"], labels.long(), reduction="sum").backward()
    answers |= {"gradient/" + key: value.grad for key, value in model.named_parameters()}
    answers |= {"updated/" + key: value for key, value in model.named_buffers() if value.is_floating_point()}
    tensors |= {key: value.detach().float().contiguous() for key, value in answers.items()}
    tensors |= {"images": images, "labels": labels}
    save_file(tensors, FOLDER / f"{name}.safetensors", {"model": json.dumps(keys)})


def print_outputs(array: str, exported: str) -> None:
    with safe_open(exported, "pt") as file:
        keys = json.loads(file.metadata()["model"])
    images = torch.from_numpy(np.load(array)).float().div(255)
    images = images.view(*images.shape[:3], -1)
    weights = load_file(exported)
    last = "fc" if keys["kind"] == "resnet" else max(int(name.split(".")[0]) for name in weights)
    model = build(keys, images, len(weights[f"{last}.bias"]))
    model.load_state_dict(weights, strict=True)
    print(json.dumps(model.eval()(images.permute(0, 3, 1, 2)).tolist()))


if sys.argv[1] == "record":
    for case, (image, model_keys) in CASES.items():
        record(case, image, model_keys)
else:
    for path in sys.argv[3:]:
        print_outputs(sys.argv[2], path)
