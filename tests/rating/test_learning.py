"""What votes teach a model that chooses among gestures."""

import pytest
import torch

import kinesica
from kinesica.gesture.data.prosody import FPS, read_prosody
from kinesica.gesture.model.context import windows

GESTURE = 0  # of the speaker's repertoire, where each has four variants


def share(generator, speech):
    context = windows(read_prosody(speech)).expand(3, -1, -1, -1)
    return (generator.start(0, 3)(context).gestures // 4 == GESTURE).float().mean()


@pytest.fixture(scope="module")
def marked(one_file, tmp_path_factory):
    """A study of the shipped speaker, whose rater calls ties and marks one gesture."""
    folder = tmp_path_factory.mktemp("marked")
    with kinesica.Study(kinesica.load("speaker"), one_file, folder) as study:
        for _ in range(8):
            duel, marks = study.ask(), []
            shown = study.store.entries()[-1].question.shown
            for side, stored in zip(("first", "second"), shown, strict=True):
                take = stored["take"] if isinstance(stored, dict) else 0
                frames = (study.rollouts[0].gestures(duel.clip, take) // 4 == GESTURE).nonzero()
                if len(frames):
                    marks.append((side, min(float(frames.median()) / FPS + 0.4, 5)))
            losers = [side for side, _ in marks]
            answer = "tie" if len(losers) != 1 else "first" if losers == ["second"] else "second"
            study.tell(duel, answer, marks)
        study.save()
        yield study


def test_a_marked_gesture_becomes_rare_in_the_saved_model(marked, speech):
    new = sorted(speech.glob("*.wav"))[2]
    before, after = (share(kinesica.load(model), new) for model in ("speaker", marked.folder))
    assert after < before / 4
    assert marked.learned()[0] == "Fewer of the gestures that were disliked"
    assert marked.best().controls.values.abs().max() < 0.3


def test_a_study_of_the_speaker_resumes_whatever_its_rounding_but_not_its_taste(marked, one_file):
    speaker = kinesica.load("speaker")
    speaker.controls.directions.mul_(1 + 1e-6)  # as on another machine
    kinesica.Study(speaker, one_file, marked.folder).close()
    speaker.controls.energy = 0.1
    with pytest.raises(kinesica.InputError, match="other models"):
        kinesica.Study(speaker, one_file, marked.folder)


def test_takes_that_are_measured_together_have_their_own_qualities(marked):
    describe, controls = marked.rollouts[0].describe, torch.linspace(-1, 1, 17)[None]
    alone = torch.cat([describe(controls, 1, [take]) for take in (0, 5, 2)])
    torch.testing.assert_close(describe(controls, 1, (0, 5, 2)), alone, atol=1e-4, rtol=0)


def test_once_prepared_a_vote_and_the_next_duel_need_no_new_take(one_file, tmp_path, monkeypatch):
    with kinesica.Study(kinesica.load("speaker"), one_file, tmp_path) as study:
        duel = study.ask()
        study.prepare()
        monkeypatch.setattr(kinesica.Generator, "start", None)
        study.tell(duel, "first")
        assert study.ask().clip != duel.clip


def test_a_resumed_study_has_the_same_weights_and_leaves_its_model_alone(marked, one_file):
    speaker = kinesica.load("speaker")
    with kinesica.Study(speaker, one_file, marked.folder) as resumed:
        assert torch.equal(resumed.best().model.weights, marked.best().model.weights)
        resumed.before_and_after()
        assert not resumed.rollouts[0].generator.model.weights.any()
    assert not speaker.model.weights.any()
