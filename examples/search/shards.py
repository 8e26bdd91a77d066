"""Measures the shards of one search on the workers of a Dask cluster, and merges them.

    python examples/search/shards.py tcp://scheduler:8786 16 model.mlir best.json --top 64

Flags after the fourth argument go to `nestegg search`. Each worker needs nestegg, MLIR 22 and
clang, and should have one Dask thread and a machine to itself, so that timings do not overlap.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from distributed import Client


def connect(address: str) -> Client:
    """`local` starts two workers here, to try it out. Sharing cores spoils their timings."""
    start: Callable[..., Client] = Client  # Dask leaves this constructor untyped.
    if address != "local":
        return start(address)
    return start(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


def nestegg(*arguments: str) -> bytes:
    command = [os.environ.get("NESTEGG", "nestegg"), *arguments]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(done.stderr.decode(errors="replace"))
    return done.stdout


def measure(shard: str, program: Path, text: bytes, flags: list[str]) -> bytes:
    """Runs on a worker, which need not see the caller's files."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, program.name)
        copy.write_bytes(text)
        return nestegg("search", str(copy), "--measure", "--json", "--shard", shard, *flags)


def search(client: Client, shards: int, program: Path, best: Path, flags: list[str]) -> str:
    """Saves the winner's schedule, and returns the table."""
    names = [f"{k}/{shards}" for k in range(1, shards + 1)]
    futures = client.map(measure, names, program=program, text=program.read_bytes(), flags=flags)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{k}.json") for k in range(shards)]
        for path, future in zip(paths, futures, strict=True):
            path.write_bytes(future.result())
        return nestegg("search", f"--output={best}", "--merge", *map(str, paths)).decode()


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    address, shards, program, best, *flags = sys.argv[1:]
    with connect(address) as client:
        print(search(client, int(shards), Path(program), Path(best), flags), end="")
