"""The built wheel, away from the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parent.parent


def test_the_wheel_is_one_package_that_runs_by_itself(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    site, folder = tmp_path / "site", tmp_path / "work"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    assert [path.name for path in site.iterdir() if "dist-info" not in path.name] == [
        "microgpt_tui"
    ]

    folder.mkdir()
    (folder / "engine.py").write_text("raise SystemExit('imported the wrong engine')")
    code = "import microgpt_tui.cli as cli; print(cli.__file__); cli.main()"
    printed = subprocess.check_output(
        [sys.executable, "-c", code, "train", "--num-steps", "2"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(site)},
        text=True,
    )
    assert printed.startswith(str(site)) and "built-in names" in printed and "sample 20" in printed
