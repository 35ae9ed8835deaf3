# A mixture of GPs in the walker's own frame, adapted by a small network
_target_: kinesica.crowd.model.mixture_forecaster.MixtureForecaster
kernel: matern  # or squared_exponential
components: 8  # GPs in the mixture
paths: 20  # representative paths that the network gives directly
neighbours: ${oc.select:interaction.neighbours,0}
memory: 8  # steps of the past that it reads
reach: 12  # steps of the future that it is trained on
width: 128
depth: 2
