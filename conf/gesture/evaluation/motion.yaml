# Motion statistics on held-out speech, beside the mocap, ridge regression and motion matching
_target_: kinesica.gesture.evaluation.report.evaluate
_partial_: true
split: test  # or validation, for choosing settings
seeds: 3  # performances of each take
baselines: true
