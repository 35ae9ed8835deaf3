# Your own takes in dataset.path: BVH or SMPL-X .npz files, with sound files of the same names
_target_: kinesica.gesture.data.dataset.read_dataset
path: ???
validation: 0.15  # share held out for choosing models
test: 0.2  # share held out for the reported scores
joints: null  # names to animate, with * as a wildcard; null is the spine, head and arms
wrists: null  # [LEFT,RIGHT], if they cannot be found in the skeleton
mismatch: 0.25  # largest share by which a take's sound and motion may differ in length
