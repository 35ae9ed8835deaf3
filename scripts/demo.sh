#!/usr/bin/env bash
# Run both jobs on built-in, synthetic data, animate the mannequin, and say where to look.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

demo="outputs/demo/$(date +%Y-%m-%d_%H-%M-%S)"
kinesica crowd hydra.run.dir="$demo/crowd"
kinesica gesture hydra.run.dir="$demo/gesture"
for format in html glb; do
  kinesica animate input="$demo/gesture/gestures.wav" output="$demo/mannequin.$format" \
    settle=true cues=wave@0.8
done

cat <<TEXT

Forecasts over the scene    $demo/crowd/figures/
The model just trained      $demo/gesture/gestures.html
Curves and pictures         $programs/tensorboard --logdir $demo
The speaker that ships      $demo/mannequin.html
The same as an animated GLB $demo/mannequin.glb
TEXT
