"""Choosing which of the speaker's frames to play, and how fast, as the speech comes in."""

from typing import NamedTuple

import numpy as np

from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.model.phrases.idle import IDLE_FRAMES
from kinesica.gesture.model.phrases.index import MARGIN, SHORTEST_RUN, Index
from kinesica.gesture.model.phrases.memory import Memory

HOP = 4  # frames from one decision to the next
SILENCE = 2 * FPS  # frames without a voice in the context, after which the body comes to rest
LOOK_AHEAD = FPS  # frames of a candidate whose wear counts against it

# What each of these costs, in the units of a squared distance between keys.
CUT, CUT_STROKE, CUT_PAUSE = 1.4, 0.2, 0.5  # any join, and its extra in a stroke and in a pause
MIRRORED = 1.0  # a mirror image, since no speaker's two sides move quite alike
WEAR = 1.5  # a frame that was just played. This fades over the length of the library
BARRED = 100.0  # a frame that must be avoided for as long as any other is left
ECHO = 40.0  # moving the arms exactly as they moved earlier

CHANCE = 0.3  # the scale of each phrase's luck, a random amount that is taken off its cost
OPENING = 4  # the factor on luck after a rest, without which every line would open alike
RECENT = 32 * FPS  # frames for which what was played is barred
BARRED_SHARE = 0.4  # the most that this may be, as a share of the library's length
TRIES = 8  # jumps that are checked for echoes at one decision
NEIGHBOURS = 12  # frames either side of a checked jump, which would echo as it does

# Calm phrases are the easiest to reach, and a performance of them alone is tame. So the search
# tracks how far the hands' speed has fallen behind the effort, and favours vigour to make it up.
ARREARS = 4 * FPS  # frames over which that debt is averaged
REPAYMENT = 8.0  # how strongly it favours vigour
EVENNESS = 0.5  # the share of a lasting rise or fall in the effort that is not owed
EAGERNESS = 3.0  # how strongly a stroke is favoured while the effort is above its recent mean

LEAST_EFFORT = 0.1  # so that the ratio of two efforts is finite
# Hurrying shows more than lingering, so the slowest pace is the fastest to the power of -SLOW. In
# a pause, which holds the pose, the power is -(SLOW + HOLD). A sharp stroke is slowed less, since
# in slow motion it would lose its snap.
SLOW, HOLD = 2, 5
AGILITY = 0.3  # the share of the way to the wanted pace that is gone in a frame


class Heard(NamedTuple):
    """What the search is told about each of the next frames."""

    keys: np.ndarray  # of the speech and the proposal
    effort: np.ndarray  # how fast they call for the hands to be; 1 is usual
    voiced: np.ndarray  # whether the context holds any voice
    paused: np.ndarray  # from 0 to 1: how quiet the frames just ahead are


class Path(NamedTuple):
    """The place in the library and the pace of each of some frames, and the joins among them."""

    places: np.ndarray
    paces: np.ndarray
    joins: list[tuple[int, float]]  # the frame, and the place that it would have had


class Search:
    """One performance's way through a library: motion matching, with a decision every `HOP` frames.

    Playing on is free. A join pays for the gap between the two poses, and must make up for it with
    a better fit to the speech and the proposal, or with fresher motion.

    Args:
        index: The library.
        costs: What each of its phrases costs to play.
        retiming: How much faster than recorded a phrase may be played, as a share.
        rng: Gives each phrase its luck, so that seeds differ.
    """

    def __init__(
        self, index: Index, costs: np.ndarray, retiming: float, rng: np.random.Generator
    ) -> None:
        self.index, self.rng, self.fastest = index, rng, 1 + retiming
        self.costs, self.phrases = costs[index.coming].mean(0), len(costs)
        self.costs[index.recorded :] += MIRRORED
        self.place, self.pace = float(index.idle + IDLE_FRAMES - 1), 1.0
        self.time, self.run, self.memory = 0, 0, Memory(index)
        self.silent, self.owed = SILENCE, 0.0
        self.mean_effort = index.keys.spoken_effort
        self.played = np.full(index.idle, -np.inf, np.float32)  # when what follows each was played
        self._draw_luck()

    def __call__(self, heard: Heard) -> Path:
        """The path through the next frames."""
        path = Path(np.empty(len(heard.keys)), np.empty(len(heard.keys)), [])
        cues = zip(heard.effort.tolist(), heard.voiced.tolist(), heard.paused.tolist(), strict=True)
        for frame, (effort, voiced, paused) in enumerate(cues):
            rested, self.silent = self.silent >= SILENCE, 0 if voiced else self.silent + 1
            self._advance(effort, paused)
            resting = self.silent >= SILENCE
            keys = heard.keys[frame]
            goal = self._rest() if resting else self._gesture(keys, effort, paused, rested)
            if goal is not None:
                if resting or self.time > 1:  # speech from the start finds the body in a gesture
                    path.joins.append((frame, self.place))
                self.memory.join(goal)
                self.place, self.run = float(goal), 0
                self._draw_luck()
            self.memory.add(self.place)
            path.places[frame], path.paces[frame] = self.place, self.pace
        return path

    @property
    def _idling(self) -> bool:
        return self.place >= self.index.idle

    def _advance(self, effort: float, paused: float) -> None:
        """Go on by a frame, as much faster as this speech calls for than the recorded one did."""
        index, here = self.index, round(self.place)
        self.time, self.run = self.time + 1, self.run + 1
        if self._idling:
            self.place = index.idle + (self.place + 1 - index.idle) % IDLE_FRAMES
            return
        wanted = max(effort, LEAST_EFFORT) / max(index.keys.effort.item(here), LEAST_EFFORT)
        slack = (SLOW + HOLD * paused) / max(index.keys.snap.item(here), 1)
        wanted = min(max(wanted, self.fastest**-slack), self.fastest)
        self.pace += AGILITY * ((1 if self.silent > SILENCE else wanted) - self.pace)
        self.place += self.pace
        if not self.silent:
            self.mean_effort += (effort - self.mean_effort) / ARREARS
            due = effort - EVENNESS * (self.mean_effort - 1)
            self.owed += (due - self.memory.speed / index.keys.usual_speed - self.owed) / ARREARS
        if self.run % HOP == 1:
            self.played[max(here - LOOK_AHEAD, 0) : here] = self.time

    def _gesture(self, keys: np.ndarray, effort: float, paused: float, rested: bool) -> int | None:
        """The frame to jump to while there is speech, or None to play on. A rest always ends."""
        index, here = self.index, self.index.nearest(self.place)
        forced = rested or index.remaining.item(here) <= MARGIN
        if not forced and (self.run < SHORTEST_RUN or self.run % HOP):
            return None
        ages = self.time - self.played
        barred = ages < min(RECENT, BARRED_SHARE * index.idle)
        fits = index.distances(here, keys, rested) + self.costs + self._wear(ages)
        fits -= REPAYMENT * self.owed * index.keys.vigour
        fits -= EAGERNESS * (effort - self.mean_effort) * index.keys.stroke
        fits[barred] += BARRED
        costs = fits - self.luck * (OPENING if rested else 1)
        costs[index.dead_ends] = np.inf
        if not rested:
            costs[max(here - LOOK_AHEAD, 0) : here + LOOK_AHEAD] += BARRED  # or it would stutter
        if forced:
            return self._cheapest(costs, np.inf)
        cut = CUT + CUT_STROKE * index.keys.speed[here] + CUT_PAUSE * paused
        return self._cheapest(costs, fits[here] + ECHO * self.memory.echo(self.pace) - cut)

    def _cheapest(self, costs: np.ndarray, limit: float) -> int | None:
        """The frame for which `costs` plus the echo is least, unless that is over `limit`.

        Echoes are slow to work out, so the frames are tried from the cheapest on.
        """
        best = None
        for _ in range(TRIES):
            frame = int(costs.argmin())
            if costs[frame] >= limit:
                break
            if (cost := costs[frame] + ECHO * self.memory.echo(self.pace, frame)) < limit:
                best, limit = frame, cost
            costs[max(frame - NEIGHBOURS, 0) : frame + NEIGHBOURS] = np.inf
        return best

    def _rest(self) -> int | None:
        """The frame to jump to in a long silence, if any: a rest of the speaker's, or the idle."""
        index, here = self.index, self.index.nearest(self.place)
        if not len(index.rests):
            return None if self._idling else index.idle
        if index.at_ease[here] and not self._idling:
            return None
        gaps = np.square(index.keys.join[index.rests] - index.keys.join[here]).sum(1)
        costs = gaps + (self.costs + self._wear(self.time - self.played) - self.luck)[index.rests]
        return int(index.rests[costs.argmin()])

    def _wear(self, ages: np.ndarray) -> np.ndarray:
        return np.maximum(WEAR - WEAR / self.index.idle * ages, 0)

    def _draw_luck(self) -> None:
        """Give each phrase its luck until the next join. Fresh luck would always find a jump."""
        self.luck = CHANCE * self.rng.gumbel(size=self.phrases).astype(np.float32)[self.index.ahead]
