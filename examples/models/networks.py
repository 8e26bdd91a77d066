"""Writes published weights as ONNX models: a convolutional network and a decoder.

python networks.py resnet18 resnet18.onnx
"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file

Floats = NDArray[np.float32]
Operand = str | NDArray[np.generic] | np.generic
OPSET, TOKENS = 17, 128


class Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def name(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        name = f"constant{len(self.constants)}"
        self.constants.append(onnx.numpy_helper.from_array(np.asarray(operand), name))
        return name

    def op(self, kind: str, *operands: Operand, **attributes: float | Sequence[int]) -> str:
        result = f"value{len(self.nodes)}"
        node = onnx.helper.make_node(kind, [self.name(x) for x in operands], [result])
        node.attribute.extend(onnx.helper.make_attribute(*item) for item in attributes.items())
        self.nodes.append(node)
        return result

    def model(self, argument: onnx.ValueInfoProto, shape: Sequence[int]) -> onnx.ModelProto:
        """The model that returns the last op's result, which has this shape."""
        last = self.nodes[-1].output[0]
        result = onnx.helper.make_tensor_value_info(last, onnx.TensorProto.FLOAT, shape)
        graph = onnx.helper.make_graph(self.nodes, "model", [argument], [result], self.constants)
        opsets = [onnx.helper.make_opsetid("", OPSET)]
        return onnx.helper.make_model_gen_version(graph, opset_imports=opsets)


def weights_of(repository: str) -> dict[str, Floats]:
    return load_file(hf_hub_download(repository, "model.safetensors"))


def resnet18() -> onnx.ModelProto:
    """One 224 x 224 image, channels first. Each batch norm is folded in, as exporters do."""
    weights, graph = weights_of("timm/resnet18.a1_in1k"), Graph()

    def convolve(x: str, layer: str, norm: str, stride: int) -> str:
        scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        filters = weights[f"{layer}.weight"] * scale[:, None, None, None]
        bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
        pads = [filters.shape[-1] // 2] * 4
        return graph.op("Conv", x, filters, bias, strides=[stride] * 2, pads=pads)

    x = graph.op("Relu", convolve("image", "conv1", "bn1", 2))
    x = graph.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in [f"layer{stage}.{number}" for stage in range(1, 5) for number in range(2)]:
        stride = 2 if f"{block}.downsample.0.weight" in weights else 1
        y = graph.op("Relu", convolve(x, f"{block}.conv1", f"{block}.bn1", stride))
        y = convolve(y, f"{block}.conv2", f"{block}.bn2", 1)
        if stride > 1:
            x = convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        x = graph.op("Relu", graph.op("Add", y, x))
    x = graph.op("Flatten", graph.op("GlobalAveragePool", x))
    graph.op("Gemm", x, weights["fc.weight"], weights["fc.bias"], transB=1)
    image = onnx.helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, 224, 224])
    return graph.model(image, [1, 1000])


def distilgpt2() -> onnx.ModelProto:
    """The scores of the token that follows a prompt."""
    weights, graph = weights_of("distilbert/distilgpt2"), Graph()
    vocabulary = weights["transformer.wte.weight"]
    width, heads = vocabulary.shape[1], 12
    future = graph.name(np.triu(np.full((TOKENS, TOKENS), -np.inf, np.float32), 1))

    def normalise(x: str, layer: str) -> str:
        scale, bias = weights[f"{layer}.weight"], weights[f"{layer}.bias"]
        return graph.op("LayerNormalization", x, scale, bias, epsilon=1e-5)

    def dense(x: str, layer: str) -> str:
        product = graph.op("MatMul", x, weights[f"{layer}.weight"])
        return graph.op("Add", product, weights[f"{layer}.bias"])

    def attend(projections: str) -> str:
        def part(number: int, order: Sequence[int]) -> str:
            bounds = [np.array([n]) for n in (number * width, (number + 1) * width, 2)]
            columns = graph.op("Slice", projections, *bounds)
            split = graph.op("Reshape", columns, np.array([1, TOKENS, heads, width // heads]))
            return graph.op("Transpose", split, perm=order)

        scores = graph.op("MatMul", part(0, [0, 2, 1, 3]), part(1, [0, 2, 3, 1]))
        scores = graph.op("Div", scores, np.float32((width // heads) ** 0.5))
        shares = graph.op("Softmax", graph.op("Add", scores, future), axis=-1)
        mixed = graph.op("MatMul", shares, part(2, [0, 2, 1, 3]))
        mixed = graph.op("Transpose", mixed, perm=[0, 2, 1, 3])
        return graph.op("Reshape", mixed, np.array([1, TOKENS, width]))

    def gelu(x: str) -> str:
        cubic = graph.op("Mul", graph.op("Pow", x, np.float32(3)), np.float32(0.044715))
        angle = graph.op("Mul", graph.op("Add", x, cubic), np.float32((2 / np.pi) ** 0.5))
        gate = graph.op("Add", graph.op("Tanh", angle), np.float32(1))
        return graph.op("Mul", graph.op("Mul", x, np.float32(0.5)), gate)

    table = graph.name(vocabulary)
    x = graph.op("Gather", table, "tokens")
    x = graph.op("Add", x, weights["transformer.wpe.weight"][:TOKENS])
    for block in [f"transformer.h.{number}" for number in range(6)]:
        mixed = attend(dense(normalise(x, f"{block}.ln_1"), f"{block}.attn.c_attn"))
        x = graph.op("Add", x, dense(mixed, f"{block}.attn.c_proj"))
        hidden = gelu(dense(normalise(x, f"{block}.ln_2"), f"{block}.mlp.c_fc"))
        x = graph.op("Add", x, dense(hidden, f"{block}.mlp.c_proj"))
    last = graph.op("Gather", normalise(x, "transformer.ln_f"), np.int64(TOKENS - 1), axis=1)
    graph.op("Gemm", last, table, transB=1)
    tokens = onnx.helper.make_tensor_value_info("tokens", onnx.TensorProto.INT64, [1, TOKENS])
    return graph.model(tokens, [1, vocabulary.shape[0]])


NETWORKS: dict[str, Callable[[], onnx.ModelProto]] = {
    "resnet18": resnet18,
    "distilgpt2": distilgpt2,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=NETWORKS)
    parser.add_argument("output", type=Path, help="the ONNX file to write")
    arguments = parser.parse_args()
    onnx.save(NETWORKS[arguments.network](), arguments.output)


if __name__ == "__main__":
    main()
