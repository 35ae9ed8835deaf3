"""The forecaster: GP priors, conditioned on each walker's past and mixed by a network."""

import math
from dataclasses import replace
from numbers import Real

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from kinesica.base.errors import InputError
from kinesica.base.files import PathLike
from kinesica.base.model_file import StoredModel, write_model
from kinesica.crowd.model.forecast import Forecast, whole
from kinesica.crowd.model.goals import arrival_ticks, arrive
from kinesica.crowd.model.history import History, as_array
from kinesica.crowd.model.mixture import Mixture
from kinesica.crowd.model.neighbours import give_way
from kinesica.crowd.model.network import Advice, Network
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

    @classmethod
    def build(cls, kernel: str, **network: int) -> "Forecaster":
        """An untrained mixture. `network` holds the arguments of `Network`."""
        adviser = Network(**network)
        return cls(Prior(kernel, [adviser.components]), adviser)

    @torch.no_grad()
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
        view = self._view(replace(seen, times=seen.times / self.step))
        ticks = view.now[:, None] + ahead / self.step
        if goals is not None:
            targets = view.frame.to_local(as_array(goals, "goals", (len(ticks), 2))[:, None])[
                ..., 0
            ]
            arrival = arrival_ticks(view, targets)
            if goal_times is not None:
                given = as_array(goal_times, "goal_times", (len(ticks),)) / self.step
                arrival = torch.where(given.isnan() | arrival.isnan(), arrival, given)
            ticks = torch.cat([(view.now + arrival)[:, None], ticks], -1)
        mixture, paths, shares = self.predict(view, ticks)
        shortlist = (paths[:, 1:], shares.exp()) if self.network else None
        best = paths[:, :1]
        if goals is not None:
            mixture = arrive(mixture, targets)
            best = torch.where(
                targets.isnan()[:, None, :, None], best[..., 1:], mixture.mean[:, None]
            )
            shortlist = None
        path = view.frame.to_world(best)[:, 0]
        if self.network and self.network.neighbours and self.network.clearance > 0:
            path = give_way(path, seen.groups, float(self.network.clearance))
        return Forecast(path, ahead, mixture, view.frame, shortlist, seed)

    def predict(self, view: View, ticks: Tensor) -> tuple[Mixture, Tensor, Tensor]:
        """The mixture at `ticks` (agents, horizon), and the network's paths and their log shares."""
        schedules, schedule = _distinct(torch.cat([view.times, ticks], -1))
        device = self.prior.jitter.raw_noise.device
        gain, roots = self.prior.condition(schedules[:, None].to(device), view.times.shape[-1])
        gain, roots = gain.to(view.past), roots.to(view.past)
        gain = gain[schedule] if len(schedules) > 1 else gain
        means = torch.einsum("akdhs,ads->akdh", gain, view.past)
        if self.network is None:
            weights = torch.zeros_like(means[..., 0, 0]).log_softmax(-1)
            mixture = Mixture(weights, means, torch.ones_like(means), roots, schedule)
            return mixture, mixture.mean[:, None], weights[:, :0]
        advice: Advice = self.network(
            view, (ticks if len(schedules) > 1 else ticks[:1]).nan_to_num()
        )
        mixture = Mixture(
            advice.log_weights.to(means),
            means + advice.offsets.to(means),
            advice.scales.to(means),
            roots,
            schedule,
        )
        return mixture, mixture.mean[:, None] + advice.paths.to(means), advice.log_shares.to(means)

    def _view(self, history: History) -> View:
        if self.network is None:
            return View.of_world(history.positions, history.times)
        return self.network.view(history)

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
