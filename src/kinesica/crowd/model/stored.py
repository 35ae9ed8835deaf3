"""Rebuilding a crowd model from its file."""

from typing import cast

import torch
from torch import Tensor

from kinesica.base.model_file import StoredModel
from kinesica.crowd.model.architecture import rebuild
from kinesica.crowd.model.gp import PedestrianGP
from kinesica.crowd.model.mixture_forecaster import SITE_PREFIX, MixtureForecaster
from kinesica.crowd.model.trainable import RECORDED, TrainableForecaster

_RENAMED_SINCE_FORMAT_1 = {
    "prior.curve.": "prior.covar_module.stationary.",
    "prior.line.": "prior.covar_module.linear.",
    "prior.jitter.": "prior.likelihood.noise_covar.",
}
_ABSENT_IN_FORMAT_1 = {"precedents": 0, "far_reach": 0}
_ADDED_SINCE_FORMAT_1 = ("network.tracker.", "network.blends.")  # which do nothing at zero


def from_stored(stored: StoredModel) -> PedestrianGP | MixtureForecaster:
    """The model that `save` wrote, in evaluation mode."""
    settings, network = stored.settings, stored.settings.get("network")
    format_1 = "prior" not in settings  # which could only name a `TraftKernel`
    with torch.random.fork_rng(devices=[]):  # loading must not move the caller's seed
        kernel = settings["kernel"] if format_1 else rebuild(settings["prior"]["kernel"])
        model = (
            MixtureForecaster(kernel, **_ABSENT_IN_FORMAT_1 | network)
            if network
            else PedestrianGP(kernel)
        )
    if not format_1:
        model.prior.covar_module = kernel
        model.prior.mean_module = rebuild(settings["prior"]["mean"])
        model.prior.likelihood = rebuild(settings["prior"]["likelihood"])
    recorded = {"trained": True, "fingerprints": {}} | settings if format_1 else settings
    for name in RECORDED:
        setattr(model, name, recorded[name])
    tensors = _migrated(stored.tensors, model) if format_1 else dict(stored.tensors)
    names = [name for name in tensors if name.startswith(SITE_PREFIX)]
    site = {name.removeprefix(SITE_PREFIX): tensors.pop(name) for name in names}
    model.load_state_dict(tensors)
    if site:
        from kinesica.crowd.model.site import Site  # which imports pandas

        mixture = cast(MixtureForecaster, model)
        mixture.site = Site.from_tensors(site, model.step, float(mixture.network.stride))
    return model.eval()


def _migrated(tensors: dict[str, Tensor], model: TrainableForecaster) -> dict[str, Tensor]:
    """The tensors of format 1 under today's names."""
    for old, new in _RENAMED_SINCE_FORMAT_1.items():
        tensors = {name.replace(old, new): value for name, value in tensors.items()}
    if isinstance(model, PedestrianGP):
        return {name.removeprefix("prior."): value for name, value in tensors.items()}
    state = model.state_dict()
    return tensors | {n: 0 * state[n] for n in state if n.startswith(_ADDED_SINCE_FORMAT_1)}
