"""TEMPORARY: the old name, until its users have moved."""

from kinesica.crowd.model.gp import PedestrianGP
from kinesica.crowd.model.mixture_forecaster import MixtureForecaster
from kinesica.crowd.model.stored import from_stored


class _Either(type):
    def __instancecheck__(cls, instance):
        return isinstance(instance, PedestrianGP | MixtureForecaster)

    def __call__(cls, prior):
        return prior


class Forecaster(metaclass=_Either):
    build = MixtureForecaster
    from_stored = staticmethod(from_stored)
