"""A second kind of generator, written outside the package as a user would write it."""

import importlib
import sys

import numpy as np
import pytest
import torch

import kinesica
from kinesica import InputError, Ranking, Study
from kinesica.base.model_file import read_model, write_model
from kinesica.gesture.data.synthetic import synthetic_dataset
from kinesica.gesture.model import kinds
from kinesica.gesture.model.controls import NAMES
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.model.hfcrbm import Architecture

SOURCE = '''
import torch

from kinesica.gesture.model.kinds import register_kind


@register_kind("replay")
class Replay(torch.nn.Module):
    """Plays a recording round and round, from a random frame."""

    def __init__(self, body, frames, stride=1):
        super().__init__()
        self.settings = {"frames": frames, "stride": stride}
        self.register_buffer("rotvecs", torch.zeros(frames, len(body.joints), 3))

    def start(self, rngs):
        played = torch.tensor([[rng.integers(len(self.rotvecs))] for rng in rngs])

        def rollout(context):
            steps = self.settings["stride"] * torch.arange(1, context.shape[1] + 1)
            frames = played + steps
            played.copy_(frames[:, -1:])
            return self.rotvecs[frames % len(self.rotvecs)]

        return rollout
'''


@pytest.fixture(scope="module")
def dataset():
    return synthetic_dataset(takes=3, seconds=10, seed=0)


@pytest.fixture(scope="module")
def speech(dataset):
    return dataset.train[0].speech


@pytest.fixture
def forget(tmp_path, monkeypatch):
    """Puts the user's module on the path. Calling it leaves things as in a new process."""
    (tmp_path / "my_replay.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)

    def forget():
        sys.modules.pop("my_replay", None)
        kinds._KINDS.pop("replay", None)

    yield forget
    forget()


@pytest.fixture
def make(dataset, forget):
    def make(stride=1):
        body, take = dataset.body, dataset.train[0]
        model = importlib.import_module("my_replay").Replay(body, len(take), stride)
        model.rotvecs.copy_(body.to_rotvecs(body.rotations(take.motion)))
        return Generator(body, model)

    return make


def hand_height(generator, motion):
    return float(generator.body.track(motion)[:, generator.body.wrists, 1].mean())


def test_it_animates_what_its_model_gives(make, dataset, speech):
    first = 1 + np.random.default_rng([3, 0]).integers(300)
    recorded = dataset.body.track(dataset.train[0].motion).roll(-first, 0)
    torch.testing.assert_close(dataset.body.track(make().animate(speech, seed=3)), recorded)


def test_it_is_saved_loaded_and_streamed_with_its_taste(make, dataset, tmp_path):
    generator, audio = make(stride=2), dataset.train[0].audio()
    untuned = hand_height(generator, generator.animate(audio))
    generator.controls.values[NAMES.index("hand_height")] = 1
    generator.save(tmp_path / "model.safetensors")
    stream = kinesica.load(tmp_path).stream(audio.rate)
    pieces = [*map(stream.push, np.array_split(audio.samples, 7)), stream.finish()]
    whole = generator.animate(audio, stream.seed)
    torch.testing.assert_close(torch.cat([piece.rotations for piece in pieces]), whole.rotations)
    assert hand_height(generator, whole) > untuned + 0.05


def test_its_tensors_may_have_any_names(make, dataset, tmp_path):
    @kinesica.register_kind("replay_with_controls")
    class WithControls(type(make().model)):
        def __init__(self, body, **settings):
            super().__init__(body, **settings)
            self.controls = torch.nn.ParameterDict({"gains": torch.rand(2)})
            self.model = torch.nn.Module()
            self.model.controls = torch.nn.ParameterDict({"gains": torch.rand(3)})

    generator = Generator(dataset.body, WithControls(dataset.body, frames=5))
    generator.save(tmp_path / "model.safetensors")
    torch.testing.assert_close(kinesica.load(tmp_path).state_dict(), generator.state_dict())


def test_the_command_line_finds_it_only_once_it_is_installed(make, forget, cli, speech, tmp_path):
    generator = make()
    generator.save(tmp_path / "model.safetensors")
    forget()
    command = ("animate", "model=model.safetensors", f"input={speech}", "output=take.bvh")
    assert cli(*command).status == 1
    assert "my_replay" not in sys.modules

    (installed := tmp_path / "mine-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (installed / "entry_points.txt").write_text("[kinesica.generators]\nreplay = my_replay\n")
    assert cli(*command).status == 0
    written = kinesica.read_motion("take.bvh").positions()
    np.testing.assert_allclose(written, generator.animate(speech).positions(), atol=1e-3)


@pytest.mark.parametrize("name", ["my_replay", "my_replay.Replay", "my_replay:Replay"])
def test_a_file_cannot_have_a_module_imported(make, forget, tmp_path, name):
    make().save(file := tmp_path / "model.safetensors")
    stored = read_model(file)
    write_model(file, "gesture", stored.settings | {"kind": name}, stored.tensors)
    forget()
    with pytest.raises(InputError, match="unknown: import the module"):
        Generator.from_stored(read_model(file))
    assert "my_replay" not in sys.modules


def test_it_is_tuned_by_votes(make, speech, tmp_path):
    generator = make()
    with Study(generator, speech, tmp_path / "study") as study:
        for _ in range(12):
            duel = study.ask()
            first, second = (hand_height(generator, side) for side in (duel.first, duel.second))
            study.tell(duel, "first" if first > second else "second")
        tuned = kinesica.load(study.save())
    before, after = (hand_height(each, each.animate(speech)) for each in (generator, tuned))
    assert after > before + 0.02
    with pytest.raises(InputError, match="other model settings"):
        Study(make(stride=2), speech, tmp_path / "study")


def test_it_is_ranked_beside_an_hfcrbm(make, dataset, speech, tmp_path):
    generators = {"untrained": Generator(dataset.body, Architecture()), "replay": make()}
    with Ranking(generators, speech, tmp_path / "ranking") as ranking:
        for _ in range(4):
            duel = ranking.ask()
            first, second = (side.positions().std(0).sum() for side in (duel.first, duel.second))
            ranking.tell(duel, "first" if first > second else "second")
        assert list(ranking.scores()) == ["replay", "untrained"]


def test_a_faulty_kind_is_refused_in_plain_words(make, dataset, speech, tmp_path):
    generator = make()
    with pytest.raises(InputError, match="`settings` and `start`"):
        Generator(dataset.body, torch.nn.Linear(1, 1))
    with pytest.raises(InputError, match="already belongs to HFCRBM"):
        kinds.register_kind("hfcrbm")(type(generator.model))
    unregistered = type("Child", (type(generator.model),), {})(dataset.body, 10)
    with pytest.raises(InputError, match="register_kind"):
        Generator(dataset.body, unregistered).save(tmp_path / "model.safetensors")
    generator.model.rotvecs[:] = torch.nan
    with pytest.raises(InputError, match="not finite"):
        generator.animate(speech)
    generator.model.rotvecs = torch.zeros(300, 2, 3)
    with pytest.raises(InputError, match=r"gave \(1, 300, 2, 3\)"):
        generator.animate(speech)
