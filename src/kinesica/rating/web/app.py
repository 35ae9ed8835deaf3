"""The routes behind the page."""

import io
import sqlite3
from dataclasses import asdict
from importlib.resources import files
from typing import Any

from flask import Blueprint, Flask, Response, abort, request, send_file

from kinesica.base.errors import InputError
from kinesica.base.files import csv_text
from kinesica.gesture.render.scene import scene
from kinesica.rating.poll import Duel, Poll
from kinesica.rating.ranking import Ranking
from kinesica.rating.study import Study
from kinesica.rating.web.access import HEADERS, Access
from kinesica.rating.web.schedule import Schedule

Json = dict[str, Any]


def create_app(poll: Poll, schedule: Schedule, access: Access) -> Flask:
    """The WSGI application that runs `poll`."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = 4096
    app.register_blueprint(_files(poll), url_prefix=access.prefix)
    app.register_blueprint(_api(poll, schedule), url_prefix=f"{access.prefix}/api")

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


def _files(poll: Poll) -> Blueprint:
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
        if clip >= len(poll.speech.clips):
            abort(404)
        return send_file(io.BytesIO(poll.speech.audio(clip).encode()), "audio/wav")

    @routes.get("/votes.csv")
    def votes() -> Response:
        with poll.lock:
            return Response(csv_text(poll.votes()), mimetype="text/csv")

    return routes


def _api(poll: Poll, schedule: Schedule) -> Blueprint:
    """Every call is a POST of JSON, which no form on another site can send."""
    routes = Blueprint("api", __name__)

    def state(rater: str) -> Json:
        step, given = schedule.step(poll, rater), poll.answers(rater)
        if step.duel is None:
            poll.save()
        return {
            "duel": step.duel and _staged(step.duel),
            "done": step.done,
            "total": step.total,
            "last": given[-1].id if given else None,
            "tunes": isinstance(poll, Study),
        }

    @routes.post("/next")
    def next_duel() -> Json:
        rater = _field("rater", str)
        with poll.lock:
            return state(rater)

    @routes.post("/vote")
    def vote() -> Json:
        rater, duel, answer = (_field(name, str) for name in ("rater", "duel", "answer"))
        with poll.lock:
            counted = poll.awaits(duel, rater) and poll.tell(duel, answer)
            return {"counted": counted, **state(rater)}

    @routes.post("/undo")
    def undo() -> Json:
        rater, duel = _field("rater", str), _field("duel", str)
        with poll.lock:
            # Naming the duel keeps a repeated request from undoing a second vote.
            if [entry.id for entry in poll.answers(rater)[-1:]] == [duel]:
                poll.undo(rater)
            return state(rater)

    @routes.post("/results")
    def results() -> Json:
        number = _field("example", int)
        with poll.lock:
            return _results(poll, number)

    @routes.post("/save")
    def save() -> Json:
        with poll.lock:
            return {"path": str(poll.save())}

    return routes


def _field(name: str, kind: type) -> Any:
    body = request.get_json()
    if not isinstance(body, dict) or not isinstance(body.get(name), kind):
        raise InputError(f"The request needs a JSON field '{name}' of type {kind.__name__}.")
    return body[name]


def _staged(duel: Duel) -> Json:
    return {
        "id": duel.id,
        "kind": duel.kind,
        "expected": duel.expected,
        "audio": f"clips/{duel.clip}.wav",
        "scenes": list(map(scene, (duel.first, duel.second), duel.bodies)),
    }


def _results(poll: Poll, example: int) -> Json:
    results: Json = {"votes": len(poll.counted()), "raters": list(map(asdict, poll.raters()))}
    if isinstance(poll, Ranking):
        results["ranking"] = [{"name": name, **asdict(s)} for name, s in poll.scores().items()]
    if isinstance(poll, Study):
        blind = poll.blind_test()
        results |= {
            "example": _staged(poll.before_and_after(example)),
            "learned": poll.learned(),
            "confidence": poll.confidence,
            "blind": blind and asdict(blind),
        }
    return results
