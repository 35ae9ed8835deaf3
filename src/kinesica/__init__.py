"""Learn how people move, and judge the result by what matters."""

from importlib import import_module
from typing import Any

# Each name is imported on first use, so that `kinesica --help` never waits for torch.
_HOMES = {
    "InputError": "base.errors",
    "LiveForecaster": "crowd.navigation.live",
    "ModelSimulator": "crowd.simulation.simulators",
    "Planner": "crowd.navigation.planner",
    "Ranking": "rating.ranking",
    "Scene": "crowd.data.scene",
    "SocialForce": "crowd.simulation.social_force",
    "SocialForceSimulator": "crowd.simulation.simulators",
    "Study": "rating.study",
    "Temperament": "crowd.navigation.planner",
    "full_entropy": "crowd.simulation.smoother",
    "learn_destinations": "crowd.fitting.destinations",
    "load": "loading",
    "read_motion": "gesture.data.formats",
    "read_scene": "crowd.data.read",
    "similarity": "crowd.simulation.similarity",
    "simulate_crowd": "crowd.simulation.simulated",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kinesica' has no attribute {name!r}")
    return getattr(import_module(f"kinesica.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
