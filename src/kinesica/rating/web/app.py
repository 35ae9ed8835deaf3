"""The routes behind the page."""

import io
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any
from urllib.parse import unquote

from flask import Blueprint, Flask, Response, abort, request, send_file

from kinesica.base.errors import InputError
from kinesica.base.progress import track
from kinesica.rating.pairwise import PairwiseStudy
from kinesica.rating.store import NameTakenError
from kinesica.rating.study import Study
from kinesica.rating.web.access import HEADERS, Access
from kinesica.rating.web.schedule import Schedule
from kinesica.rating.web.view import Json, RaterView, next_command

RATER_COOKIE = "kinesica-rater"  # the page sets it

log = logging.getLogger(__name__)


def create_app(study: PairwiseStudy, schedule: Schedule, access: Access) -> Flask:
    """The WSGI application that runs `study`."""
    study.refresh()  # a kill may have come between an answer and its row
    study.prepare()  # a resumed study learns from its votes again now, and not while a rater waits
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = 1 << 14  # bytes: a vote needs 150, and a mark 20 more
    app.register_blueprint(_files(study, schedule), url_prefix=access.prefix)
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
        return {"error": str(error)}, 409 if isinstance(error, NameTakenError) else 400

    @app.errorhandler(OSError)
    @app.errorhandler(sqlite3.OperationalError)
    def unwritable(error: Exception) -> tuple[Json, int]:
        return {"error": f"The study's folder cannot be written: {error}"}, 503

    return app


def _files(study: PairwiseStudy, schedule: Schedule) -> Blueprint:
    routes = Blueprint("files", __name__, static_folder="static")
    # Read now, so that it does not matter what becomes of the files while people vote.
    clips = track(range(len(study.speech.clips)), "Cutting clips")
    sounds = [study.speech.audio(clip).encode() for clip in clips]

    @routes.get("/")
    def page() -> Response:
        return routes.send_static_file("index.html")

    @routes.get("/figure.js")
    def figure() -> Response:
        script = files("kinesica.gesture.render") / "figure.js"
        return Response(script.read_bytes(), mimetype="text/javascript")

    @routes.get("/clips/<int:clip>.wav")
    def sound(clip: int) -> Response:
        if clip >= len(sounds):
            abort(404)
        return send_file(io.BytesIO(sounds[clip]), "audio/wav")

    @routes.get("/votes.csv")
    def votes() -> Response:
        rater = request.args.get("rater") or unquote(request.cookies.get(RATER_COOKIE, ""))
        with study.lock:
            table = rater and RaterView(study, schedule, study.store.identify(rater)).table()
        if not table:
            refusal = (
                "The votes are shown to a rater who has finished. They are also in the folder."
            )
            return Response(refusal, 403, mimetype="text/plain")
        return Response(table, mimetype="text/csv")

    return routes


def _api(study: PairwiseStudy, schedule: Schedule) -> Blueprint:
    """Every call is a POST of JSON, which no form on another site can send, and may be repeated."""
    routes = Blueprint("api", __name__)

    @contextmanager
    def visit() -> Iterator[RaterView]:
        rater = _field("rater", str)
        with study.lock:
            yield RaterView(study, schedule, study.store.identify(rater))

    @routes.post("/next")
    def next_duel() -> Json:
        with visit() as view:
            return view.state()

    @routes.post("/vote")
    def vote() -> Json:
        with visit() as view:
            duel, answer = _field("duel", str), _field("answer", str)
            entry, counted, repeated = study.find(duel), False, False
            if entry and entry.rater == view.rater and not entry.withdrawn:
                repeated = entry.answer == answer
                if entry.question.kind == view.position.kind:
                    counted = study.tell(duel, answer, request.get_json().get("marks", ()))
            if view.finished and (counted or repeated):
                _save_or_warn(study)
            return {"counted": counted, "repeated": repeated, **view.state()}

    @routes.post("/prepare")
    def prepare() -> Json:
        """The page calls this while its rater watches a duel. A busy server has no time for it."""
        if idle := study.lock.acquire(blocking=False):
            try:
                study.prepare()
            finally:
                study.lock.release()
        return {"prepared": idle}

    @routes.post("/undo")
    def undo() -> Json:
        with visit() as view:
            # Naming the duel keeps a repeated request from undoing a second vote.
            entry = study.find(_field("duel", str))
            if entry is not None and entry == schedule.undoable(study, view.rater):
                study.undo(view.rater)
                return {"undone": True, "marks": entry.marks, **view.state()}
            return {"undone": False, "sealed": bool(entry and entry.sealed), **view.state()}

    @routes.post("/name")
    def name() -> Json:
        with visit() as view:
            study.rename(view.rater, _field("name", str))
            return view.state()

    @routes.post("/results")
    def results() -> Json:
        with visit() as view:
            return view.results(_field("example", int))

    @routes.post("/save")
    def save() -> Json:
        with study.lock:
            path = study.save()
            return {"path": str(path), "command": isinstance(study, Study) and next_command(study)}

    return routes


def _save_or_warn(study: PairwiseStudy) -> None:
    """A model that cannot be saved must not keep a rater from finishing."""
    try:
        study.save()
    except (InputError, OSError) as error:
        log.warning("The votes are safe, but the result is not saved. %s", error)


def _field(name: str, kind: type) -> Any:
    body = request.get_json()
    if not isinstance(body, dict) or not isinstance(body.get(name), kind):
        raise InputError(f"The request needs a JSON field '{name}' of type {kind.__name__}.")
    return body[name]
