# The ETH/UCY benchmark fold that tests on eth
_target_: kinesica.crowd.data.datasets.benchmark_fold
scene: eth
