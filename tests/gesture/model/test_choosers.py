import torch

import kinesica
from kinesica.gesture.data.synthetic import synthetic_dataset
from kinesica.gesture.model.context import windows


def test_the_speaker_says_what_it_shows_and_follows_its_weights():
    speaker = kinesica.load("speaker")
    context = windows(synthetic_dataset(takes=3, seconds=8).train[0].prosody[None])
    families = speaker.model.catalogue().families
    assert len(families) == speaker.model.weights.numel()

    speaker.model.weights[:, 0, 0] = 30  # the left hand alone
    made = speaker.start(0, 1)(context)
    assert set((made.gestures[made.gestures >= 0] % 4).tolist()) == {0}
    body = speaker.body
    wrists = body.positions(body.from_rotvecs(made.rotvecs[0]))[:, list(body.wrists)]
    left, right = wrists.diff(dim=0).norm(dim=-1).sum(0)
    assert left > 2 * right

    first = families[made.gestures[made.gestures >= 0][0]]
    speaker.model.weights.view(-1)[families == first] = -10
    shown = speaker.start(0, 1)(context).gestures
    assert not torch.isin(shown, (families == first).nonzero()).any()
