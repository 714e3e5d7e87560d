"""The package, installed as users install it, works outside the checkout."""

import json
import os
import shutil
import sys

import pytest
from support.clips import ROOT
from support.processes import run


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_trains(route, backbone, tmp_path):
    project, site = tmp_path / "project", tmp_path / "site"
    shutil.copytree(ROOT / "src", project / "src", ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, project)
    pip, offline = [sys.executable, "-m", "pip"], ["--no-deps", "--no-index", "--no-build-isolation"]
    if route == "wheel":
        run(*pip, "wheel", *offline, "--wheel-dir", tmp_path, project)
        requirement = next(tmp_path.glob("*.whl"))
    else:
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy the project"]):
            run("git", *command, cwd=project)
        requirement = f"git+{project.as_uri()}"
    run(*pip, "install", *offline, "--target", site, requirement)
    shutil.rmtree(project)

    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    origin = run(sys.executable, "-c", "import importlib.util as u; print(u.find_spec('mm_bert').origin)", **elsewhere)
    command = [site / "bin" / "mm-bert", "train", "demo", "--backbone", backbone, "--epochs", 1, "--output", "model"]
    assert origin.startswith(str(site))
    assert json.loads(run(*command, "--json", **elsewhere))["test"]["mae"] < 3
