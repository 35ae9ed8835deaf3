# Your own tracks: dataset.path=FILE, or a folder with one recording a file
_target_: kinesica.crowd.data.datasets.own_tracks
path: ???
