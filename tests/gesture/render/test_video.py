import av
import numpy as np

from kinesica.gesture.data.audio import read_audio
from kinesica.gesture.data.body import find_body
from kinesica.gesture.data.synthetic import synthetic_take
from kinesica.gesture.render.frames import each_frame
from kinesica.gesture.render.video import write_video


def test_a_video_has_every_frame_and_the_speech_in_time(tmp_path):
    audio, motion = synthetic_take(2, seed=0)
    body, path = find_body([motion]), tmp_path / "take: 1%d.mp4"
    audio.save(tmp_path / "speech.wav")
    write_video(motion, tmp_path / "speech.wav", path, body, size=96)
    with av.open(path) as container:
        frames = list(container.decode(video=0))
    np.testing.assert_allclose([frame.time for frame in frames], np.arange(60) / 30, atol=1e-6)
    painted = np.array(next(each_frame(motion[40:], 96, body)), dtype=float)
    differences = np.abs(frames[40].to_ndarray(format="rgb24") - painted).max(axis=-1)
    assert (differences > 60).mean() < 0.005
    sound = read_audio(path).samples[: len(audio.samples)]
    assert np.corrcoef(sound, audio.samples)[0, 1] > 0.95
