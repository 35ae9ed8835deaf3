"""Ranking several gesture generators by votes."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import astuple
from itertools import combinations, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from kinesica.base.errors import InputError
from kinesica.base.files import PathLike
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.model.generator import Generator
from kinesica.preference.duel import SCORES
from kinesica.rating.pairwise import PairwiseStudy, fingerprint, require_generators
from kinesica.rating.speech import USUAL_SECONDS, Sources
from kinesica.rating.statistics import VoteEstimate, bradley_terry
from kinesica.rating.store import agrees, stored_settings
from kinesica.rating.table import counted_rows
from kinesica.runs.result import STUDY_FILE

COLUMNS = ("model", "elo", "low", "high", "votes")


class Ranking(PairwiseStudy):
    """Duels between the named `generators`, asked and told as in a `Study`.

    Args:
        generators: Two or more, of any kinds and bodies, each under its name. A ranking resumes
            with the same models in any order, and under any names.
        speech, folder, seed, seconds: As in `Study`.
    """

    OUTPUT = "ranking.csv"
    CONCEALED = "vote"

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
        named = {str(name): generator for name, generator in generators.items()}
        require_generators(named.values())
        self.names = _order(named, stored_settings(Path(folder).expanduser() / STUDY_FILE))
        ordered = [named[name] for name in self.names]
        # The names are keys, which are recorded but never compared: a model may be renamed.
        names = dict.fromkeys(self.names)
        super().__init__(ordered, speech, folder, seed, seconds, names=names)

    def scores(self) -> dict[str, VoteEstimate]:
        """Bradley-Terry scores in Elo points above the average, the best first."""
        votes, index = counted_rows(self.votes(), "vote"), self.names.index
        games = [
            ([index(first), index(second)], SCORES[answer])
            for first, second, answer in votes[["first", "second", "answer"]].to_numpy()
        ]
        scores = zip(self.names, bradley_terry(len(self.names), games), strict=True)
        return dict(sorted(scores, key=lambda pair: -pair[1].value))

    def _write_tables(self) -> None:
        super()._write_tables()
        self._write_output()

    def _write_output(self) -> None:
        rows = [(name, *astuple(score)) for name, score in self.scores().items()]
        self._files.write_table(self.OUTPUT, pd.DataFrame(rows, columns=COLUMNS).round(1))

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


def _order(generators: dict[str, Generator], began: dict[str, Any]) -> list[str]:
    """The names, in the order in which the ranking began with their models: the votes go by it."""
    waiting = {
        name: {"model": fingerprint(each), "settings": json.loads(json.dumps(each.settings))}
        for name, each in generators.items()
    }
    order = []
    recorded = (began.get(key, ()) for key in ("models", "model settings", "names"))
    for model, settings, former_name in zip_longest(*recorded):
        was = {"model": model, "settings": settings or {}}
        if same := [name for name, now in waiting.items() if agrees(was, now)]:
            # Copies of one model, as in a test of the raters, differ only by name.
            order.append(former_name if former_name in same else same[0])
            del waiting[order[-1]]
    return [*order, *waiting]
