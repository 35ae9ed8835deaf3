#!/usr/bin/env bash
# Run both jobs on built-in, synthetic data, and say where to look.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh video

demo="outputs/demo/$(date +%Y-%m-%d_%H-%M-%S)"
.venv/bin/kinesica crowd hydra.run.dir="$demo/crowd"
.venv/bin/kinesica gesture hydra.run.dir="$demo/gesture"

cat <<TEXT

Forecasts over the scene   $demo/crowd/figures/
Gestures with their speech $demo/gesture/gestures.html
Curves and pictures        .venv/bin/tensorboard --logdir $demo
TEXT
