# The ETH/UCY benchmark fold that tests on hotel
_target_: kinesica.crowd.data.datasets.benchmark_fold
scene: hotel
