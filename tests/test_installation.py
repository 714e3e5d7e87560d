"""The package, installed as users install it, works outside the checkout."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from huggingface_hub.utils import httpx
from support.clips import QUICK, ROOT, as_options
from support.processes import run


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_trains_and_serves(route, backbone, tmp_path):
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
    command = [
        site / "bin" / "mm-bert",
        "train",
        "demo",
        "--backbone",
        backbone,
        *as_options(QUICK),
        "--output",
        "model",
    ]
    assert origin.startswith(str(site))
    results = json.loads(run(*command, "--json", **elsewhere))
    assert results["test"]["mae"] < 0.8 * results["constant_guess"]["test"]["mae"]
    if route == "wheel":
        check_serving([site / "bin" / "mm-bert", "serve", "model", "--port", "0"], elsewhere)


def check_serving(command, elsewhere):
    server = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **elsewhere)
    try:
        address = server.stderr.readline().split()[-1]
        assert address.startswith("http://127.0.0.1:")
        with httpx.Client(base_url=address, trust_env=False) as client:
            assert "Type a sentence" in client.get("/").text and client.get("/static/page.js").is_success
            assert "<h2>" in client.post("/show/sentence", json={"inputs": "private " * 999}).json()["html"]
        server.terminate()
        assert server.wait(30) == 0 and server.stderr.read() == ""
    finally:
        server.kill()
