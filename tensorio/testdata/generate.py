"""Writes numpy.safetensors with the safetensors library."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

save_file(
    {
        "matrix": np.arange(6, dtype=np.float32).reshape(2, 3),
        "scalar": np.array(-7, dtype=np.int64),
        "empty": np.zeros((0, 3), dtype=np.float16),
        "flags": np.array([True, False, True]),
    },
    Path(__file__).with_name("numpy.safetensors"),
    metadata={"note": "é"},
)
