"""What the cache keeps across changes of code, and what it does not trust."""

import ast
import shutil
from pathlib import Path

import umi_tools
from umi_tools.runtime import versions
from umi_tools.runtime.versions import files_reached

from . import sample
from .sample import OPTIONS, SESSION

PACKAGE = Path(umi_tools.__file__).parent


def test_slam_depends_on_its_own_code_and_not_on_help_texts_or_formats():
    reached = {file.relative_to(PACKAGE).as_posix() for file in files_reached("umi_tools.slam.stages")}
    assert {"slam/odometry.py", "core/vision/lens.py"} <= reached
    assert not {name.partition("/")[0] for name in reached} & {"cli", "pipeline", "datasets", "qa", "report"}


def test_a_version_covers_every_module_that_its_stage_imports():
    for file in PACKAGE.rglob("*.py"):
        imports = [node for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.ImportFrom)]
        found = ast.parse(b"\n".join(versions._IMPORT.findall(file.read_bytes()))).body
        assert {*map(ast.dump, imports)} <= {*map(ast.dump, found)}, file


def test_a_spoilt_result_is_worked_out_again(processed, tmp_path):
    out = shutil.copytree(processed.folder, tmp_path / "out")
    largest = max(out.glob(".umi-cache/*/decode_clip-*"), key=lambda path: path.stat().st_size)
    with largest.open("r+b") as file:
        file.seek(100_000)
        file.write(bytes(4096))
    (out / "dataset.zarr.zip").unlink()
    sample.process(SESSION, out, *OPTIONS)
    assert (out / "dataset.zarr.zip").read_bytes() == (processed.folder / "dataset.zarr.zip").read_bytes()
