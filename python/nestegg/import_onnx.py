"""Turns an ONNX model into linalg on tensors, with its weights inside the MLIR text.

python -m nestegg.import_onnx model.onnx -o model.mlir --size batch=1 --size tokens=1x128
"""

import argparse
import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

from ._errors import Error, as_command, require_extra


def _import(source: Path, sizes: Mapping[str, Sequence[int]], output: Path | None) -> None:
    """Writes one function, whose arguments and results are the model's, in their order."""
    from iree.compiler import ir
    from iree.compiler.extras import onnx_importer

    from . import _linalg, _onnx, _sizes

    model = onnx_importer.ModelInfo(_onnx.prepared(source, sizes))
    module = model.create_module(ir.Context())
    try:
        onnx_importer.NodeImporter.define_function(model.main_graph, module.operation).import_all()
    except onnx_importer.OnnxImportError as error:
        raise Error(f"cannot import {source}: {str(error)[:300]}") from None
    graph, function = model.model_proto.graph, module.body.operations[0].operation
    shapes = (value.type.tensor_type.shape.dim for value in _onnx.inputs(graph))
    _sizes.annotate(function, ([(dim.dim_param, 0) for dim in shape] for shape in shapes))
    _sizes.assume_no_run_time_broadcast(function)
    _linalg.write_lowered(module.operation, _linalg.FROM_ONNX, output)


def _named_sizes(text: str) -> tuple[str, list[int]]:
    found = re.fullmatch(r"(.+)=(\d{1,18}(?:x\d{1,18})*)", text)
    if found is None:
        raise Error(f"a size is written as batch=1 or tokens=1x128, not as {text}")
    return found[1], [int(size) for size in found[2].split("x")]


def main() -> None:
    parser = argparse.ArgumentParser("python -m nestegg.import_onnx", description=__doc__)
    parser.add_argument("source", type=Path, help="the ONNX file")
    parser.add_argument("-o", "--output", type=Path, help="the default is standard output")
    parser.add_argument("--size", action="append", default=[], metavar="NAME=SIZES")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    with as_command():
        require_extra("onnx")
        if given.output and given.output.exists() and given.output.samefile(given.source):
            raise Error(f"the output would replace {given.source}")
        _import(given.source, dict(map(_named_sizes, given.size)), given.output)


if __name__ == "__main__":
    main()
