"""Learn how people move, and judge the result by what matters."""

from importlib import import_module
from typing import Any

# The public names, by the module that holds them. Each is imported on first use, so that
# `kinesica --help` never waits for torch.
_EXPORTS = {
    "base.errors": ["InputError"],
    "loading": ["load"],
    "crowd.data.cases": ["split_by_time"],
    "crowd.data.datasets": ["split_people"],
    "crowd.data.read": ["read_scene"],
    "crowd.data.scene": ["Scene"],
    "crowd.model.forecast": ["Forecast"],
    "crowd.model.gp": ["PedestrianGP"],
    "crowd.model.kernels": ["TraftKernel"],
    "crowd.model.mixture_forecaster": ["MixtureForecaster"],
    "crowd.model.protocol": ["Forecaster"],
    "crowd.simulation.baselines": ["ConstantVelocity", "SocialForceForecaster"],
    "crowd.simulation.linear_filter": ["LinearFilter"],
    "crowd.simulation.similarity": ["similarity"],
    "crowd.simulation.simulated": ["simulate_crowd"],
    "crowd.simulation.simulators": ["ModelSimulator", "SocialForceSimulator"],
    "crowd.simulation.social_force": ["SocialForce"],
    "crowd.metrics.full_entropy": ["full_entropy"],
    "crowd.fitting.destinations": ["learn_destinations"],
    "crowd.fitting.strategies": ["Bagged", "BestSingle", "Fixed", "Joint", "Single", "Stochastic"],
    "crowd.fitting.training": ["MixtureTraining"],
    "crowd.navigation.live": ["LiveForecaster"],
    "crowd.navigation.drives": ["DifferentialDrive", "OmnidirectionalDrive"],
    "crowd.navigation.maps": ["OccupancyMap", "read_map"],
    "crowd.navigation.planner": ["Planner"],
    "crowd.navigation.ros": ["RosBridge"],
    "crowd.navigation.temperament": ["Temperament"],
    "crowd.evaluation.closed_loop": ["CrowdNavBenchmark", "IndoorTrials"],
    "crowd.evaluation.displacement": ["evaluate"],
    "crowd.evaluation.flows": ["draw_flows"],
    "crowd.evaluation.site": ["evaluate_site"],
    "gesture.animation.cues": ["Cue"],
    "gesture.animation.lines": ["animate_lines"],
    "gesture.character.character": ["Character", "read_character"],
    "gesture.character.live": ["Live"],
    "gesture.character.mannequin": ["mannequin_character"],
    "gesture.data.dataset": ["read_dataset"],
    "gesture.data.motion": ["read_motion"],
    "gesture.data.synthetic": ["synthetic_dataset"],
    "gesture.model.generator": ["Generator"],
    "gesture.model.hfcrbm": ["Architecture"],
    "gesture.model.kinds": ["MotionModel", "WholeBody", "register_kind"],
    "gesture.model.phrases.model": ["PhraseArchitecture"],
    "gesture.training.fit": ["train_generator"],
    "gesture.training.recipe": ["Recipe"],
    "rating.ranking": ["Ranking"],
    "rating.study": ["Study"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kinesica' has no attribute {name!r}")
    return getattr(import_module(f"kinesica.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
