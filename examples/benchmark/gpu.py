"""Times nestegg's PTX beside eager PyTorch, whose products are cuBLAS's, and torch.compile.

python gpu.py build FOLDER [--target sm_90a] [--nestegg PATH]   # needs nestegg and mlir-opt 22
python gpu.py run FOLDER                                        # needs PyTorch with CUDA
"""

import argparse
import ctypes
import json
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor

MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
CALLS_IN_A_GRAPH = 20


def tensor(*sizes: int, element: str = "f32") -> str:
    return f"tensor<{'x'.join(map(str, sizes))}x{element}>"


def filled(name: str, value: str, ty: str, element: str = "f32") -> str:
    return f"""%{name}_value = arith.constant {value} : {element}
    %{name}_empty = tensor.empty() : {ty}
    %{name} = linalg.fill ins(%{name}_value : {element}) outs(%{name}_empty : {ty}) -> {ty}"""


def function(arguments: dict[str, str], body: str, result: str) -> str:
    listed = ", ".join(f"%{name}: {ty}" for name, ty in arguments.items())
    return f"func.func @f({listed}) -> {result} {{\n{body}\nreturn %r : {result}\n}}"


def product(size: int, element: str) -> str:
    ty = tensor(size, size, element=element)
    body = f"""{filled("c", "0.0", ty, element)}
    %r = linalg.matmul ins(%a, %b : {ty}, {ty}) outs(%c : {ty}) -> {ty}"""
    return function({"a": ty, "b": ty}, body, ty)


def softmax(rows: int, columns: int) -> str:
    ty = tensor(rows, columns)
    body = f"""%e = tensor.empty() : {ty}
    %r = linalg.softmax dimension(1) ins(%x : {ty}) outs(%e : {ty}) -> {ty}"""
    return function({"x": ty}, body, ty)


def layer_norm(rows: int, columns: int) -> str:
    ty, sums = tensor(rows, columns), tensor(rows)

    def mean(name: str, of: str) -> str:
        return f"""%{name}_sums = linalg.reduce {{ arith.addf }}
            ins(%{of} : {ty}) outs(%zeros : {sums}) dimensions = [1]
        %{name}_means = arith.divf %{name}_sums, %count : {sums}"""

    body = f"""{filled("zeros", "0.0", sums)}
    {filled("count", f"{columns}.0", sums)}
    {filled("epsilon", "1.0e-5", sums)}
    %e = tensor.empty() : {ty}
    {mean("x", "x")}
    %centre = linalg.broadcast ins(%x_means : {sums}) outs(%e : {ty}) dimensions = [1]
    %d = arith.subf %x, %centre : {ty}
    %dd = arith.mulf %d, %d : {ty}
    {mean("dd", "dd")}
    %variance = arith.addf %dd_means, %epsilon : {sums}
    %scales = math.rsqrt %variance : {sums}
    %scale = linalg.broadcast ins(%scales : {sums}) outs(%e : {ty}) dimensions = [1]
    %r = arith.mulf %d, %scale : {ty}"""
    return function({"x": ty}, body, ty)


def attention(heads: int, length: int, depth: int) -> str:
    ty, keys = tensor(heads, length, depth), tensor(heads, depth, length)
    scores = tensor(heads, length, length)
    body = f"""{filled("zeros", "0.0", scores)}
    %s = linalg.batch_matmul ins(%q, %k : {ty}, {keys}) outs(%zeros : {scores}) -> {scores}
    %p = linalg.softmax dimension(2) ins(%s : {scores}) outs(%zeros_empty : {scores}) -> {scores}
    {filled("c", "0.0", ty)}
    %r = linalg.batch_matmul ins(%p, %v : {scores}, {ty}) outs(%c : {ty}) -> {ty}"""
    return function({"q": ty, "k": keys, "v": ty}, body, ty)


def torch_layer_norm(x: "Tensor") -> "Tensor":
    import torch

    return torch.nn.functional.layer_norm(x, x.shape[1:])


# Each program, and the same in PyTorch.
KERNELS: dict[str, tuple[str, Callable[..., Any]]] = {
    "product_f16": (product(4096, "f16"), lambda a, b: a @ b),
    "product_f32": (product(4096, "f32"), lambda a, b: a @ b),
    "softmax": (softmax(16384, 4096), lambda x: x.softmax(1)),
    "layer_norm": (layer_norm(16384, 4096), torch_layer_norm),
    "attention": (attention(16, 4096, 64), lambda q, k, v: (q @ k).softmax(2) @ v),
}


def build(folder: Path, nestegg: str, target: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, (program, _) in KERNELS.items():
        flags = ["--fast-math", "--target", target, "--emit", "ptx", "-o", f"{folder / name}.ptx"]
        subprocess.run([nestegg, "opt", "-", *flags], input=program.encode(), check=True)


def described(ptx: str, kind: str) -> list[Any]:
    prefix = f"// {kind} "
    return [json.loads(it.removeprefix(prefix)) for it in ptx.splitlines() if it.startswith(prefix)]


class Loaded:
    """One function's kernels and buffers, on PyTorch's device."""

    def __init__(self, ptx: str) -> None:
        import torch

        [self.plan] = described(ptx, "function")
        types = {"f16": torch.float16, "f32": torch.float32}
        self.buffers = [
            torch.randn(it["shape"], dtype=types[it["element"]], device="cuda") / 4
            for it in self.plan["buffers"]
        ]
        self.cuda = ctypes.CDLL("libcuda.so.1")
        module = ctypes.c_void_p()
        self.driver("cuModuleLoadData", ctypes.byref(module), ptx.encode())
        self.kernels = {it["name"]: it for it in described(ptx, "kernel")}
        for name, kernel in self.kernels.items():
            handle = kernel["handle"] = ctypes.c_void_p()
            self.driver("cuModuleGetFunction", ctypes.byref(handle), module, name.encode())
            shared = kernel["shared_bytes"]
            self.driver("cuFuncSetAttribute", handle, MAX_DYNAMIC_SHARED_SIZE_BYTES, shared)

    def driver(self, name: str, *arguments: object) -> None:
        if code := getattr(self.cuda, name)(*arguments):
            raise RuntimeError(f"{name} gave the code {code}")

    def __call__(self, *_: object) -> "Tensor":
        import torch

        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        for launch in self.plan["launches"]:
            kernel = self.kernels[launch["kernel"]]
            words = [ctypes.c_uint64(self.buffers[it].data_ptr()) for it in launch["buffers"]]
            places = (ctypes.c_void_p * len(words))(*map(ctypes.addressof, words))
            sizes = [*launch["grid"], *kernel["threads"], kernel["shared_bytes"]]
            self.driver("cuLaunchKernel", kernel["handle"], *sizes, stream, places, None)
        return self.buffers[int(self.plan["results"][0])]


def microseconds(call: Callable[..., Any], inputs: list[Any]) -> float:
    """The median of nine replays of a CUDA graph, so that no side pays for Python."""
    import torch

    for _ in range(3):
        call(*inputs)
    graph, times = torch.cuda.CUDAGraph(), []
    with torch.cuda.graph(graph):
        for _ in range(CALLS_IN_A_GRAPH):
            call(*inputs)
    for _ in range(9):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1000 / CALLS_IN_A_GRAPH)
    return float(statistics.median(times))


def run(folder: Path) -> None:
    import torch

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    print("| kernel | nestegg, µs | eager, µs | torch.compile, µs |\n|---|---|---|---|")
    ratios = []
    for name, (_, eager) in KERNELS.items():
        ours = Loaded((folder / f"{name}.ptx").read_text())
        inputs = ours.buffers[: ours.plan["arguments"]]
        torch.testing.assert_close(ours(), eager(*inputs), rtol=1e-2, atol=1e-2)
        times = [microseconds(side, inputs) for side in (ours, eager, torch.compile(eager))]
        ratios.append(times[2] / times[0])
        print(f"| {name} | {' | '.join(f'{it:.0f}' for it in times)} |")
    print(f"\n{statistics.geometric_mean(ratios):.2f} times the speed of torch.compile")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Times nestegg's PTX beside PyTorch.")
    parser.add_argument("step", choices=["build", "run"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--target", default="sm_90a")
    parser.add_argument("--nestegg", default="nestegg")
    given = parser.parse_args()
    if given.step == "build":
        build(given.folder, given.nestegg, given.target)
    else:
        run(given.folder)
