"""The forecaster: GP priors, conditioned on each walker's past and mixed by a network."""

import math
from dataclasses import replace
from numbers import Real

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from kinesica.base.errors import InputError, whole
from kinesica.base.files import PathLike
from kinesica.base.model_file import StoredModel, write_model
from kinesica.crowd.model.forecast import Forecast
from kinesica.crowd.model.goals import checked_goals, with_destinations, with_goals
from kinesica.crowd.model.history import History
from kinesica.crowd.model.mixture import Mixture, Prediction
from kinesica.crowd.model.network import Network
from kinesica.crowd.model.prior import Prior
from kinesica.crowd.model.view import View


class Forecaster(nn.Module):
    """A mixture of the GPs in `prior`, whose clock ticks every `step` seconds.

    With a `network`, each walker's recent past is seen in that walker's own frame, and the network
    weighs, shifts and scales the components. Without one, the whole past is seen as it is given:
    with one component, that is Traft's model. `unit` names the unit of length.
    """

    def __init__(
        self, prior: Prior, network: Network | None = None, step: float = 0.4, unit: str = "m"
    ) -> None:
        super().__init__()
        self.prior, self.network, self.step, self.unit = prior, network, step, unit
        self._last_conditioning: dict[object, tuple[Tensor, Tensor]] = {}

    @classmethod
    def build(cls, kernel: str, **network: int) -> "Forecaster":
        """An untrained mixture. `network` holds the arguments of `Network`."""
        adviser = Network(**network)
        return cls(Prior(kernel, [adviser.components]), adviser)

    @property
    def memory(self) -> int:
        """How many steps of the past are worth passing to `forecast`."""
        return 8 if self.network is None else self.network.memory

    def forecast(
        self,
        history: ArrayLike,
        dt: float = 0.4,
        horizon: int = 12,
        *,
        times: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        goals: ArrayLike | None = None,
        goal_times: ArrayLike | None = None,
        destinations: ArrayLike | None = None,
        seed: int = 0,
    ) -> Forecast:
        """Forecast `horizon` steps, `dt` seconds apart, for everyone in `history`.

        Args:
            history: (agents, steps, 2), NaN where unseen. The last step is now.
            dt: the seconds between steps, of the history too unless `times` is given.
            horizon: how many steps to forecast.
            times: the history's own times in seconds, (steps,) or (agents, steps).
            groups: (agents,) labels of separate crowds, to forecast many in one call.
            goals: (agents, 2), where people are going; NaN where that is unknown.
            goal_times: (agents,), the seconds until they arrive; NaN for "at their own pace".
            destinations: (places, 2), where people in this scene tend to go.
            seed: fixes the samples.
        """
        if not isinstance(dt, Real) or not 0 < dt < math.inf:
            raise InputError(f"dt must be a positive number of seconds, not {dt!r}.")
        ahead = float(dt) * torch.arange(1, whole(horizon, "horizon") + 1, dtype=torch.float64)
        seen = History.checked(history, float(dt), times, groups)
        seen = replace(seen, times=seen.times / self.step)
        stride = float(self.network.stride) if self.network else 0.0
        known = checked_goals(seen, goals, goal_times, self.step, stride)
        with torch.inference_mode():
            view = self.network.view(seen, known) if self.network else View.of_world(seen, known)
            ticks = view.now[:, None] + ahead / self.step
            prediction = self._predict_with_goals(view, ticks, destinations)
        clearance = float(self.network.clearance) if self.network else 0.0
        return Forecast(prediction, view.frame, ahead, seen.groups, clearance, seed)

    def predict(self, view: View, ticks: Tensor) -> Prediction:
        """Condition the priors on each past, for `ticks` (agents, horizon), and mix them."""
        schedules, schedule = _distinct(torch.cat([view.times, ticks], -1))
        shared = len(schedules) == 1
        gain, roots = (x.to(view.past) for x in self._condition(schedules, view.times.shape[-1]))
        means = torch.einsum("akdhs,ads->akdh", gain if shared else gain[schedule], view.past)
        if self.network is None:
            even = torch.zeros_like(means[..., 0, 0]).log_softmax(-1)
            mixture = Mixture(even, means, torch.ones_like(means), roots, schedule)
            return Prediction(mixture, mixture.mean[:, None], even[:, :0])
        advice = self.network(view, (ticks[:1] if shared else ticks).nan_to_num())
        log_weights, offsets, scales, paths, log_shares = (part.to(means) for part in advice)
        mixture = Mixture(log_weights, means + offsets, scales, roots, schedule)
        return Prediction(mixture, mixture.mean[:, None] + paths, log_shares)

    def _condition(self, schedules: Tensor, seen: int) -> tuple[Tensor, Tensor]:
        """The prior's gains and roots. A live stream asks for the same ones at every frame."""
        logs = self.prior.log_hyperparameters
        times = schedules[:, None].to(logs.device)
        if not torch.is_inference_mode_enabled() or len(schedules) != 1:
            return self.prior.condition(times, seen)
        key = seen, schedules.numpy().tobytes(), logs.cpu().numpy().tobytes()
        found = self._last_conditioning.get(key) or self.prior.condition(times, seen)
        self._last_conditioning = {key: found}
        return found

    def _predict_with_goals(
        self, view: View, ticks: Tensor, destinations: ArrayLike | None
    ) -> Prediction:
        """Predict an extra step for the goals and one for the destinations, and use them up."""
        if destinations is not None:
            if self.network is None:
                raise InputError("Only model=mixture infers goals from destinations.")
            ticks = torch.cat([view.now[:, None] + self.network.reach, ticks], -1)
        arrived = torch.zeros_like(ticks, dtype=torch.bool)
        if view.anyone_told and self.network:  # which was never shown what follows arrival
            arrived, ticks = ticks > view.arrival[:, None] - 1e-6, ticks.fmin(view.arrival[:, None])
        if view.anyone_told:
            ticks = torch.cat([view.arrival[:, None], ticks], -1)
        prediction = self.predict(view, ticks)
        prediction.paths[:, 0].masked_fill_(view.aimless[:, None, None], 0.0)
        if view.anyone_told:
            prediction = with_goals(prediction, view, arrived)
        if destinations is not None:
            prediction = with_destinations(prediction, view, destinations)
        return prediction

    def save(self, path: PathLike) -> None:
        """Write the model to a file that `kinesica.load` reads."""
        settings = {
            "kernel": self.prior.kernel,
            "batch_shape": list(self.prior.batch_shape),
            "network": self.network and self.network.settings,
            "step": self.step,
            "unit": self.unit,
        }
        write_model(path, "crowd", settings, self.state_dict())

    @classmethod
    def from_stored(cls, stored: StoredModel) -> "Forecaster":
        """The model that `save` wrote."""
        settings = stored.settings
        prior = Prior(settings["kernel"], settings["batch_shape"])
        with torch.random.fork_rng(devices=[]):  # loading must not move the caller's seed
            network = Network(**settings["network"]) if settings["network"] else None
        model = cls(prior, network, settings["step"], settings["unit"])
        model.load_state_dict(stored.tensors)
        return model.eval()


def _distinct(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct rows, NaN equal to NaN, and which of them each row is."""
    keys = rows.nan_to_num(torch.inf)
    if len(rows) == 0 or (keys == keys[:1]).all():
        return rows[:1], torch.zeros(len(rows), dtype=torch.long, device=rows.device)
    _, first, index = np.unique(keys.cpu().numpy(), True, True, axis=0)
    return rows[first], torch.as_tensor(index, device=rows.device)
