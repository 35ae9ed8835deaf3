# The Stanford Drone benchmark (non-commercial): forecast in metres, with its errors in pixels
_target_: kinesica.crowd.data.drone.drone_benchmark
