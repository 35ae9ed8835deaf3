"""Rebuilding a crowd model from its file."""

from typing import Any

import torch
from torch import Tensor

from kinesica.base.model_file import StoredModel
from kinesica.crowd.model.architecture import rebuild
from kinesica.crowd.model.gp import PedestrianGP
from kinesica.crowd.model.mixture_forecaster import MixtureForecaster
from kinesica.crowd.model.trainable import RECORDED

_RENAMED_SINCE_FORMAT_1 = {
    "prior.curve.": "prior.covar_module.stationary.",
    "prior.line.": "prior.covar_module.linear.",
    "prior.jitter.": "prior.likelihood.noise_covar.",
}


def from_stored(stored: StoredModel) -> PedestrianGP | MixtureForecaster:
    """The model that `save` wrote, in evaluation mode."""
    settings, network = stored.settings, stored.settings.get("network")
    format_1 = "prior" not in settings  # which could only name a `TraftKernel`
    with torch.random.fork_rng(devices=[]):  # loading must not move the caller's seed
        kernel = settings["kernel"] if format_1 else rebuild(settings["prior"]["kernel"])
        model = MixtureForecaster(kernel, **network) if network else PedestrianGP(kernel)
    if not format_1:
        model.prior.covar_module = kernel
        model.prior.mean_module = rebuild(settings["prior"]["mean"])
        model.prior.likelihood = rebuild(settings["prior"]["likelihood"])
    recorded = {"trained": True, "fingerprints": {}} | settings if format_1 else settings
    for name in RECORDED:
        setattr(model, name, recorded[name])
    model.load_state_dict(_migrated(stored.tensors, network) if format_1 else stored.tensors)
    return model.eval()


def _migrated(tensors: dict[str, Tensor], network: Any) -> dict[str, Tensor]:
    """The tensors of format 1 under today's names."""
    for old, new in _RENAMED_SINCE_FORMAT_1.items():
        tensors = {name.replace(old, new): value for name, value in tensors.items()}
    return tensors if network else {n.removeprefix("prior."): v for n, v in tensors.items()}
