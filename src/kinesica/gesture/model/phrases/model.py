"""An HFCRBM that proposes gestures, and a search through the speaker's takes that performs them."""

import copy
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from kinesica.base.arguments import flag, real_number
from kinesica.base.errors import InputError
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.prosody import LOUDNESS
from kinesica.gesture.data.take import Take
from kinesica.gesture.model.context import REACH
from kinesica.gesture.model.hfcrbm import HFCRBM, Architecture, HFCRBMRollout
from kinesica.gesture.model.kinds import Catalogue, WholeBody, register_kind
from kinesica.gesture.model.phrases.adjustment import Adjustment
from kinesica.gesture.model.phrases.channels import Channels
from kinesica.gesture.model.phrases.glitches import without_glitches
from kinesica.gesture.model.phrases.index import SHORTEST_RUN, Index
from kinesica.gesture.model.phrases.library import Library
from kinesica.gesture.model.phrases.playback import Playback
from kinesica.gesture.model.phrases.search import Heard, Search
from kinesica.gesture.model.signals import SPEAKING, Filter

RECENT = 6  # frames over which the proposal's speed is averaged
URGE = 0.15  # the power with which the pace follows the proposal's speed
MOST_WEIGHT = 1e4  # that a phrase counts with, so that some phrase can always be played


@dataclass(frozen=True)
class PhraseArchitecture(Architecture):
    """The `Architecture` of the HFCRBM that proposes, and how freely the takes are reused.

    Args:
        mirror: Whether the takes are also used with left and right exchanged.
        retiming: How much faster than recorded a phrase may be played, as a share. It may be
            slowed further, and in a pause almost held. With 0 it keeps its recorded pace.
    """

    kind: ClassVar[str] = "phrases"
    rollout_epochs: ClassVar[int] = 6  # a proposal needs less training than a performance

    mirror: bool = True
    retiming: float = 0.25

    def __post_init__(self) -> None:
        super().__post_init__()
        flag(self.mirror, "mirror")
        real_number(self.retiming, "retiming", least=0, most=1)


@register_kind(PhraseArchitecture.kind)
class PhraseModel(HFCRBM):
    """A `MotionModel` whose shapes are the speaker's own. It holds their frames in `library`.

    Args:
        body: The upper body, which the HFCRBM and the taste controls move.
        whole_body: Whether the skeleton's other joints move too.
        frames, phrases: How many the library holds. `collect` sets these three.
        **architecture: The arguments of `PhraseArchitecture`.
    """

    keeps_hands_clear = True
    tuned: Tensor
    """Whether `chooser`, a copy of the network as it was trained, chooses the phrases."""

    def __init__(
        self,
        body: Body,
        whole_body: bool = True,
        frames: int = 0,
        phrases: int = 0,
        **architecture: Any,
    ) -> None:
        design = PhraseArchitecture(**architecture)
        super().__init__(body, **{f.name: getattr(design, f.name) for f in fields(Architecture)})
        self.architecture: PhraseArchitecture = design
        # The copy exists from the start, so that duels do not change which tensors a model has.
        self.chooser = copy.deepcopy(self.network).requires_grad_(False)
        self.register_buffer("tuned", torch.tensor(False))
        self._hold(Library(Channels(body, whole_body), frames, phrases), whole_body)

    def collect(self, takes: Sequence[Take], whole_body: bool = True) -> None:
        """Perform with the motion of `takes` from now on: all of it, or only the upper body's."""
        library = Library(Channels(self.body, whole_body))
        mended = [
            replace(take, motion=without_glitches(take.motion, self.body))
            for take in takes
            if len(take) >= SHORTEST_RUN
        ]
        library.fill(mended, self.architecture.mirror)
        self.tuned.fill_(False)
        self._hold(library.to(self.space.scale.device), whole_body)

    def prepare_tuning(self) -> None:
        """Go on choosing phrases as now, and adjust them as later tuning changes the proposal.

        If tuning changed the choices, each small step would be a leap to other gestures, and duels
        would be won by luck. Only the first call after training counts.
        """
        if not self.tuned:
            self.chooser.load_state_dict(self.network.state_dict())
            self.tuned.fill_(True)

    def start(self, rngs: Sequence[np.random.Generator]) -> "PhraseRollout":  # type: ignore[override]
        """Begin one performance from the idle pose for each of `rngs`."""
        if not len(self.library.frames):
            raise InputError("This model has no phrases to perform yet: train it first.")
        if self.weights.isnan().any():
            raise InputError("The weight of a phrase is not a number: set it to 0.")
        return PhraseRollout(self, rngs)

    @property
    def weights(self) -> Tensor:
        """How much each phrase is favoured."""
        return self.library.weights

    def catalogue(self) -> Catalogue:
        """What the phrases look like."""
        return self.library.catalogue()

    @cached_property
    def index(self) -> Index:
        """The library as the search reads it."""
        return Index(self.library)

    def _hold(self, library: Library, whole_body: bool) -> None:
        self.library = library
        sizes = {"frames": len(library.frames), "phrases": len(library.weights)}
        self.settings = {**asdict(self.architecture), "whole_body": whole_body, **sizes}
        self.__dict__.pop("index", None)

    def _load_from_state_dict(self, *arguments: Any, **keywords: Any) -> None:
        self.__dict__.pop("index", None)
        super()._load_from_state_dict(*arguments, **keywords)


class PhraseRollout:
    """A batch of a `PhraseModel`'s performances in progress."""

    def __init__(self, model: PhraseModel, rngs: Sequence[np.random.Generator]) -> None:
        self.model, library, rows = model, model.library, len(rngs)
        retiming = model.architecture.retiming
        costs = -library.weights.clamp(-MOST_WEIGHT, MOST_WEIGHT).cpu().numpy()
        # The searches draw at other times than the HFCRBM, so they need sources of their own.
        self.searches = [Search(model.index, costs, retiming, rng.spawn(1)[0]) for rng in rngs]
        self.playback = Playback(model.index, library.channels, rows)
        self.tuned = HFCRBMRollout(model, copy.deepcopy(rngs)) if model.tuned else None
        self.proposals = HFCRBMRollout(model, rngs, model.chooser if model.tuned else None)
        self.adjustment = Adjustment(rows, len(model.body.joints), model.space.resting)
        self.wrists = self._wrists(model.space.decode(model.space.resting)).expand(rows, 1, 2, 3)
        self.recent = Filter(torch.full((2, RECENT), 1 / RECENT), torch.zeros(rows, RECENT - 1, 2))

    def __call__(self, context: Tensor) -> WholeBody:
        """The next frames, for their `context` (rows, frames, WIDTH, FEATURES)."""
        channels, (proposal, heard) = self.model.library.channels, self.hear(context)
        paths = [search(row) for search, row in zip(self.searches, heard, strict=True)]
        frames = self.playback(paths)
        phrases = self.model.index.phrase[np.stack([path.places for path in paths]).astype(int)]
        rotvecs = channels.rotvecs(frames)[:, :, self.model.body.joints].to(proposal)
        upper = rotvecs + self.model.library.beats(context)
        if self.tuned:
            upper = upper + self.adjustment(upper, self.tuned(context), proposal.detach())
        else:  # nothing is added but the gradient
            upper = upper + (proposal - proposal.detach())
        return WholeBody(upper, channels.decode(frames.flatten(0, 1)), torch.from_numpy(phrases))

    def hear(self, context: Tensor) -> tuple[Tensor, list[Heard]]:
        """The HFCRBM's rotation vectors for the next frames, and what each row's search is told."""
        keys, proposal = self.model.index.keys, self.proposals(context)
        wrists = torch.cat([self.wrists, self._wrists(proposal)], 1)
        self.wrists, speeds = wrists[:, -1:], self.recent(wrists.diff(dim=1).norm(dim=-1))
        speech = context.detach().cpu()
        loudness = speech[..., LOUDNESS]
        urge = ((1 + speeds.mean(-1) / keys.usual_speed) / 2) ** URGE
        heard = (
            keys.of(speech, wrists[:, 1:], speeds),
            (self.model.library.response.effort(context.detach()).cpu() * urge).numpy(),
            (loudness.amax(-1) > SPEAKING).numpy(),
            (1 - loudness[..., REACH:].amax(-1) / SPEAKING).relu().numpy(),
        )
        return proposal, [Heard(*row) for row in zip(*heard, strict=True)]

    def _wrists(self, rotvecs: Tensor) -> Tensor:
        body = self.model.body
        return body.positions(body.from_rotvecs(rotvecs.detach().cpu()))[..., list(body.wrists), :]
