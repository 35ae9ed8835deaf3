"""The default crowd model: GPs conditioned on each agent's past, and mixed by a network."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import replace
from itertools import starmap
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from gpytorch.kernels import Kernel
from numpy.typing import ArrayLike
from torch import Tensor

from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.threads import single_threaded
from kinesica.crowd.model.conversion import Duration
from kinesica.crowd.model.fingerprints import share_recognised
from kinesica.crowd.model.forecast import Forecast
from kinesica.crowd.model.goals import as_destinations, with_destinations, with_goals
from kinesica.crowd.model.gp import PedestrianGP
from kinesica.crowd.model.inputs import ModelInputs
from kinesica.crowd.model.kernels import KernelCopies, TraftKernel, as_kernel
from kinesica.crowd.model.mixture import GaussianMixture, Prediction
from kinesica.crowd.model.network import PRECEDENTS, Network
from kinesica.crowd.model.parts import divided
from kinesica.crowd.model.query import Query
from kinesica.crowd.model.trainable import TrainableForecaster

if TYPE_CHECKING:
    from kinesica.crowd.data.scene import Scene
    from kinesica.crowd.model.site import Site

SITE_PREFIX = "site."  # of a site's tensors in a model file
_REACH_SLACK = 1.25  # the network's own representative paths serve up to this many reaches
_KNOWN_NOISE = 2.0  # strides; the network has met no more, so any excess is added to its spread
_COPIES = 8  # values that a forecast holds at once for each point of a curve

# The components' first (a, b, c, d) run from smooth walks seen exactly to erratic, noisy ones.
_SMOOTH, _ERRATIC = (2.8, 0.5, 0.0, -4.5), (2.0, 1.0, 0.0, -1.8)


class MixtureForecaster(TrainableForecaster):
    """A mixture of GPs in each agent's own frame, which a network weighs, shifts and scales.

    Args:
        kernel: any GPyTorch kernel without a batch shape, of which each component and axis gets a
            copy; or a `TraftKernel` or its name, which is made anew for all of them. It sees time
            in ticks, with the last observation at 0, and lengths in strides: the training data's
            mean distance for a tick.
        components: GPs in the mixture.
        paths: representative paths that the network gives directly.
        neighbours: how many of the nearest people it reads; 0 forecasts everyone alone.
        memory: ticks of the past that it reads.
        reach: ticks of the future that it is trained on.
        width: units in each hidden layer.
        depth: residual blocks.
        precedents: how many of a site's earlier tracks it reads; 0 reads none.
        far_reach: ticks of the future that it is trained on more sparsely, if beyond `reach`.

    Attributes:
        prior: the components, as one `PedestrianGP` with the batch shape (components, 2).
        network: the `Network`.
        site: the `Site` that it was adapted to, or None.
    """

    def __init__(
        self,
        kernel: Kernel | str = "matern",
        components: int = 8,
        paths: int = 20,
        neighbours: int = 12,
        memory: int = 8,
        reach: int = 12,
        width: int = 128,
        depth: int = 2,
        precedents: int = PRECEDENTS,
        far_reach: int = 50,
    ) -> None:
        super().__init__()
        sizes = components, paths, neighbours, memory, reach, width, depth, precedents, far_reach
        network = Network(*sizes)
        kernel, shape = as_kernel(kernel), (components, 2)
        if isinstance(kernel, TraftKernel):
            kernel = TraftKernel(kernel.name, batch_shape=shape)
        elif kernel.batch_shape != shape:
            kernel = KernelCopies(kernel, shape)
        self.prior, self.network, self.memory = PedestrianGP(kernel), network, memory
        self.site: Site | None = None

    @torch.no_grad()
    def reset_parameters(self, seed: int) -> None:
        """Set the values that training starts from. Only Traft's kernel is reset; others stay."""
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            fresh = Network(**self.network.settings)
        for parameter, start in zip(self.network.parameters(), fresh.parameters(), strict=True):
            parameter.copy_(start)
        shares = torch.linspace(0, 1, self.network.components)[:, None, None]
        logs = torch.tensor(_SMOOTH).lerp(torch.tensor(_ERRATIC), shares)
        if isinstance(self.prior.covar_module, TraftKernel):
            self.prior.log_hyperparameters = logs
        else:
            noise = (2 * logs[..., 3:]).exp().to(self.prior.likelihood.noise)
            self.prior.likelihood.noise = noise.expand(-1, 2, 1)

    def adapt(self, scenes: Scene | Sequence[Scene]) -> MixtureForecaster:
        """A new model that knows a site, in addition to what this one knows of it.

        It follows the earlier people who were where someone now is, and is calibrated on their
        tracks. Those become part of the model, without their ids. Away from them it is unchanged.

        Args:
            scenes: one or more recordings of the site, in the coordinates that forecasts will be
                asked for in, and the earliest first.
        """
        # These import pandas, which loading a model need not wait for.
        from kinesica.crowd.data.scene import as_scenes
        from kinesica.crowd.model.site import Site

        scenes = as_scenes(scenes, "scenes")
        if not self.trained:
            raise InputError("This model must be trained before it can be adapted.")
        for unit in {scene.unit for scene in scenes} - {self.unit}:
            raise ArgumentError("scenes", f"must be in the model's {self.unit}, not in {unit}.")
        adapted = copy.deepcopy(self)
        site = Site.of(scenes, self.step, float(self.network.stride), self.site)
        adapted.site = site.calibrated(adapted.network, adapted.predict) if site.people else None
        return adapted

    @single_threaded()
    def forecast(
        self,
        history: ArrayLike,
        dt: Duration = 0.4,
        horizon: int = 12,
        *,
        times: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        goals: ArrayLike | None = None,
        goal_times: ArrayLike | None = None,
        destinations: ArrayLike | None = None,
        noise: ArrayLike | None = None,
        seed: int | None = 0,
    ) -> Forecast:
        """Forecast `horizon` steps, `dt` apart, for everyone in `history`.

        Times are seconds, or the timedeltas or datetimes of NumPy, pandas or the standard library.

        Args:
            history: (agents, steps, 2), NaN where unseen. The last step is now.
            dt: the time between steps, of the history too unless `times` is given.
            horizon: how many steps to forecast.
            times: the history's own times, (steps,) or (agents, steps).
            groups: (agents,) labels of separate crowds, to forecast many in one call.
            goals: (agents, 2), where people are going; NaN where that is unknown.
            goal_times: (agents,), the time until they arrive; NaN for "at their own pace". If
                `times` are datetimes, these may be the datetimes of arrival.
            destinations: (places, 2), where people in this scene tend to go.
            noise: the tracker's standard deviation along each axis: one number, (agents,) or
                (agents, steps); or its covariances (agents, steps, 2, 2). Where it is NaN or not
                given, it is estimated.
            seed: fixes the samples; None gives other ones at each call.
        """
        query = Query.of(
            history, dt, horizon, times, groups, goals, goal_times, seed, self.step, noise
        )
        places = None if destinations is None else as_destinations(destinations)
        network, ahead = self.network, query.ahead.numpy() / self.step
        far = bool(network.far_ticks) and ahead[-1] > _REACH_SLACK * network.reach + 1e-9
        with torch.inference_mode():
            inputs = network.inputs(query, None if self.site is None else self.site.index)
            ticks = torch.from_numpy(inputs.now.numpy()[:, None] + ahead)
            prediction = self._predict_with_goals(inputs, ticks, places, far)
        if self.site is not None:
            self.site.warn_if_elsewhere(inputs.frame.origin.numpy())
        clearance = float(network.clearance)
        return Forecast(prediction, inputs.frame, query.ahead, query.groups, query.seed, clearance)

    def predict(self, inputs: ModelInputs, ticks: Tensor) -> Prediction:
        """The GPs' posteriors at `ticks` (agents, horizon), as the network adjusts them."""
        return self._adjusted(self.prior.posterior(inputs, ticks), inputs, ticks)

    def _adjusted(
        self, posterior: GaussianMixture, inputs: ModelInputs, ticks: Tensor
    ) -> Prediction:
        output, like = self.network(inputs, _shared(ticks, posterior)), posterior.means
        means = output.offsets.to(like) + like
        if output.pulls is not None:
            means = means.addcmul(output.pulls.to(like), like, value=-1)
        log_weights, scales = output.log_weights.to(like), output.scales.to(like)
        factors = posterior.cholesky, posterior.grid, posterior.later
        mixture = GaussianMixture(log_weights, means, scales, *factors)
        paths = output.paths.flatten(2).baddbmm(output.blends, means.flatten(2).to(output.paths))
        log_shares, state = output.log_shares.to(like), output.state
        return Prediction(mixture, paths.view_as(output.paths).to(like), log_shares, state=state)

    def _predict_with_goals(
        self, inputs: ModelInputs, ticks: Tensor, places: Tensor | None, far: bool
    ) -> Prediction:
        """Goals and destinations each put one more time before `ticks`, and condition on it."""
        if places is not None:
            ticks = torch.cat([inputs.now[:, None] + self.network.reach, ticks], -1)
        if inputs.any_goal:
            # Training never shows what follows an arrival, so time stops there.
            arrival = inputs.arrival[:, None]
            ticks = torch.cat([arrival, ticks.fmin(arrival)], -1)

        def finish(ticks: Tensor, posterior: GaussianMixture, inputs: ModelInputs) -> Prediction:
            prediction = self._corrected(self._adjusted(posterior, inputs, ticks), inputs, ticks)
            if inputs.any_goal:
                prediction = with_goals(prediction, inputs, ticks[:, 1:] > ticks[:, :1] - 1e-6)
            if places is not None:
                prediction = with_destinations(prediction, inputs, places)
            return prediction.without_representatives() if far else prediction

        sizes, options = self.network.settings, 0 if places is None else len(places)
        curves = sizes["paths"] + sizes["components"] * (3 + options)
        size = _COPIES * (curves * ticks.shape[1] + sizes["width"])
        parts = divided(size, ticks, self.prior.posterior(inputs, ticks), inputs)
        return Prediction.join(starmap(finish, parts), len(ticks))

    def _corrected(self, prediction: Prediction, inputs: ModelInputs, ticks: Tensor) -> Prediction:
        """`prediction` with allowance for the site, for great noise, and for having no heading."""
        if self.site is not None:
            prediction = self.site.correct(prediction, inputs, _shared(ticks, prediction.mixture))
        if np.count_nonzero(inputs.noise.numpy() > _KNOWN_NOISE):
            excess = (inputs.noise - _KNOWN_NOISE).nan_to_num().clamp_min(0)
            prediction = replace(prediction, mixture=prediction.mixture.widened(excess))
        if len(lost := inputs.no_heading):
            prediction.paths[lost, 0] = 0.0
        return prediction

    def trained_on(self, scene: Scene) -> float:
        """The share of `scene`'s people that the model was trained on or adapted to, at a guess."""
        site = {} if self.site is None else self.site.fingerprints
        return share_recognised(self.fingerprints | site, scene)

    def tensors(self) -> dict[str, Tensor]:
        site = {} if self.site is None else self.site.tensors()
        return super().tensors() | {SITE_PREFIX + name: value for name, value in site.items()}

    def settings(self) -> dict[str, Any]:
        prior = self.prior.settings()["prior"]
        return super().settings() | {"prior": prior, "network": self.network.settings}


def _shared(ticks: Tensor, mixture: GaussianMixture) -> Tensor:
    """`ticks` (agents, horizon), or only their first row if all of `mixture` has one time grid."""
    return ticks[:1] if mixture.cholesky.shape[0] == 1 else ticks
