import pytest
import torch

from kinesica.base.errors import ArgumentError
from kinesica.training.soap import SOAP

SETTINGS = {"lr": 0.05, "betas": (0.8, 0.9), "weight_decay": 0.1}


def normal(*shape, seed=0):
    return torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))


def moved(kind, start, gradients):
    parameter = start.clone()
    optimizer = kind([parameter], **SETTINGS)
    for parameter.grad in gradients:
        optimizer.step()
    return parameter


@pytest.mark.parametrize("shape", [(5,), (3, 2, 1)])
def test_what_is_no_matrix_moves_as_under_adamw(shape):
    start, gradients = normal(*shape), normal(45, *shape, seed=1)
    expected = moved(torch.optim.AdamW, start, gradients)
    torch.testing.assert_close(moved(SOAP, start, gradients), expected)


def test_a_matrix_moves_as_under_adamw_along_its_gradients_axes():
    left, right = (torch.linalg.qr(normal(3, 3, seed=seed)).Q for seed in (1, 2))
    sizes = normal(45, 3, seed=3).sigmoid().add(1) * torch.tensor([1, -3, 9])
    start, along = normal(3, 3), sizes.diag_embed()
    expected = left @ moved(torch.optim.AdamW, start, along) @ right.T
    found = moved(SOAP, left @ start @ right.T, left @ along @ right.T)
    torch.testing.assert_close(found, expected, rtol=0, atol=1e-4)


def test_it_fits_correlated_inputs_far_sooner_than_adamw():
    mixing = torch.linalg.qr(normal(8, 8)).Q * torch.logspace(0, -3, 8)
    inputs, truth, errors = mixing @ normal(8, 50, seed=1), normal(4, 8, seed=2), []
    for kind in SOAP, torch.optim.AdamW:
        weight = torch.zeros_like(truth, requires_grad=True)
        optimizer = kind([weight], lr=0.1, betas=(0.8, 0.9), weight_decay=0)
        for _ in range(100):
            optimizer.zero_grad()
            ((weight - truth) @ inputs).square().mean().backward()
            optimizer.step()
        errors.append((weight - truth).norm())
    assert errors[0] < errors[1] / 5


def test_an_overflow_is_left_for_the_trainer_to_report():
    assert moved(SOAP, normal(4, 3), torch.inf * normal(2, 4, 3)).isnan().all()


@pytest.mark.parametrize("setting", [{"lr": -1}, {"betas": 0.9}, {"betas": (0.9, 1)}])
def test_a_bad_setting_is_refused(setting):
    with pytest.raises(ArgumentError, match=next(iter(setting))):
        SOAP([normal(2)], **setting)
