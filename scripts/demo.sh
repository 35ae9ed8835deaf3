#!/usr/bin/env bash
# Run both jobs on built-in, synthetic data, and say where to look.
set -euo pipefail
source "$(dirname "$0")/setup.sh" video

demo="outputs/demo/$(date +%Y-%m-%d_%H-%M-%S)"
kinesica crowd hydra.run.dir="$demo/crowd"
kinesica gesture hydra.run.dir="$demo/gesture"

cat <<TEXT

Forecasts over the scene   $demo/crowd/figures/
Gestures with their speech $demo/gesture/gestures.html
Curves and pictures        $programs/tensorboard --logdir $demo
TEXT
