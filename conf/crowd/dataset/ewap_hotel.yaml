# ETH Walking Pedestrians, the pavement outside a hotel; tests on the last fifth of its people
_target_: kinesica.crowd.data.datasets.ewap
scene: seq_hotel
fps: 25
