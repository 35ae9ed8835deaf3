# Your own tracks: dataset.path=FILE, or a folder with one recording a file
_target_: kinesica.crowd.data.datasets.own_tracks
path: ???
validation: 0.2  # share of the people
test: 0.2  # share of the people: the last to arrive
dt: 0.4  # tracks recorded more often are thinned to about this many seconds a step
format: null  # null: told from the file
fps: null  # ticks of the file's clock per second
scale: null  # metres per unit
homography: null  # 3 x 3 matrix, or its file, from pixels to metres
degrees: false  # x and y are longitude and latitude
columns: null  # such as {id: tag, time: clock, x: east, y: north}
labels: null  # kinds of road user to keep from a Stanford Drone file; null: [Pedestrian]
