#!/usr/bin/env bash
# Lint, type-check and test. Arguments go to pytest; tests on real data need KINESICA_DATA.
set -euo pipefail
source "$(dirname "$0")/setup.sh" dev

# three.js and Khronos's validator check the glTF files that we write. Their tests skip without them.
oracles=tests/oracles
if command -v npm >/dev/null && ! cmp -s $oracles/package.json $oracles/node_modules/.installed; then
  if npm install --prefix $oracles --include=dev --no-package-lock --no-audit --no-fund \
    --ignore-scripts --loglevel=error; then
    cp $oracles/package.json $oracles/node_modules/.installed
  else
    echo "npm could not install the oracles, so the tests that need them are skipped." >&2
  fi
fi

ruff check .
ruff format --check .
lint-imports
mypy &  # it uses one core, so the tests start beside it
OMP_NUM_THREADS=1 pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
wait $!
