input: ??? # a file of tracks, or a folder with recordings of one site
model: null # a crowd run's folder, or [several], to score beside the model that ships
output: null # a report: .html, .csv, .md or .tex; or a folder, for all of them
picture: null # a .png, .jpg, .svg or .pdf of the site's flows; null: a .png beside the output
ahead: 4.8 # seconds to forecast, up to 20
seen: 2.8 # seconds of the past that each forecast is shown
dt: 0.4 # seconds between the steps that are scored, rounded to whole frames
split: test # the last fifth of the cases; or validation, the last fifth of what precedes it
most_cases: 10000 # a longer test is sampled down to about this many cases
seed: 0 # fixes the samples and the bootstrap

format: null # of the input; null: told from the file
fps: null # ticks of the input's clock per second
scale: null # metres per unit of the input
homography: null # 3 x 3 matrix, or its file, from the input's pixels to metres
degrees: false # x and y are longitude and latitude
columns: null # such as {id: tag, time: clock, x: east, y: north}
labels: null # classes to keep, such as [person]; null: those on foot
