# A built-in synthetic speaker whose gestures follow a synthetic voice
_target_: kinesica.gesture.data.synthetic.synthetic_dataset
