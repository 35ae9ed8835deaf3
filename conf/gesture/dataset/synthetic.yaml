# A built-in synthetic speaker whose gestures follow a synthetic voice
_target_: kinesica.gesture.data.synthetic.synthetic_dataset
takes: 5
seconds: 30  # of each take
seed: 0  # apart from the run's seed, so that runs are scored on the same data
