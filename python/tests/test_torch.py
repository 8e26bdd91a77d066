"""PyTorch modules and `torch.compile`, against eager mode."""

import warnings
from typing import Any

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import nestegg
from nestegg._decompositions import decompositions

pytestmark = pytest.mark.filterwarnings("error::nestegg.FallbackWarning")


@pytest.fixture(autouse=True)
def _fresh() -> None:
    torch.manual_seed(0)
    torch.compiler.reset()


class Network(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU())

    def forward(self, image: torch.Tensor, *, scale: int = 1) -> dict[str, Any]:
        features = self.layers(image) * scale
        return {"features": features, "rest": (features.mean((2, 3)).bfloat16(), None)}


def test_a_module_keeps_its_structure_and_its_weights_as_they_were() -> None:
    network, x = Network().eval(), torch.randn(1, 3, 6, 6)
    compiled, wanted = nestegg.compile(network, fast_math=True), network(x, scale=2)
    nn.init.zeros_(network.layers[0].weight)
    assert_close(compiled(x, scale=2), wanted)
    found = compiled(x.numpy(), scale=2)["features"]
    assert isinstance(found, np.ndarray)
    assert_close(torch.from_numpy(found), wanted["features"])
    with pytest.raises(nestegg.Error, match="changes layers.1.*call eval"):
        nestegg.compile(network.train(), x)


def test_an_exported_program_has_run_time_sizes() -> None:
    layer, batch = nn.Linear(8, 4), torch.export.Dim("batch", max=50)
    program = torch.export.export(layer, (torch.randn(2, 8),), dynamic_shapes=[{0: batch}])
    compiled = nestegg.compile(program)
    for x in [torch.randn(1, 8), torch.randn(8, 9).T]:
        assert_close(compiled(x), layer(x))
    with pytest.raises(ValueError, match="not exported for these"):
        compiled(torch.randn(51, 8))


def test_tensors_pass_to_mlir() -> None:
    negate = nestegg.compile("""func.func @f(%x: tensor<?xbf16>) -> tensor<?xbf16> {
      %y = arith.negf %x : tensor<?xbf16>
      return %y : tensor<?xbf16>
    }""")
    x = torch.randn(6, dtype=torch.bfloat16, requires_grad=True)
    for given in [x, x[::2], x[:1].expand(4), x[:0], x._neg_view()]:
        assert_close(negate(given), [-given])
    for wrong in [x.float(), x.to("meta"), x.to_sparse()]:
        with pytest.raises(TypeError, match="arg0"):
            negate(wrong)


def test_the_backend_gives_gradients_and_follows_the_weights() -> None:
    layers, x = nn.Sequential(nn.Linear(8, 8), nn.Tanh()), torch.randn(4, 8)
    compiled, weights = torch.compile(layers, backend="nestegg"), list(layers.parameters())
    for _ in range(2):
        found, wanted = compiled(x), layers(x)
        assert_close(found, wanted)
        assert_close(*(torch.autograd.grad(y.sum(), weights) for y in (found, wanted)))
        weights[0].data.mul_(2)


def test_frozen_weights_are_built_again_when_they_change() -> None:
    layer, x = nn.Linear(8, 8), torch.randn(4, 8)
    compiled = torch.compile(layer, backend="nestegg", options={"freeze": True, "fast_math": True})
    with torch.no_grad():
        for _ in range(2):
            assert_close(compiled(x), layer(x))
            layer.weight.mul_(2)


def test_the_backend_keeps_mutations_aliases_and_strides_at_any_size() -> None:
    def function(x: torch.Tensor, total: torch.Tensor) -> tuple[torch.Tensor, ...]:
        total += x.sum(0)
        y = x.T * x.shape[0]
        return y, y[1:], x[1:]

    compiled = torch.compile(function, backend="nestegg", dynamic=True)
    for x in [torch.randn(3, 4), torch.randn(7, 5)]:
        totals = torch.ones(2, x.shape[1]).unbind()
        found, wanted = compiled(x, totals[0]), function(x, totals[1])
        assert_close(found, wanted, check_stride=True)
        assert_close(*totals)
        assert found[1].data_ptr() == found[0][1:].data_ptr()
        assert found[2].data_ptr() == x[1:].data_ptr()


@pytest.mark.parametrize("op", ["cumsum", "rand_like"])
def test_an_unsupported_op_falls_back_with_one_warning(op: str) -> None:
    def function(x: torch.Tensor) -> torch.Tensor:
        return (x.cumsum(0) if op == "cumsum" else torch.rand_like(x)) + 1

    compiled, x = torch.compile(function, backend="nestegg"), torch.randn(5)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for seed in range(2):
            torch.manual_seed(seed)
            found = compiled(x)
            torch.manual_seed(seed)
            assert_close(found, function(x))
    [warning] = caught
    assert warning.category is nestegg.FallbackWarning and op in str(warning.message)


def test_a_graph_that_needs_fixed_sizes_is_built_for_each() -> None:
    pool = nn.AdaptiveAvgPool2d(2)
    compiled = torch.compile(lambda x: pool(x), backend="nestegg", dynamic=True)
    for size in [4, 6]:
        x = torch.randn(1, 2, size, size)
        assert_close(compiled(x), pool(x))


@pytest.mark.parametrize("is_other", [False, True])
def test_the_fused_transformer_ops_are_spelled_out(is_other: bool) -> None:
    activation = "gelu" if is_other else "relu"
    layer = nn.TransformerEncoderLayer(8, 2, 16, 0, activation, 1e-3, True, norm_first=is_other)
    x, mask = torch.randn(3, 3, 8), torch.ones(3, 3).triu(1).bool()
    table, seen = decompositions(), set()

    class Decomposing(TorchDispatchMode):  # type: ignore[misc]
        def __torch_dispatch__(self, op: Any, _: object, args: Any, kwargs: Any) -> object:  # noqa: ANN401
            seen.add(op.__name__)
            return table.get(op, op)(*args, **kwargs)

    def run() -> object:
        masks = {"src_key_padding_mask" if is_other else "src_mask": mask}
        return layer(x), layer(x, **masks), layer.self_attn(x, x, x, average_attn_weights=is_other)

    with torch.no_grad():
        layer.eval()
        wanted = run()
        with Decomposing():
            assert_close(run(), wanted)
    assert {
        "_transformer_encoder_layer_fwd.default",
        "_native_multi_head_attention.default",
    } <= seen
