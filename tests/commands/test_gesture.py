import json
import sys

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import kinesica
from kinesica.gesture.data.synthetic import write_synthetic

BRIEF = [
    *("dataset.takes=3", "dataset.seconds=8", "model.hidden=12", "model.factors=8"),
    *("recipe.bottom_epochs=1", "recipe.top_epochs=2", "recipe.batches=2", "recipe.rollouts=4"),
    *("evaluation.baselines=false", "evaluation.seeds=1", "hydra.run.dir=run"),
]


def outcome(folder):
    board = EventAccumulator(str(folder / "tensorboard")).Reload()
    return json.loads((folder / "result.json").read_text())["metrics"], board


def test_the_papers_experiment_leaves_a_model_curves_and_an_animation(cli, tmp_path):
    ran = cli("gesture", "experiment=chiu2012", *BRIEF, "tuner.duels=20", "preview=0.5")
    assert (ran.status, ran.err) == (0, "")
    metrics, board = outcome(tmp_path / "run")
    assert metrics["duel_metric/after"] < metrics["duel_metric/before"]
    tags = sorted(board.Tags()["scalars"])
    assert (tags[0], tags[-1][:7]) == ("Final/duel_metric/after", "~other/")
    assert {"bottom/reconstruction", "top/reconstruction"} <= set(board.Tags()["scalars"])
    assert (board.Tags()["images"], board.Tags()["audio"]) == (["gestures"], ["gestures/speech"])
    motion = kinesica.read_motion(tmp_path / "run" / "gestures.bvh")
    assert len(motion) == len(kinesica.load("run").animate("run/gestures.wav")) == 15


SWING_JUDGE = '''
def start_up_speed(shown):
    """The joints' speed as each clip opens, over their speed a second later."""
    speed = shown.rotations.diff(dim=1).norm(dim=(2, 3))
    return speed[:, :4].mean(1) / speed[:, 28:].mean()
'''


def test_the_papers_judge_is_shown_no_start_up_swing(cli, tmp_path, monkeypatch):
    (tmp_path / "my_judges.py").write_text(SWING_JUDGE)
    monkeypatch.syspath_prepend(tmp_path)
    data = ["dataset.takes=3", "dataset.seconds=12", *BRIEF[-3:], "preview=0"]
    training = ["recipe.bottom_epochs=4", "recipe.top_epochs=4"]
    duels = ["judge._target_=my_judges.start_up_speed", "tuner.duels=0", "tuner.frames=57"]
    ran = cli("gesture", "experiment=chiu2012", *data, *training, *duels)
    assert ran.status == 0, ran.err
    metrics, _ = outcome(tmp_path / "run")
    assert metrics["duel_metric/before"] < 1.5  # from the resting pose, it is about 2.4


@pytest.mark.parametrize("tuner", ["none", "reward"])
def test_the_papers_experiment_takes_another_tuner(cli, tuner):
    duels = ["tuner.duels=2", "tuner.clips=2"] * (tuner != "none")
    ran = cli("gesture", "experiment=chiu2012", f"tuner={tuner}", *BRIEF, *duels, "preview=0")
    assert ran.status == 0, ran.err


def test_two_processes_train_together_and_duel_once(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    if sys.platform == "linux":
        monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    tuning = ["tuner=reward", "tuner.duels=5", "tuner.always_keep=true", "judge=energetic"]
    ran = cli("gesture", "trainer=ddp", *BRIEF, *tuning, "recipe.rollout_epochs=1", "preview=0")
    assert ran.status == 0, ran.err
    metrics, board = outcome(tmp_path / "run")
    assert [event.step for event in board.Scalars("duels/metric")] == [1, 2, 3, 4, 5]
    assert [event.step for event in board.Scalars("top/reconstruction")] == [3, 5]
    assert "duel_metric/after" in metrics
    generator = kinesica.load("run")
    assert generator.controls.values.any()
    assert generator.model.network.drive.pace_weights.any()


def test_a_sweep_over_tuners_may_set_the_duels_of_the_others(cli):
    sweep = ["-m", "tuner=none,reward", "judge=smooth", "tuner.duels=2", "tuner.clips=2"]
    ran = cli("gesture", *BRIEF[:-1], *sweep, "recipe.rollout_epochs=0", "preview=0")
    assert ran.status == 0, ran.err


def test_the_default_learns_from_clips_without_sound_when_asked(cli, tmp_path):
    write_synthetic(tmp_path / "clips", takes=3, seconds=6, seed=0)
    for sound in tmp_path.glob("clips/*.wav"):
        sound.unlink()
    job = ["gesture", "dataset=folder", "dataset.path=clips", *BRIEF[2:], "recipe.rollout_epochs=0"]
    assert "dataset.soundless is false" in cli(*job).err
    ran = cli(*job, "dataset.soundless=true", "preview=0.5")
    assert ran.status == 0, ran.err
    assert len(kinesica.load("run").model.library.frames) == 2 * 6 * 30


@pytest.mark.parametrize(
    "setting",
    [
        "preview=-1",
        "recipe.sweeps=0",
        "model.order=none",
        "model.retiming=2",
        "trainer.devices=0",
        "judge=smooth",
        "tuner.duels=5",
    ],
)
def test_a_bad_setting_is_named(cli, setting):
    ran = cli("gesture", *BRIEF, setting)
    assert ran.status == 1
    assert setting.split("=")[0] in ran.err
    assert ran.err.count("\n") == 1
