"""How fast do tuners learn simulated tastes? Usage: scripts/tastes.py MODEL SPEECH [--plot PNG]

Each duel is one 5 s clip, a tenth of the answers are flipped, and every result is on the speech
that a study keeps for its blind test. DBGD gets the best of several step sizes.
"""

import argparse
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pandas as pd
import torch
from matplotlib.figure import Figure
from torch import Tensor, nn

import kinesica
from kinesica.base.progress import track
from kinesica.gesture.metrics.performance import Performance
from kinesica.gesture.metrics.statistics import rate, spread
from kinesica.gesture.model.context import windows
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.model.kinds import row_rngs
from kinesica.gesture.model.phrases.model import PhraseModel
from kinesica.gesture.tuning import judges
from kinesica.gesture.tuning.clips import Clips
from kinesica.gesture.tuning.objectives import WeightObjective
from kinesica.gesture.tuning.rollouts import ClipRollouts
from kinesica.preference.dbgd import DBGD
from kinesica.preference.duel import Tuner
from kinesica.preference.reward import RewardTuner
from kinesica.preference.simulate import verdict
from kinesica.rating.speech import SpeechClips

TASTES = [
    *(judges.energetic, judges.smooth, judges.expansive, judges.right_handed, judges.composed),
    *(judges.still_in_pauses, judges.hands_at, judges.punctuated, judges.confiding),
]
FLIP = 0.1
FEW, MANY = (5, 10, 20, 25, 40, 50), (5, 10, 20, 40, 100, 200, 500, 1000)
DEGREES = ((2, 0.5), (2, 2), (6, 1.5))  # DBGD's steps in the weights, to explore and to exploit
STEPS = ((0.3, 0.03), (0.3, 0.1), (1.0, 0.03), (1.0, 0.25))  # and in the controls


@dataclass
class Method:
    """A way of tuning: its tuners, and how its candidates (rows, parameters) perform a clip."""

    tuner: Callable[[], Tuner]
    perform: Callable[[Tensor, int], Performance]
    held_out: Callable[[Tensor], Performance]


class Bench:
    """One seed's speech, and the untuned model's performances of its held-out part."""

    def __init__(self, generator: Generator, speech: SpeechClips, seed: int) -> None:
        self.generator, self.seed = generator, seed
        self.voting = ClipRollouts(generator, speech.clips[: speech.voting], seed)
        # Two takes of each clip.
        self.unheard = Clips(speech.clips[speech.voting :].prosody.repeat(2, 1, 1))
        self.test = ClipRollouts(generator, self.unheard, seed + 100)
        self.untuned = self.test.perform()
        self.other_take = ClipRollouts(generator, self.unheard, seed + 200).perform()

    def reward(self) -> Method:
        clips = len(self.voting.clips)
        return self._controls(RewardTuner, self.voting.describe, clips)

    def dbgd_on_controls(self, explore: float, exploit: float) -> Method:
        return self._controls(DBGD, explore, exploit)

    def dbgd_on_weights(self, explore: float, exploit: float) -> Method:
        top, clips = self.generator.model.network.top, self.voting.clips
        step = WeightObjective(self.generator, TASTES[0], clips[:8], self.seed).step_for(explore)
        tuner = partial(DBGD, top, step, step * exploit / explore, seed=self.seed)
        held_out = WeightObjective(self.generator, TASTES[0], self.unheard, self.seed + 100)
        return Method(tuner, self._perform_with_weights, held_out.perform)

    def _controls(self, kind: type, *settings: object) -> Method:
        tuner = partial(kind, self.generator.controls, *settings, seed=self.seed)
        return Method(tuner, self.voting.perform, lambda values: self.test.perform(values[None]))

    def _perform_with_weights(self, candidates: Tensor, clip: int) -> Performance:
        """All candidates' rollouts as one batch, which is ten times quicker than one by one."""
        shapes = {name: p.shape for name, p in self.generator.model.network.top.named_parameters()}
        pieces = candidates.split([shape.numel() for shape in shapes.values()], 1)
        weights = {
            f"model.network.top.{name}": piece.unflatten(1, shape).contiguous()
            for (name, shape), piece in zip(shapes.items(), pieces, strict=True)
        }
        clips = self.voting.clips[clip : clip + 1]
        run = partial(torch.func.functional_call, Performer(self.generator.model))
        rotvecs = torch.vmap(run, in_dims=(0, None))(weights, (clips.prosody, self.seed + clip))
        rotations = self.generator.body.from_rotvecs(rotvecs[:, 0, clips.lead_in :])
        return Performance(self.generator.body, rotations, clips.prosody[:, clips.lead_in :])

    def run(self, method: Method, marks: tuple[int, ...], flip: float = FLIP) -> pd.DataFrame:
        """Tune for every taste side by side, and score each at the `marks`."""
        rng = random.Random(self.seed)
        tuners = [method.tuner() for _ in TASTES]
        rows = []
        for done in track(range(1, marks[-1] + 1), f"Seed {self.seed}"):
            clip = rng.randrange(len(self.voting.clips))
            duels = [tuner.ask(clip) for tuner in tuners]
            sides = torch.stack([side for duel in duels for side in (duel.first, duel.second)])
            shown = method.perform(sides, clip)
            for index, (judge, tuner, duel) in enumerate(zip(TASTES, tuners, duels, strict=True)):
                losses = judge(shown).view(-1, 2)[index].tolist()
                tuner.tell(duel, verdict(*losses, flip, rng))
                if done in marks:
                    scores = self.score(judge, method.held_out(tuner.best()))
                    rows.append({"taste": judge.__name__, "duels": done, **scores})
        return pd.DataFrame(rows).assign(seed=self.seed)

    def score(self, judge: judges.Judge, tuned: Performance) -> dict[str, float]:
        """The shares of clips won, and the largest relative change in speed, jerk or spread."""
        after, before = (
            torch.stack([rate(wrists).mean(), rate(wrists, 3).mean(), spread(wrists).mean()])
            for wrists in (tuned.wrists, self.untuned.wrists)
        )
        return {
            "same take": float((judge(tuned) < judge(self.untuned)).float().mean()),
            "other take": float((judge(tuned) < judge(self.other_take)).float().mean()),
            "drift": float((after / before - 1).abs().max()),
        }


class Performer(nn.Module):
    """A motion model's rollout as a `forward`, which is what `functional_call` can run."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, prosody: Tensor, seed: int) -> Tensor:
        return self.model.start(row_rngs(seed, len(prosody)))(windows(prosody))


def at_best_steps(benches: list[Bench], method: Callable[..., Method], grid: tuple) -> pd.DataFrame:
    """DBGD's results with the steps that did best on the first seed's held-out speech."""
    first, *others = benches
    tried = {steps: first.run(method(first, *steps), MANY) for steps in grid}
    final = pd.DataFrame({steps: wins(table).iloc[-1] for steps, table in tried.items()}).T
    print(f"\n{method.__name__}, by step sizes\n{final.round(3)}", flush=True)
    best = final.sum(axis=1).idxmax()
    return pd.concat([tried[best], *(bench.run(method(bench, *best), MANY) for bench in others)])


def wins(table: pd.DataFrame) -> pd.DataFrame:
    return table.groupby("duels")[["same take", "other take"]].mean()


def report(name: str, table: pd.DataFrame) -> None:
    by_taste = table.pivot_table(["same take", "other take"], "taste", "duels", sort=False)
    overall = wins(table).assign(drift=table.groupby("duels").drift.median()).T
    print(f"\n{name}", by_taste.round(2).to_string(), overall.round(3), sep="\n", flush=True)


def plot(results: dict[str, pd.DataFrame]) -> Figure:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for axes, column in zip(
        figure.subplots(1, 2, sharey=True), wins(results["reward"]), strict=True
    ):
        for name, table in results.items():
            by_seed = 100 * table.groupby(["duels", "seed"])[column].mean().unstack()
            axes.plot(by_seed.mean(axis=1), "o-", label=name, markersize=4)
            axes.fill_between(by_seed.index, by_seed.min(axis=1), by_seed.max(axis=1), alpha=0.15)
        axes.axhline(50, color="grey", linestyle=":")
        axes.set(xscale="log", xlabel="Duels", title=f"Against the untuned model's {column}")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set(ylabel="Held-out clips won (%)")
    figure.axes[1].legend(frameon=False, loc="upper left")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a gesture run's folder")
    parser.add_argument("speech", help="a folder of speech that the model was not trained on")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--no-dbgd", action="store_true", help="skip the slow part")
    parser.add_argument("--plot", metavar="PNG")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    generator, speech = kinesica.load(options.model, "gesture"), SpeechClips(options.speech, 5.0)
    if isinstance(generator.model, PhraseModel) and not options.no_dbgd:
        parser.error("the DBGD part needs a run of model=lively: name one, or add --no-dbgd")
    benches = [Bench(generator, speech, seed) for seed in range(options.seeds)]

    results = {"reward": pd.concat(bench.run(bench.reward(), FEW) for bench in benches)}
    report("reward", results["reward"])
    coins = pd.concat(bench.run(bench.reward(), (40,), flip=0.5) for bench in benches).drift
    print(
        f"Coin flips: median drift {coins.median():.1%}, largest {coins.max():.1%} of {len(coins)}"
    )
    if not options.no_dbgd:
        for name, search in {
            "DBGD, weights": (Bench.dbgd_on_weights, DEGREES),
            "DBGD, controls": (Bench.dbgd_on_controls, STEPS),
        }.items():
            results[name] = at_best_steps(benches, *search)
            report(name, results[name])
    if options.plot:
        plot(results).savefig(options.plot, dpi=110)


if __name__ == "__main__":
    main()
