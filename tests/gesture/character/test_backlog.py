import numpy as np
import pytest

from kinesica.gesture.character.backlog import FRAME, RATE, Backlog
from kinesica.gesture.data.audio import Audio


def heard(arrivals, frames):
    """What each frame begins with, if `arrivals` gives the seconds of sound that precede some.

    The sound is a clock, in which no voice is heard: each sample is 1 more than its own time.
    """
    backlog, sent, starts = Backlog(), 0, []
    for frame in range(frames):
        count = round(arrivals.get(frame, 0) * RATE)
        backlog.add(Audio(1 + np.arange(sent, sent + count, dtype=np.float32) / RATE, RATE))
        sent += count
        starts.append(backlog.take(1)[0])
    return np.array(starts) - 1


def test_lines_that_come_in_bursts_are_heard_whole_with_silence_between():
    starts = heard({0: 4, 15: 3, 240: 1}, 300)
    assert starts[:210] == pytest.approx(np.arange(210) / 30, abs=1e-4)
    assert (starts[210:240] == -1).all()
    assert starts[240:270] == pytest.approx(7 + np.arange(30) / 30, abs=1e-4)


@pytest.mark.parametrize("chunk", [1, 3, 7])
def test_a_microphone_is_caught_up_with_after_a_stall(chunk):
    arrivals = {frame: chunk / 30 for frame in range(0, 600, chunk) if not 105 <= frame < 210}
    arrivals[210] += 3.5
    delays = np.arange(600) / 30 - heard(arrivals, 600)
    assert np.abs(delays[:105]).max() < 1e-3
    assert delays[220] == pytest.approx(3.5, abs=1e-3)
    assert np.abs(delays[275:]).max() < 0.06


def test_a_microphone_whose_clock_runs_fast_gains_no_delay():
    starts = heard(dict.fromkeys(range(3000), 1.02 / 30), 3000)
    assert (1.02 * np.arange(3000) / 30 - starts).max() < 0.16


def test_sound_of_any_rate_keeps_its_pitch_and_length():
    backlog = Backlog()
    for rate in (8000, 44_100):
        for piece in np.split(np.sin(2 * np.pi * 200 * np.arange(rate) / rate), 10):
            backlog.add(Audio(piece, rate))
    assert backlog.seconds == pytest.approx(2, abs=0.005)
    for second in backlog.take(60).reshape(2, 30 * FRAME):
        assert np.abs(np.fft.rfft(second)).argmax() == 200


def test_a_head_start_costs_no_speech_and_is_made_up_only_in_a_long_pause():
    times = np.arange(2 * RATE) / RATE
    line = (0.3 * np.sin(2 * np.pi * 150 * times) * np.sin(3 * np.pi * times) ** 2).astype("f")
    breath, pause = (np.zeros(round(seconds * RATE), "f") for seconds in (0.7, 2))
    sound = np.concatenate([line, breath, line, pause, line, pause, pause, line, pause])
    backlog, (start, *pieces) = Backlog(), np.split(sound, range(2 * RATE, len(sound), 3 * FRAME))
    backlog.add(Audio(start, RATE))
    taken, delays = [], []
    for piece in pieces:
        backlog.add(Audio(piece, RATE))
        taken.append(backlog.take(3))
        delays.append(backlog.seconds)
    played = np.concatenate(taken)
    assert np.array_equal(played[: 5 * RATE], sound[: 5 * RATE])
    assert np.array_equal(played[played != 0], sound[sound != 0])
    assert 1 < delays[70] < 1.5
    assert delays[-1] < 0.11
