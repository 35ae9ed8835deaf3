# A mixture of GPs in the walker's own frame, adapted by a small network
_target_: kinesica.crowd.model.mixture_forecaster.MixtureForecaster
neighbours: ${interaction.neighbours}
