"""The rules that time the repertoire to a voice.

A gesture has the phases that Kendon describes: a preparation, a hold until a stressed syllable, the
stroke on it, smaller beats on the next ones, a hold, and then the next gesture or a retraction.
Times are in frames. Like the repertoire's, the numbers only have to look like a speaker.
"""

from collections import deque
from typing import Any

import numpy as np

from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.model.easing import fade
from kinesica.gesture.model.speaker.listening import NOTICE, Voice
from kinesica.gesture.model.speaker.posture import ANGLES, ARM, posture
from kinesica.gesture.model.speaker.repertoire import Repertoire
from kinesica.gesture.model.speaker.skeleton import SIDES
from kinesica.gesture.model.speaker.timeline import Timeline

PAUSE, SILENCE = 18, 45  # frames without a voice until the hands sink to the waist, and drop
# A syllable is stressed if its prominence exceeds that of the last few by STRESSED. For a hand that
# is ready, this margin falls to nothing over PATIENCE frames.
STRESSED, PATIENCE = 0.07, 10
ADAPTATION = 0.3  # the share that each syllable has in "the last few"
LONGEST_HOLD = 28  # after a stroke, in which a gesture waits for its next beat
SHORTEST_BEAT = 12  # from one stroke to the next
BREATH = 4 * FPS
RIGHT_HANDED = 0.65  # the share of gestures that the right hand leads
SAME_HAND = 0.55  # the chance that the hand which led the last gesture leads on
# The chance that a hand waits at the waist while the other gestures, by where it was.
AT_HAND = {"gesture": 0.8, "waist": 0.6, "side": 0.3}
UNDER_WAY = 0.9  # the chance that a hand is already at the waist, if the voice starts at once
ONE_HANDED = 1.5  # the log odds that two-handed gestures lose when the hands come from a rest
BREATHER = 0.1  # the chance that the hands take a short rest after a gesture
STALENESS = 4  # the log odds that a gesture loses while it is one of the last few
RIPPLE = 0.25  # the share of a beat that an unstressed syllable gets
DRAG = 1.6  # frames by which a hand trails the elbow's bending

_LEADS = {"Left": 1 - RIGHT_HANDED, "Right": RIGHT_HANDED}
_ARMS = {side: posture(dict.fromkeys(ARM, 1), side) for side in SIDES}
_HEAD = posture({"nod": 1, "look": 1, "tilt": 1})
_CHEST = posture({"lean": 1, "side": 1, "twist": 1})
# Standard deviations: from one gesture to the next, and of the drift that keeps a hold alive.
_VARIETY = {"lift": 4, "out": 2.5, "turn": 5, "bend": 4, "supinate": 8, "flex": 4, "deviate": 2}
_TURN = list(_VARIETY).index("turn")
_ARM_DRIFT = {"lift": 0.7, "turn": 1.3, "bend": 1.2, "supinate": 2.5, "flex": 1.5, "index": 1.5}
_TRUNK_DRIFT = {"weight": 0.06, "sway": 0.35, "twist": 0.6, "nod": 0.6, "look": 0.9, "tilt": 0.5}
_DRIFT = posture(_TRUNK_DRIFT) + sum(posture(_ARM_DRIFT, side) for side in SIDES)
_BREATH = posture({"breath": 1}) + sum(posture({"shrug": 1.1}, side) for side in SIDES)
_PITCH = posture({"nod": -9})  # the chin rises with the voice, for each octave


class Performer:
    """One performance of `repertoire`, which starts at rest.

    Args:
        repertoire: The gestures to choose from.
        weights: Added to the log odds of each, as (gestures, the hand that leads, one or both).
        rng: Makes all the choices.
    """

    def __init__(
        self, repertoire: Repertoire, weights: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.repertoire, self.rng = repertoire, rng
        shares = [g["share"] * np.array([[1 - g["both"], g["both"]]]) for g in repertoire.gestures]
        self.odds = np.log(np.clip(shares, 1e-9, None)) + weights
        self.chosen = -1  # the flat index, in `odds`, of the last gesture
        self.shown: list[int] = []  # that index for each frame of the last call, or -1 at rest
        self.timeline = Timeline(repertoire.both_arms(repertoire.rests["side"]))
        self.hands = dict.fromkeys(SIDES, "side")  # each is at a rest, or in a "gesture"
        self.lead = "Right" if rng.random() < RIGHT_HANDED else "Left"
        self.recent: deque[int] = deque(maxlen=4)  # gestures
        self.stroke: np.ndarray | None = None  # the change that a prepared gesture will make
        self.beats = 0  # that the gesture has left
        self.silent, self.usual = SILENCE, 0.9  # frames without a voice, and the usual prominence
        # The frames of the last stroke and nod, and those before which nothing else may begin.
        self.struck = self.nodded = -LONGEST_HOLD
        self.ready = self.held = 0
        self.shifted = -int(rng.integers(FPS, 5 * FPS))
        self.drift_rates = 2 * np.pi / FPS * rng.uniform(0.07, 0.4, (3, 1, len(ANGLES)))
        self.drift_phases = rng.uniform(0, 2 * np.pi, self.drift_rates.shape)

    def __call__(self, voice: Voice) -> np.ndarray:
        """The postures (frames, angles) for the next frames of `voice`."""
        times = self.timeline.now + np.arange(len(voice.syllable))[:, None]
        self.shown = []
        if not self.timeline.now and voice.coming[:1].any():
            self._join_in()
        for syllable, coming in zip(voice.syllable.tolist(), voice.coming.tolist(), strict=True):
            self._decide(syllable, coming)
            self.shown.append(self.chosen if "gesture" in self.hands.values() else -1)
            self.timeline.now += 1
        postures, steps = self.timeline.take()
        drift = np.sin(self.drift_rates * times + self.drift_phases).sum(0) * _DRIFT
        postures += (1 - fade(times / FPS)) * (drift + voice.pitch[:, None] * _PITCH)
        postures += np.sin(np.pi * times / BREATH) ** 2 * _BREATH
        for side in SIDES:
            bend, supinate, flex, deviate = (
                ANGLES.index(f"{side}.{name}") for name in ("bend", "supinate", "flex", "deviate")
            )
            drag, palm = DRAG * steps[:, bend], np.radians(postures[:, supinate])
            postures[:, flex] -= drag * np.sin(palm)
            postures[:, deviate] -= drag * np.cos(palm) / 2
        return postures

    def _join_in(self) -> None:
        """Start as in mid-conversation, or every line would open by heaving the arms up."""
        for side in SIDES:
            if self.rng.random() < UNDER_WAY:
                self._rest(side, "waist")
        self.timeline = Timeline(self.timeline.goal)

    def _decide(self, syllable: float, coming: bool) -> None:
        now, opens = self.timeline.now, coming and self.silent > 0
        self.silent = 0 if coming else self.silent + 1
        if now - self.shifted > (4 if opens else 8) * FPS:
            self._shift_weight()
        if syllable:
            self._mark(syllable)
        spent = self.stroke is None and (not self.beats or now - self.struck > LONGEST_HOLD)
        if self.silent == PAUSE:
            self._pause()
        elif self.silent == SILENCE:
            self._come_to_rest()
        elif coming and spent and now >= self.held:
            self._go_on()

    def _mark(self, prominence: float) -> None:
        """Answer a stressed syllable with a stroke and a nod, and any other with a slight beat."""
        now, stress = self.timeline.now, prominence - self.usual
        self.usual += ADAPTATION * stress
        force = np.clip(prominence + stress - 0.2, 0.55, 1.25) * self.rng.uniform(0.85, 1.15)
        wanted = STRESSED * (1 - (now - self.ready) / PATIENCE)
        strikes = now >= self.ready and stress > wanted and (self.stroke is not None or self.beats)
        if strikes:
            self._strike(force)
        elif now - self.struck >= NOTICE:
            self.timeline.pulse(RIPPLE * self._beat(force), NOTICE, 11, 1)
        if now - self.nodded >= SHORTEST_BEAT and (strikes or stress > STRESSED):
            turn, tilt = self.rng.normal(0, (1.6, 1))
            nod = {"nod": self.rng.uniform(2.5, 7), "look": turn, "tilt": tilt, "lean": 1}
            self.timeline.pulse(force * posture(nod), NOTICE, 12, 1)
            self.nodded = now

    def _go_on(self) -> None:
        """Prepare the next gesture, or now and then let the hands rest while the voice goes on."""
        if "gesture" in self.hands.values() and self.rng.random() < BREATHER:
            self._lower_hands()
            self.beats, self.held = 0, self.timeline.now + int(self.rng.integers(30, 55))
            return
        leads = [SAME_HAND * (side == self.lead) + (1 - SAME_HAND) * _LEADS[side] for side in SIDES]
        odds = self.odds + np.log(leads)[:, None] + self.rng.gumbel(size=self.odds.shape)
        odds[list(self.recent)] -= STALENESS
        odds[..., 1] -= ONE_HANDED * ("gesture" not in self.hands.values())
        self.chosen = int(odds.argmax())
        gesture, lead, both = map(int, np.unravel_index(self.chosen, odds.shape))
        self.recent.append(gesture)
        self.lead = list(SIDES)[lead]
        self._prepare(self.repertoire.gestures[gesture], bool(both))

    def _prepare(self, gesture: dict[str, Any], both: bool) -> None:
        rng, timeline = self.rng, self.timeline
        variety, size = rng.normal(0, list(_VARIETY.values())).clip(-9, 9), rng.uniform(0.8, 1.1)
        if both:  # the hands must not meet
            variety[_TURN] = max(variety[_TURN], -1)
        self.stroke, longest = np.zeros(len(ANGLES)), 0.0
        for side in SIDES:
            leads = side == self.lead
            if not (leads or both):
                stays_up = rng.random() < AT_HAND[self.hands[side]]
                self._rest(side, "waist" if stays_up else "side")
                continue
            # The other hand follows a little later and lower: no two arms are twins.
            own = variety + (not leads) * rng.normal([-3, 0, 0, -4, -4, 0, 0], 2)
            start, end = (self.repertoire.arm(gesture[key], side) for key in ("start", "end"))
            varied = posture(dict(zip(_VARIETY, own, strict=True)), side)
            shaping = _ARMS[side] - posture(dict.fromkeys(_VARIETY, 1), side)
            # The hand takes most of its shape on the way, and the stroke sharpens it.
            prepared = end + (start - end) * (size - shaping * (size - 0.35)) + varied
            change = (prepared - timeline.goal) * _ARMS[side]
            frames = _duration(change)
            wait = 0 if leads else rng.uniform(1, 3)
            timeline.reach(change, frames, wait)
            bow = {
                "turn": rng.uniform(-1, 8),
                "bend": rng.uniform(0, 7),
                "supinate": rng.normal(0, 8),
            }
            timeline.pulse(posture(bow, side), 0.7 * frames, frames, wait)
            self.stroke += end + varied - prepared
            self.hands[side], longest = "gesture", max(longest, frames)
        toward = 0 if both else SIDES[self.lead]
        lean, side_bend, twist, nod, look, tilt = rng.normal(0, (1.8, 1.4, 3.2, 2, 4.5, 3.4))
        chest = {"lean": 1 + lean, "side": side_bend, "twist": twist - 4.5 * toward}
        self._ease(_CHEST, chest, rng.uniform(24, 36))
        self._ease(_HEAD, {"nod": nod, "look": look, "tilt": tilt}, rng.uniform(14, 22))
        self.beats = int(rng.integers(gesture["beats"] + 1))
        self.ready = timeline.now + round(0.6 * longest)

    def _beat(self, force: float) -> np.ndarray:
        """The change at the bottom of a beat. A resting arm only stirs with it."""
        angles = {"bend": -13, "lift": 1.5, "shrug": -0.8, "spread": 1.5, "index": -2}
        angles |= {"turn": self.rng.normal(2, 4), "supinate": self.rng.normal(3, 5)}
        shares = {side: 1 if side == self.lead else 0.8 for side in SIDES}
        shares |= {side: 0.15 for side, place in self.hands.items() if place != "gesture"}
        return force * np.sum([shares[side] * posture(angles, side) for side in SIDES], axis=0)

    def _strike(self, force: float) -> None:
        """A wind-up, a fall that is fastest at the syllable's peak, and a rebound."""
        timeline, rng, beat = self.timeline, self.rng, self._beat(force)
        if self.stroke is None:
            self.beats -= 1
            timeline.pulse(-0.55 * beat, 5.5, 6)
            timeline.move(beat, 7.5, NOTICE - 4.5)
            timeline.reach(-0.9 * beat, 13, NOTICE + 1.5)
        else:
            timeline.pulse(-0.5 * beat, 5, 7)
            timeline.reach(self.stroke, 11, NOTICE - 6.5)
            timeline.pulse(0.5 * beat, 9, 16, NOTICE - 5)
        self.stroke, self.struck = None, timeline.now
        self.ready = timeline.now + SHORTEST_BEAT
        self.held = timeline.now + NOTICE + int(rng.integers(5, 16))

    def _pause(self) -> None:
        """Let the hands sink, and look away for a moment, as people do who think what to say."""
        self._lower_hands()
        self.stroke, self.beats, self.held = None, 0, self.timeline.now + 6
        if self.rng.random() < 0.4:
            away = {"look": self.rng.choice([-8, 8]), "nod": self.rng.uniform(-2, 5)}
            self.timeline.pulse(posture(away), 16, 22)

    def _come_to_rest(self) -> None:
        for side in SIDES:
            self._rest(side, "side")
        self._ease(_CHEST + _HEAD, {}, 40)
        self.held = self.timeline.now + 6

    def _lower_hands(self) -> None:
        for side in SIDES:
            if self.hands[side] == "gesture":
                self._rest(side, "waist")

    def _rest(self, side: str, rest: str) -> None:
        if self.hands[side] == rest:
            return
        goal = self.repertoire.arm(self.repertoire.rests[rest], side)
        if rest == "waist":
            goal += posture({"bend": self.rng.uniform(-8, 6), "lift": self.rng.normal(0, 2)}, side)
        change = (goal - self.timeline.goal) * _ARMS[side]
        self.timeline.reach(change, 1.3 * _duration(change), self.rng.uniform(0, 4))
        self.hands[side] = rest

    def _shift_weight(self) -> None:
        bearing = posture({"weight": 1})
        other_leg = -np.sign(self.timeline.goal @ bearing) or self.rng.choice([-1, 1])
        weight = other_leg * self.rng.uniform(0.55, 1)
        self._ease(bearing, {"weight": weight}, self.rng.uniform(40, 60))
        self.shifted = self.timeline.now + int(self.rng.integers(-FPS, FPS))

    def _ease(self, part: np.ndarray, angles: dict[str, float], frames: float) -> None:
        self.timeline.move((posture(angles) - self.timeline.goal) * part, frames)


def _duration(change: np.ndarray) -> float:
    """Frames for an arm's movement. Long ones are faster, and take only a little longer."""
    reaching = change[: 2 * len(ARM)].reshape(2, -1)[:, :4]
    return 8 + 1.25 * float(np.linalg.norm(reaching)) ** 0.5
