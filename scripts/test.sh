#!/usr/bin/env bash
# Lint, type-check and test. Arguments go to pytest; tests on real data need KINESICA_DATA.
set -euo pipefail
source "$(dirname "$0")/setup.sh" dev

ruff check .
ruff format --check .
lint-imports
mypy &  # it uses one core, so the tests start beside it
OMP_NUM_THREADS=1 pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
wait $!
