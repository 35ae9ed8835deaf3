import json
from pathlib import Path

import numpy as np
import pytest

import kinesica
from kinesica.crowd.simulation.simulated import simulate_crowd

# Table 2 of Traft's paper as printed, and the number of errors in each sequence.
# fmt: off
PRINTED = {
    "none": [
        4.498, 2.231, 3.703, 3.576, 3.031, 2.844, 3.391, 2.636, 3.509, 2.463, 2.16, 0.724,
    ],
    "weighted_mean": [
        4.539, 2.24, 3.875, 3.624, 3.051, 3.025, 3.447, 2.728, 3.686, 2.707, 2.287, 1.006,
    ],
    "resampling": [
        4.542, 2.25, 3.905, 3.622, 3.053, 3.056, 3.446, 2.723, 3.692, 2.695, 2.301, 1.037,
    ],
}
# fmt: on
ERRORS = np.array([200, 49, 231, 376, 248, 392, 710, 497, 1120, 530, 504, 243])
SMALL = "dataset.people=30", "evaluation=entropy"


@pytest.fixture
def crowd(cli):
    def run(*overrides):
        folder = Path(f"run{len(list(Path().glob('run*')))}")
        outcome = cli("crowd", *overrides, f"hydra.run.dir={folder}")
        assert outcome.status == 0, outcome.err
        return json.loads((folder / "result.json").read_text())["metrics"]

    return run


@pytest.mark.parametrize("interaction", PRINTED)
def test_published_hyperparameters_give_the_papers_table(crowd, data, interaction):
    metrics = crowd("experiment=traft2014", "strategy=published", f"interaction={interaction}")
    corrected = PRINTED[interaction] - np.log(ERRORS / ERRORS.cumsum())
    found = [metrics[f"entropy/sequence_{number}"] for number in range(1, 13)]
    np.testing.assert_allclose(found, corrected, atol=0.03 if interaction == "none" else 0.06)


@pytest.mark.parametrize("strategy", ["joint", "bagged", "stochastic", "best_single"])
def test_our_own_fits_are_as_good_as_the_papers(crowd, data, strategy):
    assert crowd("experiment=traft2014", f"strategy={strategy}")["entropy"] <= 4.42


def test_the_papers_degenerate_agent_is_scored_on_every_sequence(crowd, data):
    metrics = crowd("experiment=traft2014", "strategy=published", "strategy.column=194")
    assert np.isfinite([metrics[f"entropy/sequence_{number}"] for number in range(1, 13)]).all()


def test_only_the_papers_strategies_train_on_its_test_people(cli):
    def trained_on(strategy):
        shown = cli(
            "crowd", "experiment=traft2014", f"strategy={strategy}", "--cfg", "job", "--resolve"
        )
        return {line.strip() for line in shown.out.splitlines() if "train_on" in line}

    assert trained_on("joint") == {"train_on: 194-224"}
    assert trained_on("mixture") == {"train_on: null"}


def test_a_run_on_a_users_file_leaves_a_model_and_pictures(crowd):
    simulate_crowd(30, seed=0).to_frame().to_csv("site.csv")
    crowd("dataset=file", "dataset.path=site.csv", "strategy=joint", "evaluation=entropy")
    walk = np.array([[[5, 5], [5.5, 5], [6, 5], [6.5, 5]]])
    np.testing.assert_allclose(kinesica.load("run0").forecast(walk).path[0, 0], [7, 5], atol=0.05)
    assert Path("run0/figures/forecast_1.png").stat().st_size > 10_000


def test_the_optimizer_group_chooses_what_climbs(crowd):
    names = "scoring", "lbfgs", "adamw"
    scores = [crowd(*SMALL, "strategy=joint", f"optimizer={name}")["entropy"] for name in names]
    assert len(set(scores)) == 3
    assert np.ptp(scores) < 0.05


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("strategy=joint interaction=learned", "needs model=mixture"),
        ("strategy=joint model=mixture", "strategy=mixture"),
        ("strategy=joint model=mixture optimizer=adamw", "model=gp"),
        ("model=gp interaction=none", "model=mixture"),
        ("optimizer=lbfgs", "optimizer=adamw"),
        ("strategy=published", "no homography"),
        ("strategy=joint unit=ft", "m, px"),
        ("strategy=joint optimizer.steps=many", "steps"),
        ("strategy=stochastic strategy.cycles=0", "cycles"),
        ("strategy=joint interaction=resampling interaction.readout.h=wide", "h="),
        ("strategy=joint evaluation.split=train", "test, validation"),
    ],
)
def test_what_cannot_work_is_refused_in_one_line(cli, overrides, message):
    outcome = cli("crowd", *SMALL, *overrides.split())
    assert outcome.status != 0
    assert message in outcome.err
    assert "traceback" not in outcome.err.lower()
