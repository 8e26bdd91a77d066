"""Reads an ONNX model, and readies it for torch-mlir's importer."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import onnx
import onnx.inliner
from google.protobuf.message import Message

from ._errors import Error
from ._programs import Outline

# Older models are brought up to this version of ONNX's ops, which torch-mlir covers best.
OPSET = 17
STANDARD = ("", "ai.onnx")


def _load(path: Path, with_weights: bool) -> onnx.ModelProto:
    try:
        model = onnx.load(path, format="protobuf", load_external_data=with_weights)
    except Exception as error:
        raise Error(f"cannot read {path} as an ONNX model: {error}") from error
    if not model.graph.output:
        raise Error(f"{path} holds no graph with an output")
    return model


def _parts(message: Message) -> Iterator[Message]:
    """It and all within it, but for the insides of tensors."""
    yield message
    if not isinstance(message, onnx.TensorProto):
        for field, value in message.ListFields():
            if field.message_type is not None:
                for part in [value] if isinstance(value, Message) else value:
                    yield from _parts(part)


def inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """Old exporters list the weights among the inputs."""
    weights = {tensor.name for tensor in graph.initializer}
    return [value for value in graph.input if value.name not in weights]


def _described(value: onnx.ValueInfoProto) -> list[str]:
    element = value.type.tensor_type.elem_type
    if element in (onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING):
        raise Error(f"{value.name} is not a tensor of numbers, which inputs and outputs must be")
    return [value.name, onnx.helper.tensor_dtype_to_np_dtype(element).name]


def outline(path: Path) -> Outline:
    model = _load(path, with_weights=False)
    tensors = (part for part in _parts(model) if isinstance(part, onnx.TensorProto))
    entries = (entry for tensor in tensors for entry in tensor.external_data)
    return {
        "inputs": [_described(value) for value in inputs(model.graph)],
        "outputs": [_described(value) for value in model.graph.output],
        "files": sorted({entry.value for entry in entries if entry.key == "location"}),
    }


def _fix_sizes(graph: onnx.GraphProto, sizes: Mapping[str, Sequence[int]]) -> None:
    """Sets the named inputs and dimensions, and every dimension that shares a name with those."""
    shapes = {value.name: value.type.tensor_type.shape.dim for value in inputs(graph)}
    names = sorted({dim.dim_param for dims in shapes.values() for dim in dims} - {""})
    symbols: dict[str, int] = {}
    for name, wanted in sizes.items():
        if name not in shapes and name not in names:
            known = ", ".join([*shapes, *names])
            raise Error(f"the model has no input or dimension {name}; it has {known}")
        dims = shapes.get(name, [onnx.TensorShapeProto.Dimension(dim_param=name)])
        if len(dims) != len(wanted):
            raise Error(f"{name} takes {len(dims)} sizes, not {len(wanted)}")
        for dim, size in zip(dims, wanted, strict=True):
            if dim.dim_param:
                symbols.setdefault(dim.dim_param, size)
            known_size = dim.dim_value if dim.HasField("dim_value") else symbols.get(dim.dim_param)
            if known_size not in (None, size):
                raise Error(f"a size of {name} cannot be both {known_size} and {size}")
            dim.dim_value = size
    for dim in _dimensions(graph):
        if dim.dim_param in symbols:
            dim.dim_value = symbols[dim.dim_param]


def _dimensions(graph: onnx.GraphProto) -> Iterator[onnx.TensorShapeProto.Dimension]:
    for value in [*graph.input, *graph.output, *graph.value_info]:
        yield from value.type.tensor_type.shape.dim


def _nodes(model: onnx.ModelProto) -> Iterator[onnx.NodeProto]:
    return (part for part in _parts(model.graph) if isinstance(part, onnx.NodeProto))


def prepared(path: Path, sizes: Mapping[str, Sequence[int]]) -> onnx.ModelProto:
    """With standard ops alone, a type for every value, and nodes named as errors should."""
    model = _load(path, with_weights=True)
    for dim in _dimensions(model.graph):
        # How some exporters write a run-time size.
        if dim.dim_value < 0:
            dim.ClearField("dim_value")
    _fix_sizes(model.graph, sizes)
    try:
        if model.functions:
            model = onnx.inliner.inline_local_functions(model, convert_version=True)
        for node in _nodes(model):
            if node.domain not in STANDARD or not onnx.defs.has(node.op_type):
                name = f"{node.domain}.{node.op_type}".lstrip(".")
                raise Error(f"the op {name} is not supported: it is not one of ONNX's own")
        if any(it.domain in STANDARD and it.version < OPSET for it in model.opset_import):
            model = onnx.version_converter.convert_version(model, OPSET)
        model = onnx.shape_inference.infer_shapes(model, strict_mode=True, data_prop=True)
    except Error:
        raise
    except Exception as error:
        # ONNX's own code raises many kinds.
        raise Error(f"{path} is not a model that ONNX accepts: {str(error).strip()}") from error
    for node in _nodes(model):
        node.name = f"{node.op_type} ({node.name or ', '.join(node.output)})"
    return model
