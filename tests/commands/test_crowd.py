import json
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import yaml

import kinesica
from kinesica.crowd.evaluation.closed_loop import CrowdNavBenchmark
from kinesica.crowd.evaluation.report import Report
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


@pytest.mark.parametrize(
    ("strategy", "documented"),
    [("joint", 4.286), ("bagged", 4.303), ("stochastic", 4.284), ("best_single", 4.297)],
)
def test_our_own_fits_give_the_documented_entropy(crowd, data, strategy, documented):
    metrics = crowd("experiment=traft2014", f"strategy={strategy}")
    assert metrics["entropy"] == pytest.approx(documented, abs=0.003)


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


@pytest.mark.parametrize(
    ("choice", "optimizer", "steps"),
    [
        ("seed=0", "SOAP", 2300),
        ("strategy=mixture", "AdamW", 3000),
        ("strategy=joint", "Scoring", None),
    ],
)
def test_the_benchmarks_recipe_goes_with_its_strategy(cli, choice, optimizer, steps):
    shown = cli("crowd", "experiment=benchmark", choice, "--cfg", "job", "--resolve")
    config = yaml.safe_load(shown.out)
    assert config["optimizer"]["_target_"].endswith(optimizer)
    assert config["strategy"].get("steps") == steps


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


OWN_CODE = """
import gpytorch
import numpy as np

class Straight:
    def forecast(self, history, dt, horizon):
        velocity = history[:, -1] - history[:, -2]
        return history[:, -1:] + velocity[:, None] * np.arange(1, horizon + 1)[:, None]

class Own(gpytorch.kernels.RBFKernel):
    pass
"""


@pytest.fixture
def own_code(monkeypatch, cli):
    Path("own_crowd.py").write_text(OWN_CODE)
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "own_crowd", raising=False)


def test_a_users_forecaster_gets_the_known_figures_of_constant_velocity(crowd, own_code, data):
    Path("conf/model").mkdir(parents=True)
    Path("conf/model/mine.yaml").write_text("_target_: own_crowd.Straight")
    for choice in ["model._target_=own_crowd.Straight"], ["-cd", "conf", "model=mine"]:
        metrics = crowd(*choice, "dataset=eth", "evaluation=displacement")
        assert (metrics["ade"], metrics["fde"]) == pytest.approx((1.075, 2.282), abs=1e-3)
    settings = json.loads(Path("run1/result.json").read_text())["settings"]
    assert settings["strategy"] is None
    assert not Path("run1/model.safetensors").exists()


def test_a_saved_model_is_scored_as_it_is(crowd):
    fitted = crowd(*SMALL, "strategy=joint", "kernel=rational_quadratic")
    assert crowd(*SMALL, "model=saved", "model.path=run0") == fitted
    assert crowd(*SMALL, "model=saved", "model.path=run0", "strategy=single") != fitted


@pytest.mark.parametrize(
    "sweep",
    [
        "kernel=squared_exponential,quasi_periodic",
        "+kernel._target_=gpytorch.kernels.RQKernel,gpytorch.kernels.MaternKernel",
    ],
)
def test_kernels_are_swept(cli, sweep):
    quick = "strategy=single", "optimizer.steps=2", "hydra.sweep.dir=sweep"
    outcome = cli("crowd", "-m", *SMALL, sweep, *quick)
    assert outcome.status == 0, outcome.err
    models = [kinesica.load(file) for file in Path("sweep").glob("*/model.safetensors")]
    assert len({type(model.covar_module) for model in models}) == 2


def test_a_kernel_that_cannot_be_saved_is_refused_before_training(cli, own_code):
    outcome = cli("crowd", *SMALL, "+kernel._target_=own_crowd.Own", "hydra.run.dir=run")
    assert "Own cannot be saved" in outcome.err
    assert not Path("run/tensorboard").exists()


def test_a_run_on_validation_data_leaves_the_test_data_alone(crowd):
    choice = "dataset.people=30", "model=constant_velocity", "evaluation.split=validation"
    assert crowd(*choice)["entropy"] == crowd(*choice, "evaluation=entropy")["entropy"]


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
        ("strategy=joint interaction=resampling interaction.readout.h=wide", "readout.h must"),
        ("strategy=joint training_steps=5", "training_steps would be ignored"),
        ("strategy=joint trainer.devices=2", "no Lightning trainer"),
        ("strategy=joint paper.agents=3", "paper.agents would be ignored"),
        ("strategy=joint one_step.repeats=3", "one_step.repeats would be ignored"),
        ("strategy=joint interaction=resampling interaction.h.px=3", "h.px would be ignored"),
        ("strategy=joint kernel=matern model.prior.kernel=matern", "prior.kernel would be ignored"),
        ("strategy=joint model.prior.kernel=rbf", "squared_exponential or a GPyTorch kernel"),
        ("strategy=published optimizer=lbfgs", "optimizer would be ignored"),
        ("strategy=fixed strategy.hyperparameters=[1,1,1,1] kernel=quasi_periodic", "Traft's"),
        ("model=constant_velocity strategy=joint", "strategy would be ignored"),
        ("model=constant_velocity optimizer.lr=1", "optimizer.lr would be ignored"),
        ("model=constant_velocity kernel=matern", "kernel= would be ignored"),
        ("model=constant_velocity interaction=learned", "needs model=mixture"),
        ("model=constant_velocity evaluation.goals=true", "takes no goals"),
        ("model.neighbours=3 interaction=none", "interaction would be ignored"),
        ("finetune=true", "needs a strategy and a trained model"),
        ("model=saved", "model.path= is required"),
        ("model=saved model.path=pedestrians interaction=none", "reads 12 neighbours"),
        ("model._target_=collections.Counter", "no method `forecast`"),
        ("strategy=joint evaluation.split=train", "test, validation"),
    ],
)
def test_what_cannot_work_is_refused_in_one_line(cli, overrides, message):
    outcome = cli("crowd", *SMALL, *overrides.split())
    assert outcome.status != 0
    assert message in outcome.err
    assert "traceback" not in outcome.err.lower()


@pytest.mark.parametrize(("evaluation", "finished"), [("entropy", False), ("displacement", True)])
def test_only_a_run_without_its_own_headline_metric_fails(cli, evaluation, finished):
    rows = [f"{p},{p + 0.5 * t},{0.5 * t},{p}" for p in range(20) for t in range(30)]
    Path("straight.csv").write_text("\n".join(["id,time,x,y", *rows]))
    data = "dataset=file", "dataset.path=straight.csv", "hydra.run.dir=run"
    outcome = cli("crowd", *data, "model=constant_velocity", f"evaluation={evaluation}")
    result = json.loads(Path("run/result.json").read_text())
    assert (outcome.status == 0, result["status"] == "finished") == (finished, finished)
    assert "entropy" in outcome.err + outcome.out
    assert "entropy" not in result["metrics"]


def test_a_runs_summary_shows_the_baseline_to_beat(cli):
    outcome = cli("crowd", "dataset.people=30", "model=linear_filter", "hydra.run.dir=run")
    rows = {row[0]: row[1:] for row in map(str.split, outcome.out.splitlines()) if row}
    ade = json.loads(Path("run/result.json").read_text())["metrics"]["linear_filter/ade"]
    assert rows["metric"] == ["value", "linear_filter", "constant_velocity", "social_force"]
    assert rows["ade"][:3] == ["(m)", "↓", f"{ade:.3f}"]
    assert rows["ade"].count(f"{ade:.3f}") == 2


def test_fine_tuning_goes_on_from_the_shipped_model_or_a_run_at_any_frame_rate(crowd):
    tracks = simulate_crowd(30).to_frame()
    tracks[(tracks.time / 0.4).round() % 2 == 0].to_csv("slow.csv")
    quick = "dataset.path=slow.csv", "training_steps=10", "strategy.batch_size=32"
    gentle = "experiment=finetune", "evaluation=entropy", "optimizer.lr=1e-5", *quick
    crowd(*gentle)
    crowd(*gentle, "model.path=run0")
    models = [kinesica.load(source) for source in ("pedestrians", "run0", "run1")]
    for before, after in pairwise(models):
        old, new = before.state_dict(), after.state_dict()
        assert 0 < max(float((new[k] - old[k]).abs().max()) for k in old if old[k].numel()) < 1e-3
        assert after.step == before.step
        assert after.fingerprints.keys() >= before.fingerprints.keys()


def test_the_fine_tuning_experiment_trains_without_further_settings(crowd):
    simulate_crowd(30).to_frame().to_csv("site.csv")
    Path("conf/strategy").mkdir(parents=True)
    Path("conf/strategy/mixture.yaml").write_text(
        "_target_: kinesica.crowd.fitting.training.MixtureTraining\nsteps: 10\nbatch_size: 32"
    )
    data = "-cd", "conf", "experiment=finetune", "dataset.path=site.csv", "evaluation=entropy"
    assert crowd(*data, "optimizer.lr=3e-4")["entropy"] != crowd(*data, "finetune=false")["entropy"]


def test_a_users_forecaster_is_built_once(crowd):
    Path("counted.py").write_text(
        "import kinesica\nbuilt = []\n"
        "def make():\n    built.append(1)\n    return kinesica.ConstantVelocity()"
    )
    crowd(*SMALL, "model._target_=counted.make")
    assert sys.modules.pop("counted").built == [1]


def test_a_simulated_trial_scores_no_recordings(cli, crowd, monkeypatch):
    monkeypatch.setattr(CrowdNavBenchmark, "_score", lambda *_: Report({"success": 1.0}))
    trial = "dataset.people=30", "model=constant_velocity", "evaluation=crowdnav"
    assert "one_step.repeats would be ignored" in cli("crowd", *trial, "one_step.repeats=2").err
    assert crowd(*trial) == {"success": 1.0}
    assert not list(Path().glob("run*/figures/forecast*"))


def test_a_run_in_degrees_meets_a_saved_site_on_its_own_map(crowd):
    tracks = simulate_crowd(30).to_frame()
    tracks = tracks.assign(x=tracks.x / 111_320, y=tracks.y / 110_574)
    tracks.to_csv("site.csv", index=False)
    scene, errors = kinesica.read_scene("site.csv", degrees=True), []
    earlier = scene.select_people(np.arange(30) < 18)
    for origin in (0, 300):
        placed = earlier.on_map([[1, 0, origin], [0, 1, 0], [0, 0, 1]] @ scene.homography)
        kinesica.load("pedestrians").adapt(placed).save("site.safetensors")
        data = "dataset=file", "dataset.path=site.csv", "dataset.degrees=true", "evaluation=entropy"
        errors.append(crowd(*data, "model=saved", "model.path=site.safetensors")["entropy"])
    assert errors[0] == pytest.approx(errors[1], abs=0.01)
