"""How fast do votes teach simulated tastes? Usage: scripts/tastes.py SPEECH MODEL... [options]

Each duel is one 5 s clip, a tenth of the answers are wrong, and every result is on the speech that
a study keeps for its blind test.
"""

import argparse
import copy
import random
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import product
from pathlib import Path

import pandas as pd
import torch
from held_out_tastes import HELD_OUT
from matplotlib.figure import Figure
from torch import Tensor
from torch.nn.functional import max_pool1d, normalize, pad

import kinesica
from kinesica.base.progress import track
from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.metrics.performance import Performance
from kinesica.gesture.metrics.statistics import rate, spread
from kinesica.gesture.tuning import judges
from kinesica.gesture.tuning.clips import Clips
from kinesica.gesture.tuning.gestures import gestures_of
from kinesica.gesture.tuning.rollouts import ClipRollouts, taste_of
from kinesica.preference.dbgd import DBGD
from kinesica.preference.duel import Answer, Duel, Mark, Tuner, opposite
from kinesica.preference.reward import RewardTuner
from kinesica.preference.simulate import verdict
from kinesica.rating.speech import SpeechClips

DEVELOPMENT = [
    *(judges.energetic, judges.smooth, judges.expansive, judges.right_handed, judges.composed),
    *(judges.still_in_pauses, judges.hands_at, judges.punctuated, judges.confiding),
]
WRONG, VOTES, SCORED = 0.1, 40, (10, 20, 40)
DBGD_STEPS = 2.0, 1.0  # to explore and to exploit: the best of six pairs on the development tastes
OTHER_TAKES = 4  # of each unheard clip, against which the tuned model's take is judged
# A rater notices a gesture that lasts some frames, and then mostly marks it, late by a log-normal
# time with a median of 0.45 s. A share of the duels also get a mark at random.
NOTICED, MARKED, REACTION, STRAY = 9, 0.7, (-0.8, 0.4), 0.1
LIKENESS = 0.8  # the correlation from which two paths of the wrists have the same shape
DISLIKES = [("name", "tie"), ("name", "taste"), ("name", "coin"), ("shape", "tie")]

Spot = Callable[[ClipRollouts, int, int, Tensor | None], Tensor]
"""Which frames show a disliked gesture, in a clip and a take under a candidate."""


class Bench:
    """One model and seed: the clips for votes, and its untuned takes of the unheard ones."""

    def __init__(self, model: str, speech: SpeechClips, seed: int) -> None:
        self.name, self.seed, self.generator = Path(model).name, seed, kinesica.load(model)
        self.voting = ClipRollouts(self.generator, speech.clips[: speech.voting], seed, kept=1024)
        unheard = speech.clips[speech.voting :]
        self.test = ClipRollouts(self.generator, unheard, seed + 100)
        repeated = Clips(unheard.prosody.repeat(OTHER_TAKES, 1, 1))
        self.others = ClipRollouts(self.generator, repeated, seed + 200)
        self.untuned, self.other_takes = self.test.perform(), self.others.perform()

    @cached_property
    def _reward(self) -> RewardTuner:
        taste, voting = taste_of(self.generator), self.voting
        clips = len(voting.clips)
        return RewardTuner(taste, voting.describe, clips, items=gestures_of(voting), seed=self.seed)

    def reward(self) -> Tuner:
        return copy.deepcopy(self._reward)

    def dbgd(self, steps: tuple[float, float]) -> Tuner:
        return DBGD(self.generator.controls, *steps, seed=self.seed)

    def duels(self, tuner: Tuner) -> Iterator[Duel]:
        """As in a study, every clip comes once before any comes again."""
        count = len(self.voting.clips)
        order = random.Random(self.seed).sample(range(count), count)
        return (tuner.ask(order[vote % count]) for vote in range(VOTES))

    def losses(self, judge: judges.Judge, duel: Duel) -> list[float]:
        sides = zip((duel.first, duel.second), duel.takes, strict=True)
        return [float(judge(self.voting.perform(s, duel.trial, take))) for s, take in sides]

    def taste(self, tuner: Tuner, judge: judges.Judge) -> Iterator[dict[str, float]]:
        """The share of unheard clips on which `judge` prefers the tuned model to another take."""
        rng = random.Random(f"{self.name} {self.seed} {judge.__name__}")
        rivals = judge(self.other_takes).view(OTHER_TAKES, -1)
        for votes, duel in enumerate(self.duels(tuner), start=1):
            tuner.tell(duel, verdict(*self.losses(judge, duel), WRONG, rng))
            if votes in SCORED:
                tuned = self.test.perform(tuner.best())
                won = float((judge(tuned) < rivals).float().mean())
                yield {"votes": votes, "won": won, "drift": self.drift(tuned)}

    def coin(self, run: int) -> dict[str, float]:
        """What coin flips change. In every other run there are stray marks too."""
        tuner, rng = self.reward(), random.Random(f"{self.name} {self.seed} {run}")
        for duel in self.duels(tuner):
            tuner.tell(duel, rng.choice(["first", "second"]), self.strays(rng) if run % 2 else [])
        best, controls = tuner.best(), len(self.generator.controls.values)
        avoided = (best[controls:] < -1).sum() / max(len(best) - controls, 1)
        return {"drift": self.drift(self.test.perform(best)), "avoided": float(avoided)}

    def dislike(self, run: int, known_by: str, marking: bool, otherwise: str) -> dict[str, float]:
        """The share of the time that goes to a disliked gesture, before and after the votes.

        A side that shows it loses. Where neither or both do, the answer is a tie, a coin flip or
        follows a taste, as `otherwise` says.
        """
        rng, tuner = random.Random(f"{self.name} {self.seed} {run}"), self.reward()
        spot = self.by_name(rng) if known_by == "name" else self.by_shape(rng)
        for duel in self.duels(tuner):
            sides = zip((duel.first, duel.second), duel.takes, strict=True)
            shown = (spot(self.voting, duel.trial, take, side) for side, take in sides)
            frames = [x.nonzero()[:, 0].tolist() if x.sum() >= NOTICED else [] for x in shown]
            losses = [float(bool(each)) for each in frames]
            if losses[0] == losses[1] and otherwise != "tie":
                is_coin = otherwise == "coin"
                losses = [rng.random(), 0.5] if is_coin else self.losses(judges.energetic, duel)
            marks = self.marks(frames, rng) + self.strays(rng) if marking else []
            tuner.tell(duel, mistaken(verdict(*losses, 0, rng), rng), marks)
        before = [spot(self.others, clip, 0, None) for clip in range(len(self.others.clips))]
        unheard = product(range(len(self.test.clips)), (1, 2))
        after = [spot(self.test, clip, take, tuner.best()) for clip, take in unheard]
        shares = (float(torch.cat(frames).float().mean()) for frames in (before, after))
        return dict(zip(("before", "after"), shares, strict=True))

    def by_name(self, rng: random.Random) -> Spot:
        """One of the model's gestures in all its variants, drawn by its time on screen."""
        usual = torch.cat([self.others.gestures(clip) for clip in range(len(self.others.clips))])
        families = self.generator.model.catalogue().families
        disliked = (families == families[rng.choice(usual[usual >= 0])]).nonzero()
        return lambda rollouts, *which: torch.isin(rollouts.gestures(*which), disliked)

    def by_shape(self, rng: random.Random) -> Spot:
        """A second of the wrists' path, of any size: of 20 brisk ones, the one that recurs most."""
        usual = shapes(self.other_takes.wrists).flatten(0, 1)
        brisk = usual[usual.norm(dim=1) > usual.norm(dim=1).median()]
        drawn = normalize(brisk[rng.sample(range(len(brisk)), 20)])
        disliked = drawn[(normalize(usual) @ drawn.T > LIKENESS).sum(0).argmax()]

        def spot(rollouts: ClipRollouts, clip: int, take: int, candidate: Tensor | None) -> Tensor:
            wrists = rollouts.perform(candidate, clip, take).wrists
            starts = (normalize(shapes(wrists)[0]) @ disliked > LIKENESS).float()
            return max_pool1d(pad(starts, (FPS - 1, FPS - 1))[None], FPS, 1)[0] > 0

        return spot

    def marks(self, frames: list[list[int]], rng: random.Random) -> list[Mark]:
        return [
            (side, min(rng.choice(each) / FPS + rng.lognormvariate(*REACTION), self._seconds))
            for side, each in enumerate(frames)
            if each and rng.random() < MARKED
        ]

    def strays(self, rng: random.Random) -> list[Mark]:
        return [(rng.randrange(2), rng.uniform(0, self._seconds))] * (rng.random() < STRAY)

    def drift(self, tuned: Performance) -> float:
        """The largest relative change in the hands' speed, jerk or spread."""
        return float((amounts(tuned.wrists) / amounts(self.untuned.wrists) - 1).abs().max())

    @property
    def _seconds(self) -> float:
        return self.untuned.wrists.shape[1] / FPS


def shapes(wrists: Tensor) -> Tensor:
    """Every second (clips, seconds, coordinates) of the path of `wrists`, about its mean."""
    seconds = wrists.flatten(2).unfold(1, FPS, 1)
    return (seconds - seconds.mean(-1, keepdim=True)).flatten(2)


def amounts(wrists: Tensor) -> Tensor:
    return torch.stack([rate(wrists).mean(), rate(wrists, 3).mean(), spread(wrists).mean()])


def mistaken(answer: Answer, rng: random.Random) -> Answer:
    """`answer`, or sometimes a wrong one."""
    if rng.random() >= WRONG:
        return answer
    return rng.choice(["first", "second"]) if answer == "tie" else opposite(answer)


def measure(bench: Bench, options: argparse.Namespace) -> Iterator[dict]:
    """The rows of results for the parts that were asked for."""
    tastes = {"development": DEVELOPMENT, "held out": HELD_OUT}
    tuners = {"reward": bench.reward, "dbgd": lambda: bench.dbgd(options.steps)}
    for part in options.parts:
        for group, judge in ((g, j) for g in tastes for j in tastes[g] if part in tuners):
            if group == "development" or not options.develop:
                rows = bench.taste(tuners[part](), judge)
                yield from (
                    {"part": part, "tastes": group, "taste": judge.__name__} | r for r in rows
                )
        if part == "coins":
            yield from ({"part": part} | bench.coin(run) for run in range(4))
        if part == "dislikes":
            for (known_by, otherwise), marking in product(DISLIKES, (True, False)):
                case = {"known_by": known_by, "otherwise": otherwise, "marking": marking}
                yield from ({"part": part} | case | bench.dislike(run, **case) for run in range(2))


def report(results: pd.DataFrame) -> None:
    for part, rows in results.groupby("part", sort=False):
        if part == "coins":
            tables = [rows[["drift", "avoided"]].describe(percentiles=[0.5, 0.9])]
        elif part == "dislikes":
            cases = rows.assign(rarer=4 * rows.after <= rows.before).groupby(
                ["known_by", "otherwise", "marking"]
            )
            tables = [cases[["before", "after", "rarer"]].mean()]
        else:
            tables = [
                rows.pivot_table("won", index, "votes", sort=False)
                for index in ("tastes", ["tastes", "taste"], ["tastes", "model"])
            ]
            tables.append(rows.pivot_table("drift", "tastes", "votes", "median"))
        print(f"\n{part}", *(table.round(3).to_string() for table in tables), sep="\n\n")


def plot(results: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    groups = results.groupby("tastes")
    panels = figure.subplots(1, len(groups), sharey=True, squeeze=False)[0]
    for axes, (tastes, rows) in zip(panels, groups, strict=True):
        for part, own in rows.groupby("part", sort=False):
            won = 100 * own.pivot_table("won", "votes", "model")
            label = {"reward": "Reward tuner", "dbgd": "DBGD on the controls"}[part]
            axes.plot(won.mean(axis=1), "o-", label=label, markersize=4)
            axes.fill_between(won.index, won.min(axis=1), won.max(axis=1), alpha=0.15)
        axes.axhline(50, color="grey", linestyle=":")
        axes.set(xlabel="Votes", xticks=SCORED, title=f"{tastes.capitalize()} tastes")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set(ylabel="Won against another take (%)", ylim=(45, 100))
    panels[0].legend(frameon=False, loc=(0.45, 0.12))
    return figure


def main() -> None:
    parts = ["reward", "dbgd", "dislikes", "coins"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", help="a folder of speech that no model was trained on")
    parser.add_argument("models", nargs="+", help='runs\' folders, or "speaker"')
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--steps", type=float, nargs=2, default=DBGD_STEPS, help="DBGD's")
    parser.add_argument("--develop", action="store_true", help="leave out the held-out tastes")
    parser.add_argument("--table", metavar="CSV", help="for every result")
    parser.add_argument("--plot", metavar="PNG")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    speech, rows = SpeechClips(options.speech, 5.0), []
    for seed, model in track(list(product(options.seeds, options.models)), "Models and seeds"):
        bench = Bench(model, speech, seed)
        rows += [{"model": bench.name, "seed": seed} | row for row in measure(bench, options)]
        if options.table:
            pd.DataFrame(rows).to_csv(options.table, index=False)
    report(pd.DataFrame(rows))
    if options.plot:
        plot(pd.DataFrame(rows)).savefig(options.plot, dpi=110)


if __name__ == "__main__":
    main()
