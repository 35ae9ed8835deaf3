model: ???  # a gesture run's folder, or a model file
input: ???  # speech: WAV, FLAC, OGG or MP3
output: ???  # .bvh or .npz for motion, .html for a player, .mp4 for a video
seed: null  # fixes the take, and another gives another; null takes one from the speech
size: null  # of a video, in pixels
