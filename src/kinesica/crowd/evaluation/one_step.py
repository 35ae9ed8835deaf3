"""To be removed once nothing imports it."""

from dataclasses import dataclass
from typing import Any

from kinesica.crowd.metrics.entropy import one_step_errors
from kinesica.crowd.simulation.simulators import ModelSimulator


@dataclass(frozen=True)
class OneStep:
    goals: bool = False
    absolute_clock: bool = False

    def errors(self, model: Any, scenes: Any) -> Any:
        return one_step_errors(ModelSimulator(model, **vars(self)), scenes)
