import base64
import io
import subprocess

import numpy as np
import pytest
import soundfile
from PIL import Image, ImageColor

from kinesica import read_motion
from kinesica.gesture.data.body import find_body
from kinesica.gesture.data.synthetic import synthetic_take
from kinesica.gesture.render.figure import pose_figure
from kinesica.gesture.render.frames import contact_sheet, draw_frames
from kinesica.gesture.render.mannequin import SHIRT, SKIN
from kinesica.gesture.render.page import write_page
from kinesica.gesture.render.video import write_video

AUDIO, MOTION = synthetic_take(3, seed=0)
BODY = find_body([MOTION])


def picture(frame, size):
    return np.array(draw_frames(MOTION[frame : frame + 1], size=size, body=BODY)[0], dtype=float)


def mismatch(first, second):
    """The share of pixels that plainly differ."""
    return (np.abs(first - second).max(axis=-1) > 60).mean()


def test_the_figure_passes_through_the_skeletons_joints():
    joints = BODY.track(MOTION)[:, [*BODY.shoulders, *BODY.elbows, *BODY.wrists]].numpy()
    gaps = np.linalg.norm(joints[:, :, None] - pose_figure(MOTION).points[:, None], axis=-1)
    assert gaps.max(axis=0).min(axis=1).max() < 1e-5


def test_pictures_show_a_body_with_volume():
    assert len(draw_frames(MOTION, fps=2, size=32)) == 6
    assert contact_sheet(MOTION, count=3, size=32).size == (96, 64)
    pixels = picture(0, 150)  # a centimetre each
    assert pixels[75, 75].tolist() == list(ImageColor.getrgb(SHIRT[2]))
    assert (pixels == ImageColor.getrgb(SKIN[2])).all(axis=-1).sum() > 150


def test_real_skeletons_get_a_figure_of_human_size(data):
    for file in [*data.glob("zeggs_*/*.bvh"), *data.glob("beat2/*/*.npz")]:
        assert 0.6 < pose_figure(read_motion(file)[:60]).points[0, :, 1].max() < 0.9


def test_the_player_paints_what_pillow_paints_in_step_with_the_sound(page, tmp_path):
    title, requests, errors = "<script>alert(1)</script>", [], []
    write_page(MOTION, AUDIO, tmp_path / "take.html", title=title)
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", errors.append)
    page.goto((tmp_path / "take.html").as_uri())
    page.add_style_tag(content="canvas { flex: none; width: 300px; height: 300px }")
    page.wait_for_function("audio.duration === 3")
    page.evaluate("audio.currentTime = 2")
    page.wait_for_function("shown === [2, figure.yaw, 300, 300].join()")
    png = base64.b64decode(page.evaluate("canvas.toDataURL()").partition(",")[2])
    shown = np.array(Image.open(io.BytesIO(png)).convert("RGB"))
    assert mismatch(shown, picture(60, 300)) < 0.01 < mismatch(shown, picture(0, 300))

    page.keyboard.press("Space")
    page.wait_for_function("audio.currentTime > 2")
    assert page.inner_text("h1") == title
    assert not errors
    assert all(url.startswith(("file:", "data:")) for url in requests)


def test_a_video_has_every_frame_and_the_speech(tmp_path):
    ffmpeg = pytest.importorskip("imageio_ffmpeg").get_ffmpeg_exe()
    write_video(MOTION, AUDIO, tmp_path / "take.mp4", size=96)
    decode = [ffmpeg, "-i", "take.mp4", "take.wav", "-pix_fmt", "rgb24", "take.rgb"]
    subprocess.run(decode, cwd=tmp_path, check=True, capture_output=True)
    frames = np.fromfile(tmp_path / "take.rgb", np.uint8).reshape(-1, 96, 96, 3)
    assert len(frames) == 90
    assert mismatch(frames[60], picture(60, 96)) < 0.005
    sound = soundfile.read(tmp_path / "take.wav")[0][: len(AUDIO.samples)]
    assert np.corrcoef(sound, AUDIO.samples)[0, 1] > 0.95
