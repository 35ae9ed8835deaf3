import numpy as np
import pytest
import roma
import torch

from kinesica.gesture.data.synthetic import synthetic_dataset
from kinesica.gesture.metrics.performance import Performance
from kinesica.gesture.metrics.qualities import QUALITIES, in_words
from kinesica.gesture.model.context import windows
from kinesica.gesture.model.controls import NAMES, Controls
from kinesica.gesture.tuning import judges
from kinesica.gesture.tuning.clips import cut, spoken_places


@pytest.fixture(scope="module")
def dataset():
    return synthetic_dataset(takes=3, seconds=12, seed=0)


@pytest.fixture(scope="module")
def speaker(dataset):
    """The synthetic speaker's own rotvecs and prosody, as a batch of one."""
    take = dataset.train[0]
    return dataset.body.to_rotvecs(dataset.body.rotations(take.motion))[None], take.prosody[None]


@pytest.fixture(scope="module")
def sweep(dataset, speaker):
    """The speaker with one control at -1, 0 and 1."""
    rotvecs, prosody = speaker

    def perform(control):
        values = torch.zeros(3, len(NAMES))
        values[:, NAMES.index(control)] = torch.tensor([-1, 0, 1])
        steered, _ = Controls(dataset.body).steer(values, rotvecs, windows(prosody))
        return Performance(dataset.body, dataset.body.from_rotvecs(steered), prosody)

    return perform


MOVES = {
    "size": "size",
    "left_hand": "left_activity",
    "torso": "sway",
    "head": "head_movement",
    "energy": "speed",
    "smoothness": "-crispness",
    "stillness": "-pause_movement",
    "emphasis": "synchrony",
    "anticipation": "lead",
    "hand_height": "hand_height",
    "hand_width": "hand_width",
    "hand_reach": "hand_reach",
    "left_higher": "left_height",
    "elbows_out": "elbow_width",
    "lean_forward": "lean_forward",
    "lean_left": "lean_left",
    "chin_up": "chin",
}


@pytest.mark.parametrize("control", NAMES)
def test_each_control_moves_its_quality_noticeably_both_ways(sweep, control):
    quality = QUALITIES[MOVES[control].lstrip("-")]
    changes = quality.measure(sweep(control)).diff() * (-1 if "-" in MOVES[control] else 1)
    assert (changes > quality.unit.noticeable).all()


@pytest.mark.parametrize(
    ("judge", "control", "favourite"),
    [
        (judges.energetic, "energy", 2),
        (judges.smooth, "smoothness", 2),
        (judges.expansive, "hand_width", 2),
        (judges.right_handed, "left_hand", 0),
        (judges.composed, "lean_forward", 0),
        (judges.still_in_pauses, "stillness", 2),
        (judges.punctuated, "emphasis", 2),
        (judges.confiding, "hand_height", 2),
    ],
)
def test_each_judge_likes_what_it_says(sweep, judge, control, favourite):
    assert judge(sweep(control)).argmin() == favourite


def test_a_judge_with_an_ideal_dislikes_both_extremes(sweep):
    shown = sweep("hand_height")
    assert judges.hands_at(shown, height=float(shown.wrists[1, ..., 1].mean())).argmin() == 1


def test_controls_in_chunks_give_what_the_whole_gives(dataset, speaker):
    rotvecs, context = speaker[0], windows(speaker[1])
    controls = Controls(dataset.body)
    assert controls(rotvecs, context)[0] is rotvecs
    controls.values.copy_(torch.linspace(-1, 1, len(NAMES)))
    state, pieces = None, []
    for frames in torch.arange(rotvecs.shape[1]).tensor_split([1, 1, 8, 100]):
        piece, state = controls(rotvecs[:, frames], context[:, frames], state)
        pieces.append(piece)
    torch.testing.assert_close(torch.cat(pieces, 1), controls(rotvecs, context)[0])


def test_the_papers_metric_against_numpy(dataset):
    random = np.random.default_rng(0)
    prosody, angles = random.random((50, 2)), 0.1 * random.standard_normal((2, 50, 3))

    def cor(angle):
        velocity, acceleration = (np.linalg.norm(np.diff(angle, n, 0), axis=1) for n in (1, 2))
        pairs = (prosody[1:-1, 0], acceleration), (prosody[1:, 1], velocity)
        return np.array([np.corrcoef(*pair)[0, 1] for pair in pairs])

    about_y = torch.tensor(angles)[:, None, :, :, None] * torch.tensor([0, 1, 0])
    human, generated = roma.rotvec_to_unitquat(about_y)
    shown = Performance(dataset.body, generated, torch.tensor(prosody)[None], human)
    expected = np.square(cor(angles[0]) - cor(angles[1])).sum() / 2
    assert judges.paper(shown).item() == pytest.approx(expected)


def test_clips_skip_silence_and_lead_in_from_the_past():
    prosody = torch.tensor([1.0, 2, 0, 0, 3, 4, 5])[:, None].expand(-1, 2)
    where = spoken_places([prosody], frames=2)
    assert cut([prosody], where, 2, lead_in=3)[..., 1].tolist() == [
        [0, 0, 0, 1, 2],
        [2, 0, 0, 3, 4],
    ]


def test_changes_in_plain_words():
    change = dict.fromkeys(QUALITIES, 0.0) | {"speed": 0.405, "hand_height": -0.1, "size": 0.01}
    words = in_words(torch.tensor(list(change.values())))
    assert words == ["Lower hands (10 cm)", "Faster hands (+50%)"]
