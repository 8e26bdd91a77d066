"""Times nestegg's code beside IREE's, OpenBLAS and ONNX Runtime, and prints Markdown tables.

With no file it takes every kernel in examples/kernels. A model is an MLIR file with the ONNX
file that it was imported from beside it.
"""

import argparse
import re
import shutil
import statistics
from collections.abc import Iterable
from pathlib import Path

from sides import HERE, Program, difference, run

ROOT = HERE.parent.parent
TOLERANCE = 1e-3
MODEL_ROUNDS = 5


def row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(cells)
    row(["---"] * len(cells))


def share_of_peak(program: Program, peaks: Path, threads: int, seconds: float) -> str:
    """Against the slower of doing the stated multiply-adds and reading each tensor once."""
    stated = re.search(r"// Multiply-adds: (\d+)", program.source.read_text())
    size = sum(file.stat().st_size for file in program.inputs) + program.result.nbytes
    arithmetic, memory = map(float, run(peaks, str(size), threads=threads).split())
    least, bound = max(
        (int(stated[1]) / arithmetic if stated else 0, "FMA"), (size / memory, "mem")
    )
    return f"{least / seconds:.0%} {bound}"


def compare_kernel(program: Program, nestegg: Path, peaks: Path, threads: int) -> float:
    iree, want = program.time_iree(program.compile_with_iree(), threads)
    times = []
    for fast_math in [False, True]:
        seconds, got = program.time(program.build(nestegg, threads, fast_math), threads)
        if not difference(got, want) <= TOLERANCE:
            raise RuntimeError(f"{program.name} differs from IREE by {difference(got, want)}")
        times.append(seconds)
    exact, fast = times
    is_product = re.findall(r"linalg\.(?!fill)(\w+)", program.source.read_text()) == ["matmul"]
    blas = f"{program.time('openblas', threads)[0] / fast:.2f}" if is_product else ""
    milliseconds = [f"{seconds * 1e3:.2f}" for seconds in (exact, fast, iree)]
    share = share_of_peak(program, peaks, threads, fast)
    row([f"`{program.name}`", threads, *milliseconds, f"{iree / fast:.2f}", blas, share])
    return iree / fast


def compare_model(program: Program, nestegg: Path, threads: int) -> None:
    sides = [
        program.build(nestegg, threads, True),
        f"{program.source.with_suffix('.onnx')}:{threads}",
    ]
    rounds = [[program.time(side, threads) for side in sides] for _ in range(MODEL_ROUNDS)]
    ours, theirs = (statistics.median(times[side][0] for times in rounds) for side in range(2))
    error = difference(rounds[0][0][1], rounds[0][1][1])
    if not error <= TOLERANCE:
        raise RuntimeError(f"{program.source.stem} differs from ONNX Runtime by {error}")
    figures = [f"{ours * 1e3:.1f}", f"{theirs * 1e3:.1f}", f"{theirs / ours:.2f}", f"{error:.0e}"]
    row([f"`{program.source.stem}`", threads, *figures])


def compare(files: list[Path], nestegg: Path, work: Path, counts: list[int], time: bool) -> None:
    programs = [Program.of(file, work / file.stem) for file in files]
    models = [program for program in programs if program.source.with_suffix(".onnx").exists()]
    kernels = [program for program in programs if not program.source.with_suffix(".onnx").exists()]
    peaks, clang = work / "peaks", shutil.which("clang-22") or "clang"
    run(clang, "-O3", "-march=native", "-fopenmp", HERE / "peaks.c", "-lm", "-o", peaks)
    for threads in counts:
        for program in programs:
            program.build(nestegg, threads, True)
        for program in kernels:
            program.build(nestegg, threads, False)
            program.compile_with_iree()
    if kernels and time:
        times = ["exact, ms", "fast-math, ms", "IREE, ms"]
        heading("kernel", "threads", *times, "x IREE", "x OpenBLAS", "share of peak")
        ratios = [[compare_kernel(each, nestegg, peaks, n) for n in counts] for each in kernels]
        print()
        for threads, column in zip(counts, zip(*ratios, strict=True), strict=True):
            mean = statistics.geometric_mean(column)
            print(f"{threads} threads: geometric mean {mean:.2f} x IREE, worst {min(column):.2f}")
    if models and time:
        heading("model", "threads", "ms", "ONNX Runtime, ms", "x ONNX Runtime", "difference")
        for program in models:
            for threads in counts:
                compare_model(program, nestegg, threads)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--nestegg", type=Path, default=ROOT / "target/release/nestegg")
    parser.add_argument("--work", type=Path, default=ROOT / "target/benchmark")
    parser.add_argument("--threads", type=int, action="append", help="[default: 1 and 2]")
    parser.add_argument("--build-only", action="store_true", help="for a later run, which is quiet")
    given = parser.parse_args()
    files = given.files or sorted(ROOT.glob("examples/kernels/*.mlir"))
    try:
        work, counts = given.work.resolve(), given.threads or [1, 2]
        compare(files, given.nestegg.resolve(), work, counts, not given.build_only)
    except (OSError, RuntimeError) as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
