input: ??? # a file of tracks; everyone in view at its end is forecast
output: ??? # a .csv with id,sample,time,x,y; or .ndjson, to forecast a TrajNet++ file's scenes
model: pedestrians # the model that ships, or a crowd run's folder
learn: true # adapt the model to the input's own tracks
site: null # more tracks of the same place to adapt to: a file, a folder, or a list of them
noise: null # the tracker's standard deviation in metres; null: estimated
horizon: 12 # steps to forecast
dt: 0.4 # seconds between them, whatever the input's frame rate
samples: 20 # paths besides sample 0, which is the single best path
random: false # draw them at random; otherwise they cover what may happen, the likeliest first
patience: null # forecast whoever was seen this many seconds before the end; null: 1, as live
goals: null # those that are known, by id, such as {ann: [4.0, 9.5]}
destinations: null # places that people here walk to, such as [[0, 3], [16, 9]]
metres: true # false: the output, goals and destinations are in the scene's pixels or degrees
picture: null # a .png, .jpg, .svg or .pdf to draw the forecast in
seed: 0 # fixes the samples

format: null # of the input; null: told from the file
fps: null # ticks of the input's clock per second
scale: null # metres per unit of the input
homography: null # 3 x 3 matrix, or its file, from the input's pixels to metres
degrees: false # x and y are longitude and latitude
columns: null # such as {id: tag, time: clock, x: east, y: north}
labels: null # classes to keep, such as [person]; null: those on foot
