model: speaker  # the one that ships, or a gesture run's folder, or a model file
input: ???  # speech: WAV, FLAC, OGG or MP3
output: ???  # .bvh or .npz for motion, .html for a player, .mp4 for a video
seed: speech  # a number fixes the take; "speech" gives each line a seed of its own
size: null  # of a video, in pixels
