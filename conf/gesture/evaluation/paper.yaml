# Chiu and Marsella's metric on held-out speech, beside ridge regression and motion matching
_target_: kinesica.gesture.evaluation.report.evaluate_paper
_partial_: true
split: test  # or validation, for choosing settings
seeds: 3  # performances of each take
baselines: true
