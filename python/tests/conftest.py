"""Tests the checkout as if it were installed, with the program that `cargo test` built."""

import os
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True, scope="session")
def _installed(tmp_path_factory: pytest.TempPathFactory) -> None:
    program = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"), "debug", "nestegg")
    os.environ["NESTEGG"] = os.path.abspath(os.environ.get("NESTEGG", program))
    os.environ.update(PYTHONPATH=str(ROOT / "python"), NESTEGG_PYTHON=sys.executable)
    groups = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    metadata = tmp_path_factory.mktemp("site") / "nestegg-0.dist-info"
    metadata.mkdir()
    with (metadata / "entry_points.txt").open("w") as file:
        for group, points in groups.items():
            print(f"[{group}]", *map("=".join, points.items()), sep="\n", file=file)
    sys.path.append(str(metadata.parent))


@pytest.fixture(autouse=True)
def cache(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """Each test has an empty cache, and a folder of its own to work in."""
    monkeypatch.setenv("NESTEGG_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "cache"
