"""The routes behind the page."""

import io
import sqlite3
from dataclasses import asdict
from importlib.resources import files
from typing import Any

from flask import Blueprint, Flask, Response, abort, request, send_file

from kinesica.base.errors import InputError
from kinesica.base.files import csv_text
from kinesica.gesture.render.figure import figure_json
from kinesica.rating.pairwise import MotionPair, PairwiseStudy
from kinesica.rating.ranking import Ranking
from kinesica.rating.study import Study
from kinesica.rating.web.access import HEADERS, Access
from kinesica.rating.web.schedule import Schedule

Json = dict[str, Any]


def create_app(study: PairwiseStudy, schedule: Schedule, access: Access) -> Flask:
    """The WSGI application that runs `study`."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = 4096  # bytes: a vote needs about 150
    app.register_blueprint(_files(study), url_prefix=access.prefix)
    app.register_blueprint(_api(study, schedule), url_prefix=f"{access.prefix}/api")

    @app.before_request
    def guard() -> Response | None:
        refusal = access.refusal(request)
        return Response(refusal, 403, mimetype="text/plain") if refusal else None

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(InputError)
    def refused(error: InputError) -> tuple[Json, int]:
        return {"error": str(error)}, 400

    @app.errorhandler(OSError)
    @app.errorhandler(sqlite3.OperationalError)
    def unwritable(error: Exception) -> tuple[Json, int]:
        return {"error": f"The study's folder cannot be written: {error}"}, 503

    return app


def _files(study: PairwiseStudy) -> Blueprint:
    routes = Blueprint("files", __name__, static_folder="static")

    @routes.get("/")
    def page() -> Response:
        return routes.send_static_file("index.html")

    @routes.get("/figure.js")
    def figure() -> Response:
        script = files("kinesica.gesture.render") / "figure.js"
        return Response(script.read_bytes(), mimetype="text/javascript")

    @routes.get("/clips/<int:clip>.wav")
    def sound(clip: int) -> Response:
        if clip >= len(study.speech.clips):
            abort(404)
        return send_file(io.BytesIO(study.speech.audio(clip).encode()), "audio/wav")

    @routes.get("/votes.csv")
    def votes() -> Response:
        with study.lock:
            return Response(csv_text(study.votes()), mimetype="text/csv")

    return routes


def _api(study: PairwiseStudy, schedule: Schedule) -> Blueprint:
    """Every call is a POST of JSON, which no form on another site can send."""
    routes = Blueprint("api", __name__)

    def state(rater: str) -> Json:
        step, given = schedule.step(study, rater), study.answers(rater)
        if step.duel is None:
            study.save()
        return {
            "duel": step.duel and _pair_json(step.duel),
            "done": step.done,
            "total": step.total,
            "last": given[-1].id if given else None,
            "tunes": isinstance(study, Study),
        }

    @routes.post("/next")
    def next_duel() -> Json:
        rater = _field("rater", str)
        with study.lock:
            return state(rater)

    @routes.post("/vote")
    def vote() -> Json:
        rater, duel, answer = (_field(name, str) for name in ("rater", "duel", "answer"))
        with study.lock:
            counted = study.awaits(duel, rater) and study.tell(duel, answer)
            return {"counted": counted, **state(rater)}

    @routes.post("/undo")
    def undo() -> Json:
        rater, duel = _field("rater", str), _field("duel", str)
        with study.lock:
            # Naming the duel keeps a repeated request from undoing a second vote.
            if [entry.id for entry in study.answers(rater)[-1:]] == [duel]:
                study.undo(rater)
            return state(rater)

    @routes.post("/results")
    def results() -> Json:
        number = _field("example", int)
        with study.lock:
            return _results(study, number)

    @routes.post("/save")
    def save() -> Json:
        with study.lock:
            return {"path": str(study.save())}

    return routes


def _field(name: str, kind: type) -> Any:
    body = request.get_json()
    if not isinstance(body, dict) or not isinstance(body.get(name), kind):
        raise InputError(f"The request needs a JSON field '{name}' of type {kind.__name__}.")
    return body[name]


def _pair_json(duel: MotionPair) -> Json:
    return {
        "id": duel.id,
        "kind": duel.kind,
        "expected": duel.expected,
        "audio": f"clips/{duel.clip}.wav",
        "figures": list(map(figure_json, (duel.first, duel.second), duel.bodies)),
    }


def _results(study: PairwiseStudy, example: int) -> Json:
    results: Json = {"votes": len(study.counted()), "raters": list(map(asdict, study.raters()))}
    if isinstance(study, Ranking):
        results["ranking"] = [{"name": name, **asdict(s)} for name, s in study.scores().items()]
    if isinstance(study, Study):
        blind = study.blind_test()
        results |= {
            "example": _pair_json(study.before_and_after(example)),
            "learned": study.learned(),
            "confidence": study.confidence,
            "blind": blind and asdict(blind),
        }
    return results
