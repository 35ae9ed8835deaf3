import copy
import pickle

import pytest
import torch
from gpytorch import constraints, kernels, priors
from gpytorch.means import ConstantMean

import kinesica
from kinesica.base.model_file import read_model, write_model
from kinesica.crowd.model.kernels import KernelCopies


def everything():
    shared = constraints.Interval(0.5, 30.0)
    rq = kernels.RQKernel(lengthscale_constraint=shared, alpha_constraint=shared)
    rq.raw_alpha.requires_grad_(False)
    periodic = kernels.PeriodicKernel(
        period_length_prior=priors.LogNormalPrior(1.0, 0.5),
        lengthscale_prior=priors.GammaPrior(3.0, 6.0),
        lengthscale_constraint=constraints.GreaterThan(0.1, torch.exp, torch.log),
    )
    product = periodic * kernels.MaternKernel(1.5, lengthscale_prior=priors.UniformPrior(0.0, 9.0))
    return (
        kernels.ScaleKernel(rq, outputscale_prior=priors.HalfCauchyPrior(2.0))
        + kernels.ScaleKernel(product, outputscale_prior=priors.SmoothedBoxPrior(0.1, 3.0))
        + kernels.PolynomialKernel(2, offset_prior=priors.NormalPrior(0.0, 1.0))
        + kernels.LinearKernel(variance_prior=priors.HalfNormalPrior(1.0))
        + kernels.ConstantKernel(constant_prior=priors.HorseshoePrior(0.5))
        + kernels.CosineKernel()
        + kernels.PiecewisePolynomialKernel(1)
        + kernels.SpectralMixtureKernel(2)
    )


def with_mean():
    gp = kinesica.PedestrianGP(kernels.RBFKernel(batch_shape=torch.Size([2])))
    gp.mean_module = ConstantMean(
        priors.NormalPrior(0.0, 3.0), batch_shape=torch.Size([2])
    ).double()
    return gp


MODELS = {
    "Traft's": lambda: kinesica.PedestrianGP("squared_exponential"),
    "everything": lambda: kinesica.PedestrianGP(everything()),
    "copies": lambda: kinesica.PedestrianGP(KernelCopies(kernels.RQKernel())),
    "mean": with_mean,
    "mixture": lambda: kinesica.MixtureForecaster(kernels.RQKernel() + kernels.LinearKernel(), 2),
}


@pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)
def test_a_model_comes_back_whole(make, crowd, tmp_path):
    model, generator = make(), torch.Generator().manual_seed(0)
    with torch.no_grad():
        for parameter in model.prior.parameters():
            parameter.normal_(generator=generator)
    model.save(tmp_path / "model")
    loaded = kinesica.load(tmp_path / "model")
    assert type(loaded) is type(model)
    assert loaded.settings() == model.settings()
    assert len(list(loaded.prior.named_priors())) == len(list(model.prior.named_priors()))
    expected = model.forecast(crowd)
    for twin in loaded, copy.deepcopy(loaded), pickle.loads(pickle.dumps(loaded)):
        assert torch.equal(twin.forecast(crowd).means, expected.means)
        assert torch.equal(twin.forecast(crowd).covariances, expected.covariances)


class Own(kernels.RBFKernel):
    pass


def with_prior_on_a_function():
    kernel = kernels.RBFKernel()
    kernel.register_prior("lengthscale_prior", priors.NormalPrior(0, 1), lambda m: m.lengthscale**2)
    return kernel


@pytest.mark.parametrize(
    "kernel",
    [
        kernels.ScaleKernel(Own()),
        kernels.RBFKernel(lengthscale_constraint=constraints.Positive(torch.square, torch.sqrt)),
        kernels.AdditiveKernel(*[kernels.RBFKernel()] * 2),
        with_prior_on_a_function(),
    ],
)
def test_what_a_file_cannot_hold_is_refused(kernel, tmp_path):
    with pytest.raises(kinesica.InputError, match="be saved"):
        kinesica.PedestrianGP(kernel).save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["pathlib.Path", "Kernel", "GridKernel"])
def test_a_file_can_name_only_listed_classes(name, tmp_path):
    kinesica.PedestrianGP().save(tmp_path / "model")
    stored = read_model(tmp_path / "model")
    stored.settings["prior"]["kernel"]["class"] = name
    write_model(tmp_path / "model", "crowd", stored.settings, stored.tensors)
    with pytest.raises(kinesica.InputError, match="does not describe"):
        kinesica.load(tmp_path / "model")
