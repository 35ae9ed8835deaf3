import numpy as np
import parselmouth
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter, resample_poly

from kinesica.gesture.data.audio import Audio
from kinesica.gesture.data.pitch import WINDOW, analyse
from kinesica.gesture.data.prosody import LOUDNESS, PITCH, ProsodyStream, prosody_of, read_prosody
from kinesica.gesture.data.synthetic import synthetic_take

RATE = 16_000
SPEECH = synthetic_take(8, seed=0)[0]
PROSODY = prosody_of(SPEECH)


def buzz(hertz, seconds, rate=RATE):
    phase = 2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate
    return sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 6)) / 10


def distance(prosody):
    return float((prosody - PROSODY[: len(prosody)]).square().mean().sqrt())


@pytest.mark.parametrize("rate", [8000, 22_050, 48_000])
@pytest.mark.parametrize("hertz", [70, 133, 220, 480])
def test_a_tone_has_its_own_pitch(hertz, rate):
    _, octaves, strengths = analyse(buzz(hertz, WINDOW, rate)[None], rate)
    assert 2 ** octaves[strengths > 0.95].max() == pytest.approx(hertz, rel=0.01)


def test_a_change_of_voice_has_its_own_size():
    sound = np.concatenate([buzz(50, 1) / 1000, buzz(200, 1), buzz(300, 0.2) / 2])
    last = prosody_of(Audio(sound, RATE))[63]
    assert last[PITCH] == pytest.approx(np.log2(1.5), abs=0.08)
    assert last[LOUDNESS] == pytest.approx(1 - 6 / 30, abs=0.03)


def test_speech_agrees_with_praat():
    sound, times = parselmouth.Sound(SPEECH.samples, RATE), np.arange(len(PROSODY)) / 30
    pitch, intensity = sound.to_pitch(), sound.to_intensity()
    octaves = np.log2([pitch.get_value_at_time(time) for time in times])
    decibels = np.array([intensity.get_value(time) for time in times])
    voiced = np.isfinite(octaves) & (PROSODY[:, LOUDNESS].numpy() > 0)
    assert np.corrcoef(PROSODY[voiced, PITCH], octaves[voiced])[0, 1] > 0.8
    assert np.corrcoef(PROSODY[voiced, LOUDNESS], decibels[voiced])[0, 1] > 0.8


@given(st.lists(st.integers(0, 2 * RATE), max_size=12), st.sampled_from([16_000, 11_025]))
def test_a_stream_gives_the_files_frames_half_a_window_late(cuts, rate):
    samples, stream, frames, heard = SPEECH.samples[: 2 * RATE], ProsodyStream(rate), [], 0
    for chunk in np.split(samples, sorted(cuts)):
        frames += stream.push(chunk)
        heard += len(chunk)
        assert len(frames) >= (heard / rate - WINDOW / 2) * 30 - 0.01
    assert torch.stack([*frames, *stream.finish()]).equal(prosody_of(Audio(samples, rate)))


@pytest.mark.parametrize(
    ("name", "rate", "channels", "gain", "tolerance"),
    [
        ("a.wav", 16_000, 1, 4, 0.001),
        ("a.wav", 8000, 1, 1, 0.01),
        ("a.wav", 96_000, 6, 1, 0.01),
        ("quiet.flac", 44_100, 2, 0.05, 0.02),
        ("a.ogg", 22_050, 1, 1, 0.03),
        ("a.MP3", 48_000, 2, 1, 0.03),
    ],
)
def test_encoding_and_level_hardly_matter(tmp_path, name, rate, channels, gain, tolerance):
    samples = gain * resample_poly(SPEECH.samples[: 4 * RATE], rate, RATE)
    soundfile.write(tmp_path / name, np.tile(samples[:, None], channels), rate)
    prosody = read_prosody(tmp_path / name)
    assert len(prosody) == 120
    assert distance(prosody) < tolerance


WHITE = np.random.default_rng(0).normal(0, 0.02, 10 * RATE)
ROOMS = {
    "silence": 0 * WHITE,
    "offset": 0 * WHITE + 0.1,
    "hiss": WHITE,
    "rumble": lfilter([0.1], [1, -0.995], WHITE),
    "mains hum": WHITE / 10 + buzz(100, 10) / 5,
}


@pytest.mark.parametrize("room", ROOMS)
def test_an_empty_room_is_silence(room):
    assert not prosody_of(Audio(ROOMS[room], RATE)).any()


@pytest.mark.parametrize("room", ROOMS)
def test_a_room_falls_silent_after_speech(room):
    sound = ROOMS[room] / 10 + np.pad(SPEECH.samples[: 5 * RATE], (0, 5 * RATE))
    prosody = prosody_of(Audio(sound, RATE))
    assert distance(prosody[:150]) < 0.1
    assert prosody[152:, LOUDNESS].max() < 0.1
    assert not prosody[200:].any()


@pytest.mark.parametrize(("samples", "frames"), [(0, 0), (1, 1), (700, 1), (801, 2), (16_000, 30)])
def test_prosody_is_as_long_as_the_sound(samples, frames):
    assert prosody_of(Audio(WHITE[:samples], RATE)).shape == (frames, 2)
