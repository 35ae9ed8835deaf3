#!/usr/bin/env bash
# Lint, type-check and test. Arguments go to pytest; tests on real data need KINESICA_DATA.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh dev

.venv/bin/ruff check .
.venv/bin/ruff format --check .
.venv/bin/lint-imports
.venv/bin/mypy
OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
