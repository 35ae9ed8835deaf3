import base64
import io
import json
import queue
import shutil
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image

from kinesica.gesture.data.synthetic import synthetic_take
from kinesica.gesture.render.figure import SCENE, Figure
from kinesica.gesture.render.page import write_page
from kinesica.gesture.render.painter import Painter

TITLE = "<script>alert(1)</script>"
AUDIO, MOTION = synthetic_take(12, seed=0)  # two blocks of frames
LAST = len(MOTION) - 1

# Seeks ever nearer to the end, and reports for each whether it played on to the last frame.
SEEK_NEAR_THE_END = """async () => {
  const heard = (name) => new Promise((resume) => {
    audio.addEventListener(name, resume, { once: true });
    audio.addEventListener("error", resume, { once: true });
  });
  if (!audio.readyState) await heard("loadedmetadata");
  audio.muted = true; // or Firefox needs a sound card
  const results = [];
  for (const frame of [last - 17, last - 6, last - 1]) {
    timeline.value = frame;
    timeline.dispatchEvent(new Event("input"));
    await heard("seeked");
    const reached = now();
    toggle();
    await heard("ended");
    results.push([reached, now(), audio.error?.message ?? null]);
  }
  toggle();
  while (now() < 3 || now() === last) await heard("timeupdate");
  return [results, !audio.paused];
}"""
PLAYS_ON = [[[LAST - before, LAST, None] for before in (17, 6, 1)], True]


@pytest.fixture(scope="module")
def player(tmp_path_factory):
    folder = tmp_path_factory.mktemp("player")
    AUDIO.clip(0, 11).save(folder / "speech.wav")  # shorter than the motion
    write_page(MOTION, folder / "speech.wav", folder / "take.html", title=TITLE)
    return folder / "take.html"


def test_an_animator_uses_the_player(page, player):
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.set_viewport_size({"width": 320, "height": 560})
    page.goto(player.as_uri())
    page.wait_for_function("audio.readyState > 1")
    assert page.inner_text("h1") == TITLE
    assert page.evaluate("document.documentElement.scrollWidth") == 320

    def frame():
        return int(page.inner_text("#frame"))

    page.click("#timeline")
    middle = frame()
    assert abs(middle - LAST / 2) < 3
    for key, offset in [("ArrowRight", 1), ("ArrowRight", 2), ("Shift+ArrowLeft", -28)]:
        page.keyboard.press(key)
        assert frame() == middle + offset
    page.click("#forward")
    page.click("#back", click_count=2)
    assert page.evaluate("audio.currentTime") == pytest.approx((middle - 29) / 30, abs=1e-4)
    page.keyboard.press("Space")  # with the focus on a button, which must not be pressed
    page.wait_for_function(f"now() > {middle - 27} && !audio.paused")
    page.keyboard.press("Space")
    assert page.evaluate("audio.paused")

    assert page.evaluate(SEEK_NEAR_THE_END) == PLAYS_ON
    assert not errors
    assert all(url.startswith(("file:", "data:")) for url in requests)

    page.add_style_tag(content="canvas { flex: none; width: 200px; height: 200px }")
    page.keyboard.press("End")
    page.wait_for_function("canvas.width === 400 && canvas.height === 400")
    page.evaluate("async () => { figure.yaw += 360; await figure.draw(now()); }")
    png = base64.b64decode(page.evaluate("canvas.toDataURL()").partition(",")[2])
    shown = np.array(Image.open(io.BytesIO(png)).convert("RGB").reduce(2), dtype=int)
    first, last = (np.abs(shown - picture(each)).max(-1) for each in (0, LAST))
    assert (last > 40).mean() < 0.001 < 0.01 < (first > 40).mean()

    # The sound that the browser decodes starts with the speech, to a millisecond.
    decoded = page.evaluate(f"""async () => {{
      const bytes = await (await fetch(audio.src)).arrayBuffer();
      const sound = await new OfflineAudioContext(1, 1, {AUDIO.rate}).decodeAudioData(bytes);
      return JSON.stringify([...sound.getChannelData(0).slice(0, {3 * AUDIO.rate})]);
    }}""")
    assert np.corrcoef(json.loads(decoded), AUDIO.samples[: 3 * AUDIO.rate])[0, 1] > 0.95


def picture(frame):
    figure = Figure(MOTION)
    moment, slides = figure[frame : frame + 1]
    painter = Painter(figure.mannequin.mesh, (200, 200), figure.views["whole"], SCENE["yaw"])
    return np.array(painter.paint(figure.mannequin.matrices(moment)[0], slides[0]))


@contextmanager
def serving(page):
    """A loopback server for one page, and the reports that the page posts back."""
    reports = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path != "/":
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            return self.wfile.write(page.encode())

        def do_POST(self):
            if self.path == "/":
                reports.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_error(204)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield server.server_port, reports
        finally:
            server.shutdown()


def test_firefox_seeks_to_the_end(player, tmp_path):
    firefox = shutil.which("firefox-esr") or shutil.which("firefox")
    if firefox is None:
        pytest.skip("Firefox is not installed")
    report = "(result) => fetch('/', { method: 'POST', body: JSON.stringify(result) })"
    script = f"<script>({SEEK_NEAR_THE_END})().catch(String).then({report})</script>"
    with serving(player.read_text() + script) as (port, reports):
        preferences = {
            "media.autoplay.default": 0,
            # Whatever else Firefox asks for goes to our server too, and so nowhere.
            "network.proxy.type": 1,
            **{f"network.proxy.{kind}": "127.0.0.1" for kind in ("http", "ssl")},
            **{f"network.proxy.{kind}_port": port for kind in ("http", "ssl")},
            "network.proxy.allow_bypass": False,
            "network.proxy.failover_direct": False,
            "network.captive-portal-service.enabled": False,
            "network.connectivity-service.enabled": False,
        }
        lines = (
            f'user_pref("{name}", {json.dumps(value)});' for name, value in preferences.items()
        )
        (tmp_path / "user.js").write_text("\n".join(lines))
        command = [firefox, "--headless", "--no-remote", "--profile", tmp_path]
        with subprocess.Popen([*command, f"http://127.0.0.1:{port}/"]) as browser:
            try:
                assert reports.get(timeout=60) == PLAYS_ON
            finally:
                browser.terminate()
