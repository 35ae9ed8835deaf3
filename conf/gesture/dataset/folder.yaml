# Your own takes in dataset.path: BVH, SMPL .npz or glTF files, with sound files of the same names
_target_: kinesica.gesture.data.dataset.read_dataset
path: ???
