from types import SimpleNamespace

import pytest

from kinesica import InputError, Ranking, Study
from kinesica.gesture.data.audio import read_audio
from kinesica.rating.web.access import Access
from kinesica.rating.web.app import create_app
from kinesica.rating.web.schedule import Schedule
from kinesica.rating.web.server import links

SCHEDULE = Schedule(votes=3, blind=5, check_every=2)


@pytest.fixture
def study(generator, one_file, tmp_path):
    with Study(generator, one_file, tmp_path / "study", tuner="dbgd") as study:
        yield study


def client_of(study, host="127.0.0.1", schedule=SCHEDULE):
    """Calls the application directly: no socket is opened, whatever the host."""
    return create_app(study, schedule, Access(host, study.store.secret)).test_client()


def post(client, route, **body):
    return client.post(f"/api/{route}", json={"rater": "ana", **body}).json


def run_through(client):
    state, kinds = post(client, "next"), []
    while duel := state["duel"]:
        kinds.append(duel["kind"])
        state = post(client, "vote", duel=duel["id"], answer=duel["expected"] or "second")
    return kinds


def test_a_rater_gets_votes_checks_and_a_blind_test(study, tmp_path):
    client = client_of(study)
    assert run_through(client) == ["vote", "vote", "check", "vote", "blind"]
    results = post(client, "results", example=0)
    assert (results["votes"], results["blind"]["votes"]) == (3, 1)
    assert results["raters"][0]["checks_passed"] == 1
    assert (study.folder / "model.safetensors").exists()
    assert client.get("/votes.csv?rater=ana").text == (study.folder / "votes.csv").read_text()
    (tmp_path / "clip.wav").write_bytes(client.get("/" + results["example"]["audio"]).data)
    assert read_audio(tmp_path / "clip.wav").duration == 5


def test_a_ranking_runs_on_the_same_routes(make_generator, one_file, tmp_path):
    with Ranking({"a": make_generator(0), "b": make_generator(1)}, one_file, tmp_path) as ranking:
        client = client_of(ranking)
        assert run_through(client) == ["vote", "vote", "check", "vote"]
        assert [row["votes"] for row in post(client, "results", example=0)["ranking"]] == [3, 3]


@pytest.mark.parametrize(
    ("votes", "every", "after"),
    [(6, None, [3, 6]), (30, None, [15, 30]), (30, 15, [15, 30]), (40, None, [15, 30]), (9, 0, [])],
)
def test_even_a_short_study_has_two_checks(votes, every, after):
    given, schedule, checks = [], Schedule(votes, 0, every), []
    study = SimpleNamespace(answers=lambda rater: given)
    while kind := (position := schedule.position(study, "ana")).kind:
        given.append(SimpleNamespace(rater="ana", question=SimpleNamespace(kind=kind)))
        checks += [position.done] * (kind == "check")
    assert checks == after


def test_a_duel_that_is_no_longer_due_takes_no_answer(study):
    stale, client = study.ask("ana"), client_of(study, schedule=Schedule(1, 0, 0))
    study.store.answer(study.store.add("ana", study.find(stale).question), "tie")
    assert not post(client, "vote", duel=stale.id, answer="first")["counted"]


def test_after_a_restart_with_fewer_votes_undo_loses_none(study):
    for _ in range(2):
        study.tell(duel := study.ask("ana"), "first")
    assert post(client_of(study), "next")["last"] is not None
    client = client_of(study, schedule=Schedule(1, 1, 0))
    assert post(client, "next")["last"] is None
    assert not post(client, "undo", duel=duel.id)["undone"]
    assert len(study.votes()) == 2


def test_the_next_duel_is_prepared_only_while_nobody_waits(study):
    client = client_of(study)
    with study.lock:
        assert not post(client, "prepare")["prepared"]
    assert post(client, "prepare")["prepared"]
    assert not study.store.entries()


def test_no_rater_takes_the_name_that_another_began_with(study):
    study.rename("ana", "Anna")
    with pytest.raises(InputError, match="Another rater"):
        study.rename("bo", "ana")


def test_repeated_and_stale_requests_count_once(study):
    client = client_of(study)
    first = post(client, "next")["duel"]["id"]
    assert not post(client, "vote", duel=first, answer="first", rater="ben")["counted"]
    state = post(client, "vote", duel=first, answer="first")
    second = state["duel"]["id"]
    assert state["counted"]
    assert post(client, "vote", duel=first, answer="second") == state | {"counted": False}
    post(client, "vote", duel=second, answer="tie")
    assert [post(client, "undo", duel=second)["undone"] for _ in range(2)] == [True, False]
    assert not post(client, "vote", duel=second, answer="tie")["counted"]
    assert list(study.votes().answer) == ["first"]


@pytest.mark.parametrize(
    "body", [[], {}, {"rater": 3}, {"rater": ""}, {"rater": "a" * 61}, {"rater": "a\nb"}]
)
def test_a_malformed_request_is_explained(study, body):
    response = client_of(study).post("/api/next", json=body)
    assert response.status_code == 400
    assert "rater" in response.json["error"]


def test_other_sites_and_host_names_are_refused(study):
    client = client_of(study)

    def status(headers):
        return client.post("/api/next", json={"rater": "ana"}, headers=headers).status_code

    for headers in [
        {"Host": "other.invalid"},
        {"Host": "127.0.0.1.other.invalid:8765"},
        {"Host": "[", "Origin": "http://["},
        {"Origin": "http://other.invalid"},
        {"Origin": "http://localhost:9"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ]:
        assert status(headers) == 403, headers
    assert client.post("/api/next", data='{"rater": "ana"}').status_code == 415
    assert not study.store.entries()
    for host in ("localhost:8765", "127.0.0.1:8765", "[::1]:8765"):
        assert status({"Host": host, "Origin": f"http://{host}"}) == 200


def test_only_its_own_files_are_served(study):
    client = client_of(study)
    for path in ("/", "/static/main.js", "/figure.js", "/clips/0.wav"):
        with client.get(path) as response:
            assert response.status_code == 200
            assert "default-src 'self'" in response.headers["Content-Security-Policy"]
    for path in ("/study.sqlite", "/static/../app.py", "/static/%2e%2e/app.py", "/clips/99.wav"):
        assert client.get(path).status_code == 404


def test_off_loopback_everything_needs_the_link(study, generator, one_file):
    client, secret = client_of(study, host="192.0.2.1"), study.store.secret
    assert len(secret) >= 32
    assert links(Access("192.0.2.1", secret), 80) == [f"http://192.0.2.1:80/{secret}/"]
    for path in ("/", "/static/main.js", "/votes.csv", "/clips/0.wav", f"/{secret[:-1]}/", "/é/"):
        assert client.get(path).status_code == 403
    assert client.post("/api/next", json={"rater": "ana"}).status_code == 403
    assert client.post(f"/{secret}/api/next", json={"rater": "ana"}).status_code == 200
    with client.get(f"/{secret}/static/main.js") as response:
        assert response.status_code == 200
    with Study(generator, one_file, study.folder, tuner="dbgd") as resumed:
        assert resumed.store.secret == secret


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "localhost.other.invalid"])
def test_what_is_not_loopback(host):
    assert Access(host, "secret").prefix == "/secret"
