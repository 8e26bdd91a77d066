"""Builds a program with nestegg and with IREE, and runs each on the same inputs."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from timing import KEEP_FREED_MEMORY, Array

HERE = Path(__file__).resolve().parent
DTYPES = {"f32": np.float32, "i8": np.int8, "i64": np.int64}
IREE_TARGET = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-llvmcpu-stack-allocation-limit=262144",
]
IREE_SETTINGS = [
    [],
    ["--iree-opt-level=O3"],
    ["--iree-opt-level=O3", "--iree-opt-data-tiling", "--iree-llvmcpu-enable-ukernels=all"],
]
SPIN_MICROSECONDS = [0, 200]


def run(*command: str | Path, threads: int = 0) -> str:
    settings = dict(KEEP_FREED_MEMORY)
    if threads:
        settings |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(threads))
        settings["OMP_PROC_BIND"] = "true"
    done = subprocess.run(
        command, env=os.environ | settings, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stderr.strip()[:2000]}")
    return done.stdout


def sample(tensor: str, random: np.random.Generator) -> Array:
    *sizes, element = tensor.split("x")
    low, high = {"f32": (-0.5, 0.5), "i8": (-127, 128), "i64": (0, 1000)}[element]
    return np.asarray(random.uniform(low, high, [int(n) for n in sizes])).astype(DTYPES[element])


@dataclass
class Program:
    """A file's first function, which takes tensors of fixed sizes and returns one."""

    source: Path
    folder: Path
    name: str
    inputs: list[Path]
    result: Array

    @classmethod
    def of(cls, source: Path, folder: Path) -> "Program":
        with source.open() as file:
            found = re.search(
                r"func\.func @(\w+)\((.*?)\) -> (tensor<\w+>)", file.read(9999), re.DOTALL
            )
        if not found:
            raise RuntimeError(f"{source} does not start with a function that returns one tensor")
        folder.mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(0)
        *inputs, result = (
            sample(tensor, random) for tensor in re.findall(r"tensor<(\w+)>", found[2] + found[3])
        )
        files = [folder / f"input{number}.npy" for number in range(len(inputs))]
        for path, array in zip(files, inputs, strict=True):
            np.save(path, array)
        return cls(source, folder, found[1], files, result)

    def build(self, nestegg: Path, threads: int, fast_math: bool) -> str:
        """What `time` takes. A library that is newer than nestegg and the source is kept."""
        stem = f"{'fast' if fast_math else 'exact'}{threads}"
        library = self.folder / f"lib{stem}.so"
        changed = max(path.stat().st_mtime for path in [nestegg, self.source])
        if not library.exists() or library.stat().st_mtime < changed:
            flags = ["--out-params", f"--threads={threads}", *["--fast-math"] * fast_math]
            run(nestegg, "build", self.source, "-o", library, *flags)
        return f"{library}:{stem}_{self.name}"

    def time(self, side: str, threads: int) -> tuple[float, Array]:
        result = self.folder / "result.npy"
        np.save(result, self.result)
        timing = [sys.executable, "-B", str(HERE / "timing.py"), side]
        return float(run(*timing, result, *self.inputs, threads=threads)), np.load(result)

    def compile_with_iree(self) -> list[Path]:
        """One module for each setting that IREE accepts the program in."""
        plain, modules = self.folder / "plain.mlir", []
        plain.write_text(self.source.read_text().replace("{bufferization.writable = false}", ""))
        for number, setting in enumerate(IREE_SETTINGS):
            module = self.folder / f"iree{number}.vmfb"
            try:
                if not module.exists() or module.stat().st_mtime < self.source.stat().st_mtime:
                    run("iree-compile", plain, *IREE_TARGET, *setting, "-o", module)
                modules.append(module)
            except RuntimeError:
                module.unlink(missing_ok=True)
        return modules

    def time_iree(self, modules: list[Path], threads: int) -> tuple[float, Array]:
        """The best of every module, with workers that spin and workers that do not."""
        tasks = ["--device=local-task", f"--task_topology_group_count={threads}"]
        devices = [[*tasks, f"--task_worker_spin_us={spin}"] for spin in SPIN_MICROSECONDS]
        call = [f"--function={self.name}", "--device_allocator=caching"]
        call += [f"--input=@{file}" for file in self.inputs]
        repeat = ["--benchmark_min_time=0.1s", "--benchmark_min_warmup_time=0.02", "--time_unit=us"]
        times = []
        for module in modules:
            for device in devices if threads > 1 else [["--device=local-sync"]]:
                flags = [f"--module={module}", *call, *device, *repeat, "--benchmark_format=json"]
                report = json.loads(run("iree-benchmark-module", *flags))
                times.append(report["benchmarks"][0]["real_time"] * 1e-6)
        result = self.folder / "result.npy"
        run("iree-run-module", f"--module={modules[0]}", *call, *tasks, f"--output=@{result}")
        return min(times), np.load(result)


def difference(got: Array, want: Array) -> float:
    """The largest error, as a share of the largest element."""
    wide = want.astype(np.float64)
    return float(np.abs(got.astype(np.float64) - wide).max() / np.abs(wide).max())
