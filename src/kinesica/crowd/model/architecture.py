"""A GP's kernel, mean and likelihood as plain data, from which only listed classes are built."""

import copy
import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import torch
from gpytorch import Module, constraints, kernels, likelihoods, means, priors, settings
from torch import nn

from kinesica.base.errors import InputError
from kinesica.crowd.model.kernels import KernelCopies, TraftKernel

# Each class that can be stored, with the attributes that are also its constructor's arguments.
_MODULES: dict[type, tuple[str, ...]] = {
    TraftKernel: ("name",),
    KernelCopies: ("kernels",),
    kernels.AdditiveKernel: ("kernels",),
    kernels.ProductKernel: ("kernels",),
    kernels.ScaleKernel: ("base_kernel",),
    kernels.ConstantKernel: (),
    kernels.CosineKernel: (),
    kernels.LinearKernel: (),
    kernels.MaternKernel: ("nu",),
    kernels.PeriodicKernel: (),
    kernels.PiecewisePolynomialKernel: ("q",),
    kernels.PolynomialKernel: ("power",),
    kernels.RBFKernel: (),
    kernels.RQKernel: (),
    kernels.SpectralMixtureKernel: ("num_mixtures",),
    means.ZeroMean: (),
    means.ConstantMean: (),
    likelihoods.GaussianLikelihood: (),
}
_PRIORS: dict[type, tuple[str, ...]] = {
    priors.GammaPrior: ("concentration", "rate"),
    priors.HalfCauchyPrior: ("scale",),
    priors.HalfNormalPrior: ("scale",),
    priors.HorseshoePrior: ("scale",),
    priors.LogNormalPrior: ("loc", "scale"),
    priors.NormalPrior: ("loc", "scale"),
    priors.SmoothedBoxPrior: ("a", "b", "sigma"),
    priors.UniformPrior: ("low", "high"),
}
_CONSTRAINTS: dict[type, tuple[str, ...]] = {
    constraints.Positive: (),
    constraints.GreaterThan: ("lower_bound",),
    constraints.LessThan: ("upper_bound",),
    constraints.Interval: ("lower_bound", "upper_bound"),
}
_TRANSFORMS: dict[str, Callable[..., Any] | None] = {
    "softplus": nn.functional.softplus,
    "sigmoid": torch.sigmoid,
    "exp": torch.exp,
    "none": None,
}
_ARGUMENTS = _MODULES | _PRIORS | _CONSTRAINTS
_CLASSES = {cls.__name__: cls for cls in _ARGUMENTS}


def describe(module: Module) -> dict[str, Any]:
    """The JSON from which `rebuild` makes a module that takes `module`'s state dict.

    Raises:
        InputError: if the module holds a class, transform or prior that a file cannot name.
    """
    parts = dict(module.named_modules(remove_duplicate=False))
    description = _constructor(module) | {
        "constraints": {
            name.removesuffix("_constraint"): _constructor(part) | {"transform": _transform(part)}
            for name, part in parts.items()
            if isinstance(part, constraints.Interval) and name.endswith("_constraint")
        },
        "priors": {name: _constructor(prior) for name, _, prior, _, _ in module.named_priors()},
        "frozen": [name for name, value in module.named_parameters() if not value.requires_grad],
    }
    with suppress(KeyError, RuntimeError, TypeError, ValueError):
        twin = rebuild(json.loads(json.dumps(description)))
        twin.load_state_dict(module.state_dict())
        ours, theirs = _behaviour(twin), _behaviour(copy.deepcopy(module).cpu().double())
        if len(ours) == len(theirs) and all(map(partial(torch.allclose, atol=1e-6), ours, theirs)):
            return description
    raise InputError(
        f"This {type(module).__name__} cannot be saved: a model file has no place for one of its "
        "options, shared parameters or priors."
    )


def rebuild(description: dict[str, Any]) -> Any:
    """The module that `describe` described, in float64 and with its default values."""
    module = _construct(description)
    parts, parameters = dict(module.named_modules()), dict(module.named_parameters())
    for path, node in description["constraints"].items():
        owner, _, name = path.rpartition(".")
        constraint = _construct(node, transform=_TRANSFORMS[node["transform"]], inv_transform=None)
        parts[owner].register_constraint(name, constraint)
    for path, node in description["priors"].items():
        owner, _, name = path.rpartition(".")
        subject = "constant" if name == "mean_prior" else name.removesuffix("_prior")
        if f"{owner}.raw_{subject}".lstrip(".") not in parameters:
            raise KeyError(path)
        parts[owner].register_prior(name, _construct(node), partial(_value_of, subject))
    for path in description["frozen"]:
        parameters[path].requires_grad_(False)
    return module.double()


def _constructor(module: Any) -> dict[str, Any]:
    """The class of `module`, and the arguments that make one like it."""
    if type(module) not in _ARGUMENTS:
        raise InputError(
            f"A {type(module).__name__} cannot be saved: a model file runs no code, so it holds "
            "only GPyTorch's standard kernels, their sums and products, constraints and priors."
        )
    arguments = {name: _plain(getattr(module, name)) for name in _ARGUMENTS[type(module)]}
    if type(module) in _MODULES:
        gaussian = isinstance(module, likelihoods.GaussianLikelihood)
        arguments["batch_shape"] = list(module.noise.shape[:-1] if gaussian else module.batch_shape)
    return {"class": type(module).__name__, "arguments": arguments}


def _plain(value: Any) -> Any:
    if isinstance(value, nn.ModuleList):
        return [_constructor(part) for part in value]
    if isinstance(value, nn.Module):
        return _constructor(value)
    return value.tolist() if isinstance(value, torch.Tensor) else value


def _construct(node: dict[str, Any], **more: Any) -> Any:
    cls, given = _CLASSES[node["class"]], node["arguments"]
    if cls in (kernels.AdditiveKernel, kernels.ProductKernel):
        return cls(*map(_construct, given["kernels"]))
    if cls is KernelCopies:
        return cls(_construct(given["kernels"][0]), given["batch_shape"])
    arguments = {name: given[name] for name in _ARGUMENTS[cls]}
    if cls not in _MODULES:
        return cls(*(torch.tensor(v, dtype=torch.float64) for v in arguments.values()), **more)
    if cls is kernels.ScaleKernel:
        arguments["base_kernel"] = _construct(given["base_kernel"])
    return cls(**arguments, batch_shape=torch.Size(given["batch_shape"]))


def _value_of(parameter: str, module: Module) -> Any:
    """A prior's closure. Unlike the one that GPyTorch makes from a name, it can be pickled."""
    return getattr(module, parameter)


def _transform(constraint: constraints.Interval) -> str:
    """The name in `_TRANSFORMS` of the function from raw to constrained values."""
    if not constraint.enforced:
        return "none"
    probe = torch.linspace(-3, 3, 7)
    for name, transform in _TRANSFORMS.items():
        if transform and torch.equal(transform(probe), constraint._transform(probe)):
            return name
    raise InputError("A constraint can be saved only with the transform softplus, sigmoid or exp.")


@torch.no_grad()
def _behaviour(module: Module) -> list[torch.Tensor]:
    """What a rebuilt module must match: parameters, log priors and a kernel's values."""
    values = [value for _, value in sorted(module.named_parameters())]
    values += [prior.log_prob(value(owner)) for _, owner, prior, value, _ in module.named_priors()]
    if isinstance(module, kernels.Kernel):
        with settings.lazily_evaluate_kernels(False):
            values.append(module(torch.arange(4.0, dtype=torch.float64)[:, None]).to_dense())
    return [value.double() for value in values]
