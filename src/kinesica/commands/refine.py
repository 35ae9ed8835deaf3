"""`kinesica refine`: a page on which people tune a gesture generator, or rank several."""

from omegaconf import DictConfig, ListConfig

from kinesica.base.arguments import whole_number
from kinesica.base.errors import InputError
from kinesica.base.files import refuse_overwrite
from kinesica.commands.composition import given
from kinesica.commands.tool import sigterm_as_ctrl_c
from kinesica.loading import SHIPPED, load, model_path
from kinesica.rating.pairwise import PairwiseStudy
from kinesica.rating.ranking import Ranking
from kinesica.rating.study import Study
from kinesica.rating.web.schedule import Schedule
from kinesica.rating.web.server import serve
from kinesica.rating.web.view import furthest_view, next_command
from kinesica.runs.result import MODEL_FILE


def main(config: DictConfig) -> None:
    plan = given(config, "votes", "blind", "check_every")
    Schedule(**plan)  # refuses a mistake before the folder is made
    whole_number(config.port, "port", least=0, most=65535)
    with _open(config) as study:
        # A forgotten votes= must not end anybody's study early, and show them the results.
        plan = (study.store.recall("schedule") or {}) | plan
        study.store.note("schedule", plan)
        schedule = Schedule(**plan)

        def announce(links: list[str]) -> None:
            if answers := len(study.store.answers()):
                print(f"Resuming the study in {study.folder}, which has {answers} answers.")
                print(f"Each rater gives {schedule.votes} votes.")
            print("Vote at", "\n  or at ".join(links))
            print("Every vote is saved at once. Ctrl-C stops.", flush=True)

        with sigterm_as_ctrl_c():
            serve(study, schedule, str(config.host), config.port, announce)
        with study.lock:
            print("", *_summary(study, schedule), sep="\n")
            print(f"Wrote {study.save()}")
            if isinstance(study, Study):
                print(f"Watch it with: {next_command(study)}")


def _open(config: DictConfig) -> PairwiseStudy:
    models = _paths(SHIPPED["speaker"] if config.model is None else config.model)
    speech, folder = _paths(config.input), str(config.study)
    refuse_overwrite(f"{folder}/{MODEL_FILE}", *map(model_path, models))
    generators = {model: load(model, kind="gesture") for model in models}
    options = given(config, "seconds", "tuner")
    if len(models) == 1:
        return Study(generators[models[0]], speech, folder, config.seed, **options)
    for key in given(config, "tuner", "blind"):
        raise InputError(f"{key}= is for tuning one model, and a list of models is ranked.")
    return Ranking(generators, speech, folder, config.seed, **options)


def _paths(value: object) -> list[str]:
    return list(map(str, value if isinstance(value, ListConfig) else [value]))


def _summary(study: PairwiseStudy, schedule: Schedule) -> list[str]:
    """What the terminal says at the end. Its reader is often a rater, so it follows their view."""
    lines = [f"{len(study.counted())} votes count."]
    for rater in study.raters():
        if not rater.attentive:
            fate = "count for want of others" if rater.counted else "are left out"
            lines.append(
                f"{rater.name} passed {rater.checks_passed} of {rater.checks} attention checks: "
                f"their {rater.votes} votes {fate}."
            )
    if (view := furthest_view(study, schedule)) is None:
        return lines
    if isinstance(study, Study) and view.previews:
        lines += [f"  {change}" for change in study.learned()]
    if not view.finished:
        return [*lines, "No rater has finished, so no score is shown. The same command resumes."]
    view.disclose()
    if isinstance(study, Ranking):
        for name, elo in study.scores().items():
            lines.append(f"  {elo.value:+5.0f} Elo ({elo.low:+.0f} to {elo.high:+.0f})  {name}")
    if isinstance(study, Study) and (won := study.blind_test()):
        lines.append(
            f"The tuned model won {won.value:.0%} of {won.votes} blind duels "
            f"(95% interval {won.low:.0%} to {won.high:.0%})."
        )
    return lines
