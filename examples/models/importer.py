"""Turns an ONNX model into linalg on tensors, with its weights inside the MLIR file.

python importer.py model.onnx model.mlir input_ids=1x128 attention_mask=1x128
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx
from iree.compiler.tools.binaries import find_tool

TO_LINALG = (
    "builtin.module(torch-onnx-to-torch-backend-pipeline,"
    "torch-backend-to-linalg-on-tensors-backend-pipeline)"
)
# Older models are brought up to this version of ONNX's ops, which torch-mlir covers best.
OPSET = 17


def fix_sizes(model: onnx.ModelProto, sizes: Mapping[str, Sequence[int]]) -> None:
    """Sets the sizes of the named inputs, and of every dimension with the same symbolic name."""
    graph = model.graph
    shapes = {value.name: value.type.tensor_type.shape for value in graph.input}
    symbols: dict[str, int] = {}
    for name, wanted in sizes.items():
        if name not in shapes:
            raise ValueError(f"the model has no input {name}; it has {', '.join(shapes)}")
        if len(shapes[name].dim) != len(wanted):
            raise ValueError(f"{name} has rank {len(shapes[name].dim)}, not {len(wanted)}")
        for dim, size in zip(shapes[name].dim, wanted, strict=True):
            if dim.dim_param:
                symbols[dim.dim_param] = size
            dim.dim_value = size
    for value in [*graph.input, *graph.output, *graph.value_info]:
        for dim in value.type.tensor_type.shape.dim:
            if dim.dim_param in symbols:
                dim.dim_value = symbols[dim.dim_param]


def import_onnx(source: Path, sizes: Mapping[str, Sequence[int]], output: Path) -> None:
    """Writes one function, whose arguments and results are the model's, in their order."""
    model = onnx.load(source)
    fix_sizes(model, sizes)
    with tempfile.TemporaryDirectory() as folder:
        fixed, torch = Path(folder, "model.onnx"), Path(folder, "model.torch.mlir")
        onnx.save(model, fixed)
        importer = [sys.executable, "-m", "iree.compiler.tools.import_onnx"]
        subprocess.run([*importer, fixed, f"--opset-version={OPSET}", "-o", torch], check=True)
        lower = [find_tool("iree-opt"), f"--pass-pipeline={TO_LINALG}"]
        subprocess.run([*lower, torch, "-o", output], check=True)


def named_sizes(text: str) -> tuple[str, list[int]]:
    name, _, sizes = text.rpartition("=")
    return name, [int(size) for size in sizes.split("x")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the ONNX file")
    parser.add_argument("output", type=Path, help="the MLIR file to write")
    parser.add_argument("sizes", type=named_sizes, nargs="*", metavar="INPUT=1x128")
    arguments = parser.parse_args()
    try:
        import_onnx(arguments.source, dict(arguments.sizes), arguments.output)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
