"""Ranking several gesture generators by votes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import astuple
from itertools import combinations
from pathlib import Path

import pandas as pd

from kinesica.base.errors import InputError
from kinesica.base.files import PathLike, write_csv
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.model.generator import Generator
from kinesica.rating.pairwise import PairwiseStudy
from kinesica.rating.speech import USUAL_SECONDS, Sources
from kinesica.rating.statistics import VoteEstimate, bradley_terry

COLUMNS = ("model", "elo", "low", "high", "votes")


class Ranking(PairwiseStudy):
    """Duels between the named `generators`, asked and told as in a `Study`.

    Args:
        generators: Two or more, of any kinds and bodies, each under its name.
        speech, folder, seed, seconds: As in `Study`.
    """

    OUTPUT = "ranking.csv"

    def __init__(
        self,
        generators: Mapping[str, Generator],
        speech: Sources,
        folder: PathLike,
        seed: int = 0,
        seconds: float = USUAL_SECONDS,
    ) -> None:
        if not isinstance(generators, Mapping) or len(generators) < 2:
            raise InputError("A ranking needs two or more different models, each under its name.")
        self.names = [str(name) for name in generators]
        super().__init__(list(generators.values()), speech, folder, seed, seconds)

    def scores(self) -> dict[str, VoteEstimate]:
        """Bradley-Terry scores in Elo points above the average, the best first."""
        games = [(vote.question.contenders, vote.score) for vote in self.counted()]
        scores = zip(self.names, bradley_terry(len(self.names), games), strict=True)
        return dict(sorted(scores, key=lambda pair: -pair[1].value))

    def _write_output(self, path: Path) -> None:
        rows = [(name, *astuple(score)) for name, score in self.scores().items()]
        write_csv(pd.DataFrame(rows, columns=COLUMNS).round(1), path)

    def _recognises(self, output: Path) -> bool:
        header, *rows = output.read_bytes().splitlines() or [b""]
        return header == ",".join(COLUMNS).encode() and len(rows) == len(self.names)

    def _propose(self, number: int) -> tuple[int, list[int]]:
        met = Counter(tuple(vote.question.contenders) for vote in self.counted())
        pairs = list(combinations(range(len(self.names)), 2))
        self._rng("pairs").shuffle(pairs)
        return self._clip(number, len(self.speech.clips)), list(min(pairs, key=met.__getitem__))

    def _perform(self, candidate: int, clip: int) -> tuple[Motion, Body]:
        rollouts = self.rollouts[candidate]
        return rollouts.motion(clip), rollouts.generator.body

    def _label(self, candidate: int) -> str:
        return self.names[candidate]

    def _curves(self) -> dict[str, float]:
        return {f"elo/{name}": score.value for name, score in self.scores().items()}
