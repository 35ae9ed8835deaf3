#!/usr/bin/env bash
# Install kinesica into .venv, with the extras named in the first argument, if that is not yet done.
# Another script sources this one, and then has the environment's programs on its PATH.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

extras="${1:-}"
tested_torch=2.13.0

install_torch() {
  local offered
  offered="$(python -m pip index versions torch 2>/dev/null | tr -s ',\r\n' ' ' || true) "
  if [[ $offered == *" $tested_torch+cpu "* ]] && ! command -v nvidia-smi >/dev/null; then
    python -m pip install --quiet "torch==$tested_torch+cpu"
    return
  fi
  if [ "$(uname)" = Linux ]; then
    echo "The usual torch for Linux brings several gigabytes of CUDA. To get the small build" \
      "instead, stop with Ctrl-C and see 'Installing' in the README."
  fi
  if [[ $offered == " " || $offered == *" $tested_torch"[\ +]* ]]; then
    python -m pip install "torch==$tested_torch"
  else
    echo "This system has no torch $tested_torch, so it gets another, which is untested."
  fi
}

[ -f .venv/pyvenv.cfg ] || "${PYTHON:-$(command -v python3 || echo python)}" -m venv .venv
if [ -d .venv/Scripts ]; then programs=.venv/Scripts; else programs=.venv/bin; fi
export PATH="$PWD/$programs:$PATH"

if ! cmp -s pyproject.toml ".venv/installed-$extras"; then
  echo "Installing kinesica into .venv"
  python -c "import torch" 2>/dev/null || install_torch
  python -m pip install --quiet --editable ".${extras:+[$extras]}"
  cp pyproject.toml ".venv/installed-$extras"
fi
