"""Grows programs of several shapes tenfold, and prints how `nestegg opt`'s time and memory grow."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

MOST_GROWTH = 15
SQUARE = "tensor<64x64xf32>"


def function(arguments: str, lines: list[str], results: list[tuple[str, str]]) -> str:
    values, types = (", ".join(column) for column in zip(*results, strict=True))
    body = "\n".join(["%c0 = arith.constant 0 : index", "%c1 = arith.constant 1 : index", *lines])
    return f"func.func @f({arguments}) -> ({types}) {{\n{body}\nreturn {values} : {types}\n}}\n"


def stencil(count: int) -> str:
    types = [f"tensor<{8192 - 2 * k}xf32>" for k in range(count + 1)]
    lines = []
    for k in range(count):
        cut = f"[{8190 - 2 * k}] [1] : {types[k]} to {types[k + 1]}"
        lines += [
            f"%l{k} = tensor.extract_slice %v{k}[0] {cut}",
            f"%r{k} = tensor.extract_slice %v{k}[2] {cut}",
            f"%v{k + 1} = arith.addf %l{k}, %r{k} : {types[k + 1]}",
        ]
    return function(f"%v0: {types[0]}", lines, [(f"%v{count}", types[count])])


def carried(count: int) -> str:
    starts = ", ".join(f"%s{k} = %v" for k in range(count))
    types = ", ".join([SQUARE] * count)
    passed = ", ".join([*(f"%s{k}" for k in range(1, count)), "%t"])
    lines = [
        f"%r:{count} = scf.for %i = %c0 to %n step %c1 iter_args({starts}) -> ({types}) {{",
        f"%t = arith.addf %s0, %b : {SQUARE}",
        f"scf.yield {passed} : {types}\n}}",
    ]
    return function(
        f"%v: {SQUARE}, %b: {SQUARE}, %n: index", lines, [(f"%r#{k}", SQUARE) for k in range(count)]
    )


def products(count: int) -> str:
    widths = [32 + 7 * k % 200 for k in range(count + 1)]
    rows = [f"tensor<64x{width}xf32>" for width in widths]
    arguments, lines = [f"%v0: {rows[0]}"], []
    for k in range(count):
        weights = f"tensor<{widths[k]}x{widths[k + 1]}xf32>"
        arguments += [f"%w{k}: {weights}", f"%o{k}: {rows[k + 1]}"]
        operands = f"ins(%v{k}, %w{k} : {rows[k]}, {weights}) outs(%o{k} : {rows[k + 1]})"
        lines.append(f"%v{k + 1} = linalg.matmul {operands} -> {rows[k + 1]}")
    return function(", ".join(arguments), lines, [(f"%v{count}", rows[count])])


def sizes(count: int) -> str:
    any_size, lines = "tensor<?xf32>", []
    for k in range(count):
        lines += [
            f"%h{k} = arith.subi %d{k}, %c1 : index",
            f"%g{k} = affine.apply affine_map<(a)[s] -> (a floordiv 2 + s)>(%d{k})[%n]",
            f"%d{k + 1} = arith.minsi %h{k}, %g{k} : index",
            f"%s{k} = tensor.extract_slice %v{k}[1] [%d{k + 1}] [1] : {any_size} to {any_size}",
            f"%v{k + 1} = arith.mulf %s{k}, %s{k} : {any_size}",
        ]
    return function(f"%v0: {any_size}, %n: index, %d0: index", lines, [(f"%v{count}", any_size)])


def diamonds(count: int) -> str:
    lines = []
    for k in range(count):
        lines += [
            f"cf.cond_br %c, ^then{k}, ^join{k}(%v{k} : {SQUARE})\n^then{k}:",
            f"%t{k} = arith.mulf %v{k}, %v{k} : {SQUARE}",
            f"cf.br ^join{k}(%t{k} : {SQUARE})\n^join{k}(%v{k + 1}: {SQUARE}):",
        ]
    return function(f"%v0: {SQUARE}, %c: i1", lines, [(f"%v{count}", SQUARE)])


def switch(count: int) -> str:
    lines = [f"%r = scf.index_switch %n -> {SQUARE}"]
    for k in range(count):
        lines += [
            f"case {k} {{\n%k = arith.constant dense<{k}.5> : {SQUARE}",
            f"%t = arith.mulf %v, %k : {SQUARE}\nscf.yield %t : {SQUARE}\n}}",
        ]
    lines.append(f"default {{\nscf.yield %v : {SQUARE}\n}}")
    return function(f"%v: {SQUARE}, %n: index", lines, [("%r", SQUARE)])


def jumps(count: int) -> str:
    cases = ", ".join(f"{k}: ^case{k}" for k in range(count))
    lines = [f"cf.switch %n : i32, [default: ^join(%v : {SQUARE}), {cases}]"]
    for k in range(count):
        lines += [
            f"^case{k}:\n%k{k} = arith.constant dense<{k}.5> : {SQUARE}",
            f"%t{k} = arith.mulf %v, %k{k} : {SQUARE}\ncf.br ^join(%t{k} : {SQUARE})",
        ]
    lines.append(f"^join(%r: {SQUARE}):")
    return function(f"%v: {SQUARE}, %n: i32", lines, [("%r", SQUARE)])


def transposes(count: int) -> str:
    cube = "tensor<16x16x16xf32>"
    lines = [f"%e = tensor.empty() : {cube}"]
    for k in range(count):
        order = ["1, 2, 0", "1, 0, 2"][k % 2]
        lines += [
            f"%t{k} = linalg.transpose ins(%v{k} : {cube}) outs(%e : {cube}) permutation = [{order}]",
            f"%v{k + 1} = arith.negf %t{k} : {cube}",
        ]
    return function(f"%v0: {cube}", lines, [(f"%v{count}", cube)])


def loops(count: int) -> str:
    buffer, lines = "memref<512xf32>", []
    for k in range(count):
        lines += [
            f"scf.for %i = %c0 to %n step %c1 {{\n%x = memref.load %m[%i] : {buffer}",
            f"%y = arith.addf %x, %s : f32\nmemref.store %y, %m[%i] : {buffer}\n}}",
            f"%last{k} = memref.load %m[%c0] : {buffer}\nmemref.store %last{k}, %m[%c1] : {buffer}",
        ]
    return function(f"%m: {buffer}, %n: index, %s: f32", lines, [("%s", "f32")])


# Each shape, and the size that it starts from.
SHAPES: list[tuple[Callable[[int], str], int]] = [
    (stencil, 20),
    (carried, 100),
    (products, 50),
    (sizes, 50),
    (diamonds, 100),
    (switch, 100),
    (jumps, 100),
    (transposes, 100),
    (loops, 100),
]


def measure(nestegg: str, program: str) -> tuple[float, float]:
    """Processor seconds, and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "grown.mlir")
        path.write_text(program)
        child = subprocess.Popen(
            [nestegg, "opt", path, "--target", "avx2"], stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"nestegg opt ended with the status {status}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help="all of them by default")
    parser.add_argument("--nestegg", default="target/release/nestegg")
    arguments = parser.parse_args()
    print(
        "| shape | sizes | seconds | growth | MB | growth |\n| --- | --- | --- | --- | --- | --- |"
    )
    worst = 0.0
    for shape, size in SHAPES:
        if not arguments.shapes or shape.__name__ in arguments.shapes:
            (seconds, memory), (more_seconds, more_memory) = (
                measure(arguments.nestegg, shape(count)) for count in (size, 10 * size)
            )
            growths = more_seconds / seconds, more_memory / memory
            worst = max(worst, *growths)
            time = f"{seconds:.2f}, {more_seconds:.2f} | {growths[0]:.1f}"
            space = f"{memory:.0f}, {more_memory:.0f} | {growths[1]:.1f}"
            print(f"| {shape.__name__} | {size}, {10 * size} | {time} | {space} |", flush=True)
    return int(worst > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
