#!/usr/bin/env bash
# Install kinesica into .venv, with the extras named in the first argument, if that is not yet done.
set -euo pipefail
cd "$(dirname "$0")/.."

stamp=".venv/installed-$1"
if ! cmp -s pyproject.toml "$stamp"; then
  echo "Installing kinesica into .venv"
  [ -x .venv/bin/python ] || "${PYTHON:-python3}" -m venv .venv
  # The version that kinesica is tested with. A torch that is already there is left alone.
  .venv/bin/python -c "import torch" 2>/dev/null || .venv/bin/pip install --quiet torch==2.13.0
  .venv/bin/pip install --quiet --editable ".[$1]"
  cp pyproject.toml "$stamp"
fi
