import pytest
import torch
from torch.distributions import MultivariateNormal

import kinesica
from kinesica.crowd.fitting.augmentation import Augmentation, BatchRng
from kinesica.crowd.fitting.examples import Examples
from kinesica.crowd.fitting.losses import losses


@pytest.mark.parametrize("told", [0.0, 1.0])
def test_the_densities_are_the_mixtures_own(told):
    model, arrival = kinesica.load("pedestrians"), 5
    examples = Examples.cut([kinesica.simulate_crowd(4)], [0.4], model.network, 0)
    batch = examples.draw(arrival, Augmentation(told=told), BatchRng(32, 0))
    prediction = model.predict(batch.inputs, batch.ticks.float().expand(len(batch), -1))
    found, mixture = losses(prediction, batch, model.network.reach), prediction.mixture

    points, free = batch.noisy_future, batch.inputs.arrival.isnan()
    each = mixture.log_density(points.nan_to_num()).masked_fill(points[:, 0].isnan(), torch.nan)
    assert found["density"].item() == pytest.approx(-each[free, 1:].nanmean().nan_to_num().item())

    factors = (mixture.scales[..., None] * mixture.cholesky)[..., :arrival, :arrival]
    normal = MultivariateNormal(mixture.means[..., :arrival], scale_tril=factors)
    paths = normal.log_prob(points[:, None, :, :arrival].nan_to_num()).sum(-1)
    paths = (mixture.log_weights + paths).logsumexp(-1) - each[:, 0] * ~free
    arrives = ~points[:, 0, 0].isnan()
    expected = -paths[arrives].mean().item() / arrival
    assert found["likelihood"].item() == pytest.approx(expected, abs=1e-4)
