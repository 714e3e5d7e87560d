#!/bin/sh
# Makes .venv afresh, with the Python version that is given. uv downloads that version if the machine lacks it.
set -eu
version=$1

if "python$version" --version > /dev/null 2>&1; then
    exec "python$version" -m venv --clear .venv
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
PATH="$PATH:$scratch/bin"
# Outside the project, since pyenv refuses to run any Python beside a .python-version that it lacks.
command -v uv > /dev/null || (cd "$scratch" && python3 -m venv . && bin/pip install --quiet uv) || true

if ! uv venv --clear --seed --no-project --python "$version" .venv; then
    cat >&2 << MESSAGE
mm_bert needs Python $version, which is not on this machine and could not be downloaded.
Install it in one of these ways, then run make again:
    uv python install $version
    pyenv install $version
    https://www.python.org/downloads/
MESSAGE
    exit 1
fi
