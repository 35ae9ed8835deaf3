"""TEMPORARY: the old names, until their users have moved."""

from kinesica.crowd.model.gp import PedestrianGP as Prior
from kinesica.crowd.model.kernels import KERNELS
from kinesica.crowd.model.mixture import normal_log_density

__all__ = ["KERNELS", "Prior", "normal_log_density"]
