"""The cache on disk, and what a build shows and needs."""

import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import nestegg
from nestegg import _cache, _progress

SUM = """func.func @f(%x: tensor<4xi32>) -> tensor<4xi32> {
  %y = arith.addi %x, %x : tensor<4xi32>
  return %y : tensor<4xi32>
}"""
X = np.array([1, 2, 3, 4], np.int32)


def entries(cache: Path) -> list[Path]:
    return sorted(path for path in cache.iterdir() if path.is_dir())


def writing(text: str) -> Callable[[Path], None]:
    def make(folder: Path) -> None:
        (folder / "file").write_text(text)

    return make


def fetch(key: int, make: Callable[[Path], None]) -> str:
    with _cache.entry(True, _cache.digest(key), ["file"], make) as folder:
        return (folder / "file").read_text()


def test_a_library_is_built_once_for_each_program_and_its_rules(cache: Path) -> None:
    source, rules = Path("f.mlir"), Path("mine.egg")
    source.write_text(SUM)
    rules.write_text("")
    assert nestegg.compile("f.mlir", rules=rules)(X)[0].tolist() == [2, 4, 6, 8]
    [library] = cache.glob("*/*.so")
    made = library.stat().st_mtime_ns
    nestegg.compile(source, rules="mine.egg")
    assert library.stat().st_mtime_ns == made and len(entries(cache)) == 1
    source.write_text(SUM.replace("addi", "muli"))
    assert nestegg.compile(source, rules=rules)(X)[0].tolist() == [1, 4, 9, 16]
    rules.write_text("(nonsense)")
    with pytest.raises(nestegg.Error, match="mine.egg"):
        nestegg.compile(source, rules=rules)
    assert len(entries(cache)) == 2


def test_of_builds_at_once_only_one_runs() -> None:
    made = []

    def make(folder: Path) -> None:
        made.append(folder)
        subprocess.run(["sleep", "0.1"], check=True)
        writing("whole")(folder)

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(fetch, [1] * 4, [make] * 4)) == {"whole"}
    assert len(made) == 1


def test_a_killed_build_or_a_removed_file_is_made_again(cache: Path) -> None:
    killed = """
import os
from nestegg import _cache
def make(folder):
    (folder / "file").write_text("half")
    os._exit(9)
with _cache.entry(True, _cache.digest(1), ["file"], make): pass"""
    for key in ["1", "2"]:
        command = [sys.executable, "-c", killed.replace("(1)", f"({key})")]
        assert subprocess.run(command, check=False).returncode == 9
    assert fetch(1, writing("whole")) == "whole"
    [entry] = entries(cache)
    (entry / "file").unlink()
    assert fetch(1, writing("again")) == "again"


def test_the_least_lately_used_go_first_and_nothing_else(
    cache: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(_cache, "MOST_BYTES", 8)
    (cache / "mine").mkdir(parents=True)
    (cache / "mine" / "notes").write_text("of the user's own")
    for key in [1, 2]:
        fetch(key, writing("old."))
        os.utime(cache / f"nestegg-{_cache.digest(key)}", (key, key))
    assert [fetch(key, writing("new.")) for key in [1, 3, 1, 2]] == ["old.", "new.", "old.", "new."]
    assert (cache / "mine" / "notes").exists()


def test_a_build_shows_its_steps_and_may_leave_the_cache_alone(
    cache: Path, capsys: pytest.CaptureFixture[str], monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(_progress, "DELAY_SECONDS", 0)
    assert nestegg.compile(SUM, cache=False, progress=True)(X)[0].tolist() == [2, 4, 6, 8]
    assert "optimising and compiling" in capsys.readouterr().err and not cache.exists()


def test_a_missing_tool_takes_one_line(monkeypatch: pytest.MonkeyPatch) -> None:
    message = "mlir-opt 22 is not on PATH or in /usr/lib/llvm-22/bin. Install MLIR 22"
    script = Path("nestegg").absolute()
    script.write_text(f'#!/bin/sh\n[ "$1" = target ] && exit\necho "error: {message}" >&2; exit 2')
    script.chmod(0o755)
    monkeypatch.setenv("NESTEGG", str(script))
    with pytest.raises(nestegg.MissingToolError, match=f"^{message}$"):
        nestegg.compile(SUM)
    script.unlink()
    with pytest.raises(nestegg.MissingToolError, match="set NESTEGG"):
        nestegg.compile(SUM)
