"""What a rater may see of a study, and when. The routes get all their replies from here.

Until they have finished, a rater learns nothing by which to tell the sides of a concealed duel
apart: no score, no table of votes and, ahead of a blind test, not how the tuned model moves.
An answer whose outcome has been shown is final, so that nobody can look and then choose again.
"""

import shlex
from dataclasses import asdict, dataclass
from typing import Any

from kinesica.base.files import csv_text
from kinesica.gesture.render.figure import figure_json
from kinesica.rating.counting import inattentive
from kinesica.rating.entries import Entry
from kinesica.rating.pairwise import MotionPair, PairwiseStudy
from kinesica.rating.ranking import Ranking
from kinesica.rating.study import Study
from kinesica.rating.table import counted_rows
from kinesica.rating.web.schedule import Position, Schedule

Json = dict[str, Any]


@dataclass(frozen=True)
class RaterView:
    """`study` as the rater with the id `rater` may see it."""

    study: PairwiseStudy
    schedule: Schedule
    rater: str

    @property
    def position(self) -> Position:
        return self.schedule.position(self.study, self.rater)

    @property
    def finished(self) -> bool:
        return self.position.kind is None

    @property
    def previews(self) -> bool:
        """Whether the rater may see how the tuned model moves."""
        return isinstance(self.study, Study) and not self.position.ahead["blind"]

    def state(self) -> Json:
        """The rater's duel, and their progress and standing."""
        study, position = self.study, self.position
        duel, standing = self.schedule.duel(study, self.rater), self._standing()
        if self.finished:
            self._seal(study.answers(self.rater))
        last = self.schedule.undoable(study, self.rater)
        concealing = position.ahead[study.CONCEALED] or study.answers(self.rater, study.CONCEALED)
        return {
            "rater": {"id": self.rater, "name": study.store.name(self.rater)},
            "duel": duel and _pair_json(duel),
            "done": position.done,
            "total": position.total,
            "answered": len(study.answers(self.rater)),
            "last": last and last.id,
            "final": bool(concealing) and sum(position.ahead.values()) == 1,
            "failed": standing,
            "tunes": isinstance(study, Study),
            "previews": self.previews,
        }

    def results(self, example: int) -> Json:
        """As much of the results as the rater may know by now."""
        study = self.study
        results: Json = {"votes": len(counted_rows(study.votes(), "vote"))}
        if isinstance(study, Study):
            results["confidence"] = study.confidence
            if self.previews:
                results["example"] = _pair_json(study.before_and_after(example))
                results["learned"] = study.learned()
        if not self.finished:
            return results
        self.disclose()
        results["raters"] = list(map(asdict, study.raters()))
        results["shortfalls"] = self.schedule.shortfalls(study)
        if isinstance(study, Ranking):
            results["ranking"] = [{"name": n, **asdict(s)} for n, s in study.scores().items()]
        if isinstance(study, Study):
            results["blind"] = (blind := study.blind_test()) and asdict(blind)
            results["earlier"] = [file.name for file in study.earlier_models()]
        return results

    def table(self) -> str | None:
        """The table of votes as CSV, once the rater has finished."""
        if not self.finished:
            return None
        self.disclose()
        return csv_text(self.study.votes())

    def disclose(self) -> None:
        """Make final the answers that the results reveal. Call it before showing them."""
        # Everyone's, since the results hold everyone's answers and one screen can have two readers.
        self._seal(self.study.store.answers())

    def _standing(self) -> Json | None:
        """The rater's record, if they have failed too many checks."""
        if not inattentive(own := self.study.answers(self.rater)):
            return None
        self.study.store.seal(entry for entry in own if entry.is_failed_check)
        name = self.study.store.name(self.rater)
        return next(asdict(rater) for rater in self.study.raters() if rater.name == name)

    def _seal(self, answers: list[Entry]) -> None:
        """Make final those of `answers` whose outcome the results reveal to this rater."""
        self.study.store.seal(
            entry
            for entry in answers
            if entry.question.kind == self.study.CONCEALED
            or (entry.is_failed_check and entry.rater == self.rater)
        )


def furthest_view(study: PairwiseStudy, schedule: Schedule) -> RaterView | None:
    """The view of the rater who may see the most, if anyone has answered."""
    raters = dict.fromkeys(entry.rater for entry in study.store.answers())
    views = (RaterView(study, schedule, rater) for rater in raters)
    return max(views, key=lambda view: (view.finished, view.previews), default=None)


def next_command(study: Study) -> str:
    """A command that plays the saved model on some of the study's speech."""
    paths = {
        "model": study.folder,
        "input": study.speech.files[0],
        "output": study.folder / "tuned.html",
    }
    settings = (f"{key}={shlex.quote(str(path))}" for key, path in paths.items())
    return f"kinesica animate {' '.join(settings)}"


def _pair_json(duel: MotionPair) -> Json:
    return {
        "id": duel.id,
        "kind": duel.kind,
        "expected": duel.expected,
        "audio": f"clips/{duel.clip}.wav",
        "seconds": duel.first.duration,
        "figures": list(map(figure_json, (duel.first, duel.second), duel.bodies)),
    }
