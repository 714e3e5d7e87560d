"""Runs code in other processes."""

import json
import subprocess
import sys
import textwrap

from .clips import ROOT


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, timeout=240, check=False, **options)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


def run_python(code, *arguments, **options):
    """Returns the JSON on the last line that the code prints."""
    # Garbage collections, while torch loads and at the exit, would take a quarter of the time.
    preamble = "import atexit, gc; gc.disable(); atexit.register(gc.freeze)\n"
    preamble += f"import json, sys; sys.path.append({str(ROOT / 'tests')!r})\n"
    return json.loads(
        run(sys.executable, "-c", preamble + textwrap.dedent(code), *arguments, **options).splitlines()[-1]
    )
