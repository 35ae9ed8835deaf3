# Your own takes in dataset.path: BVH or SMPL-X .npz files, with sound files of the same names
_target_: kinesica.gesture.data.dataset.read_dataset
path: ???
