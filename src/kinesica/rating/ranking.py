"""Ranking several gesture generators by votes."""

from collections import Counter
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path

import pandas as pd

from kinesica.base.errors import InputError
from kinesica.base.files import PathLike, write_csv
from kinesica.gesture.model.generator import Generator
from kinesica.gesture.taste.performance import Performance
from kinesica.rating.poll import Poll
from kinesica.rating.speech import Sources
from kinesica.rating.statistics import Estimate, bradley_terry

RANKING_FILE = "ranking.csv"


class Ranking(Poll):
    """Duels between the named `generators`, asked and told as in a `Study`."""

    def __init__(
        self,
        generators: Mapping[str, Generator],
        speech: Sources,
        folder: PathLike,
        seed: int = 0,
        seconds: float = 5.0,
    ) -> None:
        if not isinstance(generators, Mapping) or len(generators) < 2:
            raise InputError("A ranking needs two or more different models, each under its name.")
        self.names = [str(name) for name in generators]
        super().__init__(list(generators.values()), speech, folder, seed, seconds)

    def scores(self) -> dict[str, Estimate]:
        """Bradley-Terry scores in Elo points above the average, the best first."""
        games = [(vote.question.contenders, vote.score) for vote in self.counted()]
        scores = zip(self.names, bradley_terry(len(self.names), games), strict=True)
        return dict(sorted(scores, key=lambda pair: -pair[1].value))

    def save(self) -> Path:
        """Write the ranking and the table of votes into the folder. Returns the ranking's path."""
        super().save()
        rows = [{"model": name, **vars(score)} for name, score in self.scores().items()]
        table = pd.DataFrame(rows).rename(columns={"value": "elo"}).round(1)
        write_csv(table, self.folder / RANKING_FILE)
        return self.folder / RANKING_FILE

    def _propose(self, number: int) -> tuple[int, list[int]]:
        met = Counter(tuple(vote.question.contenders) for vote in self.counted())
        pairs = list(combinations(range(len(self.names)), 2))
        self._chance("pairs").shuffle(pairs)
        return self._clip(number, len(self.speech.clips)), list(min(pairs, key=met.__getitem__))

    def _perform(self, contender: int, clip: int) -> Performance:
        return self.stages[contender].perform(clip=clip)

    def _label(self, contender: int) -> str:
        return self.names[contender]

    def _curves(self) -> dict[str, float]:
        return {f"elo/{name}": score.value for name, score in self.scores().items()}
