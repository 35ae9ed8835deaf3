# The ETH/UCY benchmark fold that tests on univ
_target_: kinesica.crowd.data.datasets.benchmark_fold
scene: univ
