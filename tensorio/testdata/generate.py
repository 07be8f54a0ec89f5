"""Writes this folder's files with NumPy and safetensors. The tests know their contents from their names."""

import zipfile
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from numpy.lib.format import write_array
from numpy.typing import NDArray
from safetensors.numpy import save_file

HERE = Path(__file__).parent
DTYPES = ["bool", "complex64", "complex128", "float16", "float32", "float64"]
DTYPES += [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]


def counting(dtype: str) -> NDArray[Any]:
    """Returns 0 to 23 in the shape (2, 3, 4); a complex entry is n + (n + 100)j."""
    n = np.arange(24).reshape(2, 3, 4)
    return (n + (n + 100) * 1j if dtype.startswith("complex") else n).astype(dtype)


layouts: dict[str, Any] = {}
for name in DTYPES:
    swapped = counting(name).astype(np.dtype(name).newbyteorder(">"))
    layouts[f"{name}.plain"] = counting(name)
    layouts[f"{name}.big"] = swapped
    layouts[f"{name}.fortran"] = np.asfortranarray(counting(name))
    layouts[f"{name}.big-fortran"] = np.asfortranarray(swapped)
np.savez_compressed(HERE / "layouts.npz", **layouts)

pair: dict[str, Any] = {"float32": counting("float32"), "é/int16": counting("int16")}
np.savez(HERE / "stored.npz", **pair)
with mock.patch.object(zipfile, "ZIP64_LIMIT", 16):  # so that a small file has the records of a huge one
    np.savez(HERE / "zip64.npz", **pair)

for major in (1, 2, 3):
    with (HERE / f"version{major}.npy").open("wb") as file:
        write_array(file, counting("float32"), version=(major, 0))
np.save(HERE / "big-fortran.npy", layouts["float32.big-fortran"])
np.save(HERE / "scalar.npy", np.int64(-7))
np.save(HERE / "vector.npy", np.arange(3, dtype=np.uint8))
np.save(HERE / "empty.npy", np.zeros((0, 3), dtype=np.float16))
np.save(HERE / "records.npy", np.zeros(2, dtype=[("x", "f4"), ("y", "i4")]))
np.save(HERE / "strings.npy", np.array(["one", "two"]))

save_file({name: counting(name) for name in DTYPES if name != "complex128"}, HERE / "dtypes.safetensors")
save_file(
    {
        "matrix": np.arange(6, dtype=np.float32).reshape(2, 3),
        "scalar": np.array(-7, dtype=np.int64),
        "empty": np.zeros((0, 3), dtype=np.float16),
        "flags": np.array([True, False, True]),
    },
    HERE / "numpy.safetensors",
    metadata={"note": "é"},
)
