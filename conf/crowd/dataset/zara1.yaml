# The ETH/UCY benchmark fold that tests on zara1
_target_: kinesica.crowd.data.datasets.benchmark_fold
scene: zara1
