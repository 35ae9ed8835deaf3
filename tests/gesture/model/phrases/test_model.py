"""The HFCRBM here is barely trained: most of what the performance does comes from the takes."""

import copy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import kinesica
from kinesica import Generator, InputError, PhraseArchitecture, Recipe, Study, train_generator
from kinesica.gesture.data.body import find_body
from kinesica.gesture.data.prosody import LOUDNESS, prosody_of
from kinesica.gesture.data.synthetic_voice import compose, speak
from kinesica.gesture.metrics.realism import repetition
from kinesica.gesture.metrics.statistics import correlation
from kinesica.gesture.metrics.whole_body import WholeBodyMetrics
from kinesica.gesture.model.context import REACH, windows
from kinesica.gesture.model.controls import NAMES
from kinesica.gesture.model.kinds import row_rngs
from kinesica.gesture.model.phrases.search import Heard, Search
from kinesica.gesture.tuning import judges
from kinesica.gesture.tuning.methods import WeightTuning
from kinesica.preference.callback import TuneByDuels
from kinesica.preference.dbgd import DBGD

SMALL = PhraseArchitecture(16, 8, 4, noise=4)
train = partial(train_generator, architecture=SMALL, recipe=Recipe(2, 1, 0, batches=8))


@pytest.fixture(scope="module")
def generator(whole_dataset):
    return train(whole_dataset)


@pytest.fixture(scope="module")
def script():
    return compose(90, np.random.default_rng(7))


@pytest.fixture(scope="module")
def speech(script):
    return prosody_of(speak(script, 90, np.random.default_rng(7)))


@pytest.fixture(scope="module")
def motion(generator, speech):
    return generator.animate(speech, seed=0)


@pytest.fixture(scope="module")
def metrics(whole_dataset):
    return WholeBodyMetrics(whole_dataset.body, whole_dataset.train, [whole_dataset.test[0][:90]])


def wrists(generator, motion):
    return generator.body.track(motion)[:, generator.body.wrists]


def paths(generator, prosody, seeds):
    rollout = generator.model.start(row_rngs(0, seeds))
    _, heard = rollout.hear(windows(prosody).expand(seeds, -1, -1, -1))
    return [search(row) for search, row in zip(rollout.searches, heard, strict=True)]


def test_the_whole_body_moves_on_planted_feet_and_does_not_repeat(generator, metrics, motion):
    scores = metrics.score([motion])
    assert all(0.7 < scores[part] < 1.3 for part in ("fingers", "legs", "pelvis")), scores
    assert scores["foot_sliding"] < 1e-4
    assert scores["hand_intrusion"] == 0
    assert repetition(wrists(generator, motion), 900) == 0


def test_joins_cannot_be_seen_as_jumps(generator, whole_dataset, motion):
    ours, recorded = (
        max(each.positions().diff(n=2, dim=0).norm(dim=-1).max() for each in motions)
        for motions in ([motion], [take.motion for take in whole_dataset.train])
    )
    assert ours < 2.5 * recorded


def test_strokes_land_on_stressed_syllables(generator, script, motion):
    """The synthetic speaker's hands dip late in each stressed vowel."""
    height = wrists(generator, motion)[..., 1].mean(1)
    dips = height.roll(6) + height.roll(-6) - 2 * height
    syllables = [syllable for phrase in script for syllable in phrase.syllables]
    stressed, others = (
        dips[[round(30 * (s.start + 0.8 * s.length)) for s in syllables if bool(s.stress) is kind]]
        for kind in (True, False)
    )
    assert stressed.mean() > others.mean() + 0.5 * dips.std()


def test_a_raised_hand_holds_through_a_pause_and_rests_in_a_silence(generator, speech):
    end = int(speech[120:200, LOUDNESS].argmax()) + 120
    prosody = torch.cat([speech[:end], torch.zeros(300, 2)]).expand(8, -1, -1)
    places = generator.body.positions(generator(prosody, seed=0).detach())[
        :, :, generator.body.wrists
    ]
    heights = places[..., 1].amax(-1) - places[:, :1, :, 1].amax(-1)
    assert heights[:, end + 30].mean() > 0.6 * heights[:, end].mean() > 0.05
    assert (places[:, -60:] - places[:, :1]).norm(dim=-1).max() < 0.05


@settings(max_examples=5)
@given(cuts=st.lists(st.integers(0, 80_000), max_size=8))
def test_a_stream_gives_what_the_whole_recording_gives(generator, whole_dataset, cuts):
    tuned, audio = copy.deepcopy(generator), whole_dataset.test[0].audio().clip(0, 5)
    tuned.controls.values.fill_(-0.5)
    stream = tuned.stream(audio.rate)
    pieces = [*map(stream.push, np.split(audio.samples, sorted(cuts))), stream.finish()]
    assert len(pieces[-1]) == REACH
    whole = tuned.animate(audio, stream.seed).positions()
    streamed = torch.cat([piece.positions() for piece in pieces if len(piece)])
    torch.testing.assert_close(streamed, whole, atol=0.1, rtol=0)  # centimetres


def test_each_line_has_its_own_gestures_unless_a_seed_is_stated(generator, speech):
    """The lines differ only in how they end, so that nothing but the seed can part them."""
    lines = speech[:600].repeat(6, 1, 1)
    lines[:, -6:, LOUDNESS] = torch.eye(6)
    body = generator.body
    sideways = body.positions(generator(lines).detach())[:, :570, body.wrists[0], 0]
    assert correlation(sideways, sideways.roll(1, 0)).mean() < 0.6  # they pause together
    torch.testing.assert_close(generator(lines[:1])[0], body.rotations(generator.animate(lines[0])))
    stated = generator(lines[:2], seed=[4, 4])[:, :570]
    torch.testing.assert_close(*stated, atol=1e-4, rtol=0)


def test_speech_from_the_first_frame_finds_the_body_in_a_gesture_of_its_own(generator, speech):
    start = int((speech[:, LOUDNESS] > 0.5).nonzero()[0])
    lines, body = speech[start : start + 150].expand(12, -1, -1), generator.body
    places = body.positions(generator(lines, seed=0).detach())[:, :, body.wrists]
    moves = (places - places.mean(1, keepdim=True)).flatten(1)
    assert places[:, 0].std(0).max() > 0.04
    assert (torch.corrcoef(moves).sum() - 12) / (12 * 11) < 0.6  # they share the line's beats
    idle = generator(torch.zeros(2, 5, 2), seed=0)[:, 0]
    torch.testing.assert_close(*idle, atol=0.01, rtol=0)


def test_the_same_speech_over_and_over_does_not_bring_the_same_motion(generator, speech):
    motion = generator.animate(speech[:300].repeat(12, 1), seed=0)
    body = generator.body
    assert repetition(body.track(motion)[:, [*body.elbows, *body.wrists]], 900) == 0


def test_a_pause_slows_a_sharp_stroke_less_than_a_drift(generator):
    index = generator.model.index
    playable = np.flatnonzero(index.remaining > 30)

    def pace(frame):
        search = Search(index, np.zeros(index.ahead.max() + 1), 0.25, np.random.default_rng(0))
        search.place, search.silent = float(frame), 0
        return search(Heard(np.zeros((3, 1)), np.zeros(3), np.ones(3, bool), np.ones(3))).paces[-1]

    snap = index.keys.snap[playable]
    assert pace(playable[snap.argmax()]) > pace(playable[snap.argsort()[len(snap) // 3]]) + 0.05


def test_hands_stay_out_of_the_body_whatever_the_taste(generator, metrics, speech):
    tuned = copy.deepcopy(generator)
    for name, value in {"hand_width": -1, "hand_reach": -1, "elbows_out": -1, "size": 1}.items():
        tuned.controls.values[NAMES.index(name)] = value
    assert metrics.score([tuned.animate(speech[:900])])["hand_intrusion"] == 0
    tuned.pose = lambda rotvecs, others: tuned.body.from_rotvecs(rotvecs)
    assert metrics.score([tuned.animate(speech[:900])])["hand_intrusion"] > 0.01


def test_a_phrases_weight_changes_how_often_it_is_played(generator, speech):
    def counts(model):
        places = np.concatenate([path.places for path in paths(model, speech[:450], 12)])
        phrase = model.model.library.phrase.numpy()
        return np.bincount(
            phrase[places[places < len(phrase)].astype(int)], minlength=phrase[-1] + 1
        )

    before, disliking = counts(generator), copy.deepcopy(generator)
    disliking.model.library.weights[before.argmax()] = -3
    assert counts(disliking)[before.argmax()] < before.max() / 3


def test_a_model_whose_every_phrase_is_banned_still_performs(generator, speech):
    banned = copy.deepcopy(generator)
    banned.model.weights[:] = -torch.inf
    assert banned.animate(speech[:200]).rotations.std(0).max() > 0.05
    banned.model.weights[0] = torch.nan
    with pytest.raises(InputError, match="not a number"):
        banned.animate(speech[:200])


def test_without_mirroring_or_retiming_the_takes_are_played_as_recorded(whole_dataset, speech):
    plain = train(whole_dataset, architecture=replace(SMALL, mirror=False, retiming=0))
    assert plain.model.settings["frames"] == sum(map(len, whole_dataset.train))
    assert (paths(plain, speech[:450], 1)[0].paces == 1).all()


def test_named_joints_are_the_only_ones_that_move(whole_dataset, speech):
    body = find_body([take.motion for take in whole_dataset.train], joints=["Left*Arm", "*Index"])
    motion = train(replace(whole_dataset, body=body, whole_body=False)).animate(speech[:200])
    moved = (motion.rotations.std(0) > 1e-5).any(1).nonzero().flatten().tolist()
    assert moved == body.moving
    assert not motion.translations.diff(dim=0).any()


def test_a_saved_model_moves_alike(generator, speech, motion, tmp_path):
    generator.save(tmp_path / "model.safetensors")
    again = kinesica.load(tmp_path).animate(speech, seed=0)
    assert torch.equal(again.positions(), motion.positions())


@pytest.mark.parametrize("frames", [0, 1, 2 * REACH + 1])
def test_motion_is_as_long_as_the_speech(generator, frames):
    assert len(generator.animate(torch.rand(frames, 2))) == frames


def test_votes_tune_it_and_show_the_whole_body(generator, whole_dataset, speech, tmp_path):
    def height(motion):
        return wrists(generator, motion)[..., 1].mean()

    with Study(generator, whole_dataset.test[0].speech, tmp_path / "study") as study:
        for _ in range(14):
            duel = study.ask()
            study.tell(duel, "first" if height(duel.first) > height(duel.second) else "second")
        tuned = kinesica.load(study.save())
    feet = duel.first.positions()[:, [leg.ankle for leg in tuned.model.library.channels.legs]]
    assert duel.first.translations[:, 0].std(0).max() > 1 > 5 * feet.std(0).max()
    assert height(tuned.animate(speech[:450])) > height(generator.animate(speech[:450])) + 0.02


def test_dbgd_gains_on_new_speech(generator, whole_dataset, speech, tmp_path):
    tuned, method = copy.deepcopy(generator), WeightTuning(DBGD, duels=12, clips=2, frames=90)
    duels = TuneByDuels(
        method.plan(tuned, judges.expansive, whole_dataset, 0), 12, always_keep=True
    )
    trainer = type("Trainer", (), {"is_global_zero": True, "loggers": [], "callback_metrics": {}})
    duels.on_fit_end(trainer, None)
    scores = trainer.callback_metrics
    assert min(scores["duel_metric/gain"], scores["duel_metric/held_out_gain"]) > 0.001
    tuned.save(tmp_path / "model.safetensors")
    before, after = (each.animate(speech[:300]) for each in (generator, kinesica.load(tmp_path)))
    assert not torch.equal(before.rotations, after.rotations)
    assert torch.equal(before.translations, after.translations)  # the same phrases are chosen


def test_bad_settings_and_an_untrained_model_are_refused(whole_dataset):
    for change in ({"mirror": "yes"}, {"retiming": 2}, {"hidden": 0}):
        with pytest.raises(InputError, match=f"^{next(iter(change))} must"):
            replace(SMALL, **change)
    with pytest.raises(InputError, match="train it first"):
        Generator(whole_dataset.body, SMALL).animate(torch.zeros(5, 2))
