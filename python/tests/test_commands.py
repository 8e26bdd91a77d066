"""`optimize`, `search`, `check`, and users' rules."""

import hashlib
from pathlib import Path

import pytest

import nestegg

EXAMPLES = Path(__file__).parents[2] / "examples"
TWICE_NEGATED = """func.func @f(%x: tensor<4x32xf32>) -> tensor<4x32xf32> {
  %y = arith.negf %x : tensor<4x32xf32>
  %z = arith.negf %y : tensor<4x32xf32>
  %r = arith.mulf %z, %x : tensor<4x32xf32>
  return %r : tensor<4x32xf32>
}"""


def test_rules_are_files_or_text() -> None:
    rules = EXAMPLES / "rules" / "double_negation.egg"
    assert "negf" in nestegg.optimize(TWICE_NEGATED, emit="tensor")
    for given in (rules, [rules.read_text()]):
        assert "negf" not in nestegg.optimize(TWICE_NEGATED, emit="tensor", rules=given)


def test_a_candidate_is_replayed_from_its_schedule() -> None:
    second = nestegg.search(TWICE_NEGATED, top=3, report="r.html")["candidates"][1]
    text = nestegg.optimize(TWICE_NEGATED, schedule=second["schedule"])
    assert hashlib.sha256(text.encode()).hexdigest() == second["sha256"]
    assert Path("r.html").exists()


def test_check_tells_programs_apart() -> None:
    assert nestegg.check(TWICE_NEGATED, cases=2)
    verdict = nestegg.check(TWICE_NEGATED, TWICE_NEGATED.replace("mulf", "addf"), save="found")
    assert not verdict and verdict.saved == Path("found").absolute()
    assert Path("found/input0.npy").exists()
    with pytest.raises(nestegg.Error, match="other.mlir:1"):
        nestegg.check(TWICE_NEGATED, "func.func @f(")


def test_check_rules_names_an_unsound_one() -> None:
    sound = (EXAMPLES / "rules" / "double_negation.egg").read_text()
    assert nestegg.check_rules(sound, on=TWICE_NEGATED, generate=0)
    wrong = '(rewrite (Map2 "arith.mulf" t x y) x :name "first")'
    verdict = nestegg.check_rules(wrong, on=TWICE_NEGATED, generate=0, save="found")
    assert not verdict and "unsound:\n  first" in verdict.message


def test_refusals_and_warnings_reach_the_caller() -> None:
    with pytest.raises(nestegg.Error, match="`%w` is not defined here\n --> program.mlir:2"):
        nestegg.optimize(TWICE_NEGATED.replace("negf %x", "negf %w"))
    with pytest.raises(nestegg.Error, match="cannot read .*missing.mlir"):
        nestegg.compile("missing.mlir")
    with pytest.raises(nestegg.Error, match="--threads"):
        nestegg.optimize(TWICE_NEGATED, threads=0)
    with pytest.raises(TypeError, match="no option `fastmath`"):
        nestegg.optimize(TWICE_NEGATED, fastmath=True)  # type: ignore[call-arg]
    with pytest.warns(nestegg.NesteggWarning, match="saturation"):
        nestegg.optimize(TWICE_NEGATED, max_nodes=1)
