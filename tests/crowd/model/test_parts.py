import copy

import numpy as np
import pytest
import torch
from gpytorch.constraints import GreaterThan
from gpytorch.kernels import LinearKernel, MaternKernel

from kinesica import InputError, MixtureForecaster, PedestrianGP
from kinesica.crowd.model import gp, parts

GOALS = np.where(np.arange(6)[:, None] % 2, np.nan, [[3.0, 4.0]])


def on_own_clocks(crowd):
    """Five were last seen at different times, two of them together."""
    history, times = crowd.copy(), 0.4 * np.arange(-7, 1) - np.c_[[0, 1, 1, 2, 3, 4]] / 20
    history[1:, -1], times[:, -1] = np.nan, 0
    return history, times


def readings(forecast):
    paths, shares = forecast.weighted_representatives(3)
    drawn = forecast.sample(7, seed=1)
    spread = forecast.covariances, forecast.log_density(drawn), *forecast.levels(drawn[0])
    return forecast.path, forecast.means, forecast.weights, drawn, paths, shares, *spread


def test_parts_join_into_the_whole(monkeypatch):
    monkeypatch.setattr(parts, "PART", 30)
    sizes, rows = [], torch.arange(10)

    def work(first, second):
        sizes.append(len(first))
        return first + second, first[:, None].double()

    total, column = parts.in_parts(work, 10, rows, 2 * rows)
    assert sizes == [3, 3, 3, 1]
    assert total.tolist() == (3 * rows).tolist()
    assert torch.equal(column, rows[:, None].double())


@pytest.mark.parametrize("kind", ["shipped", "destinations", "gp", "any kernel", "one clock"])
def test_a_forecast_is_the_same_however_the_work_is_divided(shipped, crowd, monkeypatch, kind):
    history, times = on_own_clocks(crowd)
    model, options = shipped, {"times": times, "goals": GOALS}
    if kind == "destinations":
        options["destinations"] = [[0, 9], [9, 0]]
    elif kind == "gp":
        model = PedestrianGP()
    elif kind == "any kernel":
        model = MixtureForecaster(MaternKernel() + LinearKernel(), components=2, width=8)
    elif kind == "one clock":
        history, options = crowd, {}
    whole = model.forecast(history, horizon=5, **options)
    expected = readings(whole)
    monkeypatch.setattr(parts, "PART", 5000)
    monkeypatch.setattr(gp, "_MOST_KEPT", 0)
    divided = model.forecast(history, horizon=5, **options)
    assert whole.mixture.later is None
    assert divided.mixture.later is not None
    assert len(list(divided.sample_parts(100))) == 6
    for found, wanted in zip(readings(divided), expected, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-4)


def test_changing_a_model_changes_its_next_forecast_and_no_earlier_one(crowd, monkeypatch):
    monkeypatch.setattr(gp, "_MOST_KEPT", 0)
    model = PedestrianGP(MaternKernel())
    first = model.forecast(crowd)
    before = copy.deepcopy(first).sample(2, seed=0)
    changes = [
        lambda: model.covar_module.raw_lengthscale.data.add_(1),
        lambda: setattr(model.covar_module, "nu", 0.5),
        lambda: model.likelihood.noise_covar.register_constraint("raw_noise", GreaterThan(0.5)),
        lambda: model.likelihood.noise_covar.raw_noise_constraint.lower_bound.fill_(2),
        lambda: setattr(model, "covar_module", LinearKernel().double()),
    ]
    for change in changes:
        last = model.forecast(crowd).path
        change()
        assert not torch.allclose(model.forecast(crowd).path, last)
    assert torch.equal(first.sample(2, seed=0), before)


def test_a_kernels_plain_tensor_may_be_changed_in_place(crowd):
    class Stretched(MaternKernel):
        def forward(self, x1, x2, **options):
            return super().forward(x1 / self.stretch, x2 / self.stretch, **options)

    model = PedestrianGP(Stretched())
    model.covar_module.stretch = torch.tensor(1.0)
    first = model.forecast(crowd).path
    model.covar_module.stretch += 5
    assert not torch.allclose(model.forecast(crowd).path, first)


@pytest.mark.parametrize("labels", [[10**18, 10**18 + 1], ["east", "west"]])
def test_groups_are_told_apart_by_any_labels(shipped, crowd, labels):
    apart = torch.cat([shipped.forecast(half).path for half in (crowd[:3], crowd[3:])])
    found = shipped.forecast(crowd, groups=np.repeat(labels, 3)).path
    np.testing.assert_allclose(found, apart, atol=1e-5)


def test_what_no_machine_could_hold_is_refused(shipped, crowd):
    forecast = shipped.forecast(crowd)
    for read in (forecast.sample, forecast.representatives):
        with pytest.raises(InputError, match="GB of memory"):
            read(10**16)
