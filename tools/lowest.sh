#!/usr/bin/env bash
# Runs the tests with every requirement at its lower bound, in a temporary environment: tools/lowest.sh [PYTEST_ARGS]
# The old releases have wheels only for the oldest supported Python, so PYTHON must name that one.
set -euo pipefail
cd "$(dirname "$0")/.."
venv=$(mktemp -d)
trap 'rm -rf "$venv"' EXIT
"${PYTHON:-python3.11}" -m venv "$venv"
"$venv/bin/python" - >"$venv/lowest.txt" <<'PYTHON'
import tomllib

LINTERS = {"import-linter", "mypy", "ruff", "types-PyYAML"}  # their own requirements would lift ours

with open("pyproject.toml", "rb") as file:
    project = tomllib.load(file)["project"]
for requirements in (project["dependencies"], *project["optional-dependencies"].values()):
    for requirement in requirements:
        if requirement not in LINTERS:
            print(requirement.replace(">=", "=="))
PYTHON
"$venv/bin/python" -m pip install --quiet --requirement "$venv/lowest.txt" --editable .
"$venv/bin/python" -m pytest "$@"
