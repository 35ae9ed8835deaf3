"""Both jobs give on a GPU what they give on the CPU."""

import json

import pytest
import torch

import kinesica

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

CROWD = "crowd dataset.people=60"
GESTURE = "gesture recipe.batches=4 recipe.bottom_epochs=2 recipe.top_epochs=2"


@pytest.fixture
def scores(cli, tmp_path):
    def run(command, device):
        outcome = cli(*command.split(), f"device={device}", f"hydra.run.dir={device}")
        assert outcome.status == 0, outcome.err
        return json.loads((tmp_path / device / "result.json").read_text())["metrics"]

    return run


@pytest.mark.parametrize(
    "command",
    [
        f"{CROWD} strategy=joint interaction=weighted_mean",
        f"{CROWD} strategy=joint optimizer=lbfgs evaluation=entropy",
        f"{CROWD} strategy=bagged interaction=resampling evaluation=entropy",
        f"{CROWD} strategy=stochastic evaluation=full_entropy",
        f"{CROWD} strategy=best_single evaluation=similarity",
        f"{GESTURE} recipe.rollout_epochs=2 tuner=reward tuner.duels=4 judge=energetic",
        f"{GESTURE} model=paper recipe.rollout_epochs=0",
    ],
)
def test_a_job_scores_the_same(scores, command):
    assert scores(command, "cuda") == pytest.approx(scores(command, "cpu"), rel=0.01, abs=0.005)


def test_the_mixture_learns_as_well_from_the_gpus_own_random_numbers(scores):
    command = f"{CROWD} strategy.steps=20 evaluation.goals=destinations"
    assert scores(command, "cuda")["ade"] == pytest.approx(scores(command, "cpu")["ade"], rel=0.2)


def test_the_shipped_model_forecasts_the_same():
    history = torch.randn(30, 8, 2, generator=torch.Generator().manual_seed(0)).cumsum(1) * 0.3
    cpu, cuda = (kinesica.load("pedestrians").to(d).forecast(history) for d in ("cpu", "cuda"))
    torch.testing.assert_close(cuda.path, cpu.path, atol=1e-3, rtol=0)
    torch.testing.assert_close(cuda.representatives(20), cpu.representatives(20), atol=1e-3, rtol=0)
