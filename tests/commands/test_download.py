import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from kinesica import InputError
from kinesica.commands.download import fetch

CHECKSUMS = {"scene/tracks.txt": hashlib.sha256(b"1 2 3 4").hexdigest()}


@pytest.fixture
def serve(monkeypatch):
    """Serve a folder on loopback, and give its address."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start(folder):
        handler = partial(SimpleHTTPRequestHandler, directory=folder)
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}/"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def remote(tmp_path):
    file = tmp_path / "remote" / "scene" / "tracks.txt"
    file.parent.mkdir(parents=True)
    file.write_bytes(b"1 2 3 4")
    return file


def test_a_file_is_fetched_once(serve, remote, tmp_path):
    origin = serve(tmp_path / "remote")
    fetch(origin, CHECKSUMS, tmp_path / "data")
    remote.unlink()
    fetch(origin, CHECKSUMS, tmp_path / "data")
    assert (tmp_path / "data/scene/tracks.txt").read_bytes() == b"1 2 3 4"


def test_a_file_that_the_user_edited_is_kept(serve, remote, tmp_path):
    origin = serve(tmp_path / "remote")
    fetch(origin, CHECKSUMS, tmp_path / "data")
    (tmp_path / "data/scene/tracks.txt").write_text("corrected")
    with pytest.raises(InputError, match="differs from the original"):
        fetch(origin, CHECKSUMS, tmp_path / "data")
    assert (tmp_path / "data/scene/tracks.txt").read_text() == "corrected"


def test_a_changed_or_missing_file_is_refused_and_nothing_is_kept(serve, remote, tmp_path):
    origin = serve(tmp_path / "remote")
    remote.write_bytes(b"something else")
    with pytest.raises(InputError, match="SHA256"):
        fetch(origin, CHECKSUMS, tmp_path / "data")
    remote.unlink()
    with pytest.raises(InputError, match="404"):
        fetch(origin, CHECKSUMS, tmp_path / "data")
    assert not list((tmp_path / "data/scene").iterdir())


@pytest.mark.parametrize(
    ("name", "folder", "count", "printed"),
    [
        ("ewap", "ewap", 14, "Pellegrini"),
        ("eth_ucy", "eth_ucy", 74, "Pellegrini"),
        ("sdd", "sdd_benchmark", 48, "non-commercial use only"),
    ],
)
def test_the_pinned_checksums_match_the_real_data(
    cli, serve, data, tmp_path, monkeypatch, name, folder, count, printed
):
    monkeypatch.setenv("KINESICA_DATA", str(tmp_path))
    outcome = cli("download", name, "--mirror", serve(data))
    assert printed in outcome.out
    assert sum(path.is_file() for path in (tmp_path / folder).rglob("*")) == count


def test_an_unknown_name_lists_the_known_ones(cli):
    assert "Choose from: eth_ucy, ewap" in cli("download", "zeggs").err
