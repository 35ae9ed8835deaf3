import io
import wave

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import wavfile

from kinesica import InputError
from kinesica.gesture.data.pipe import read_pipe

TONE = 0.5 * np.sin(np.arange(401) / 5)
WHOLE = (TONE * 32768).astype("<i2")


class Trickle(io.RawIOBase):
    """Gives at most `size` bytes to each read, as a pipe may."""

    def __init__(self, data, size):
        self.file, self.size = io.BytesIO(data), size

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.file.readinto(memoryview(buffer)[: self.size])


def heard(data, size=1000, **settings):
    pieces = list(read_pipe(io.BufferedReader(Trickle(data, size)), **settings))
    rates = dict.fromkeys(piece.rate for piece in pieces)
    return {r: np.concatenate([p.samples for p in pieces if p.rate == r]) for r in rates}


def wav(rate, samples):
    file = io.BytesIO()
    wavfile.write(file, rate, samples)
    return file.getvalue()


@given(st.integers(1, 300), st.sampled_from([b"\0\0\0\0", b"\2\0\0\0", b"\xff\xff\xff\xff"]))
def test_wavs_in_a_row_are_read_however_they_are_cut_and_whatever_length_they_state(size, length):
    first = wav(22050, WHOLE)
    file = io.BytesIO()
    with wave.open(file, "wb") as deep:
        deep.setparams((1, 3, 48000, 0, "NONE", ""))
        deep.writeframes((TONE * 2**31).astype("<i4").view("u1").reshape(-1, 4)[:, 1:].tobytes())
    stereo = wav(8000, np.c_[1.5 * TONE, 0.5 * TONE].astype(np.float32))
    sound = heard(first[:40] + length + first[44:] + file.getvalue() + stereo, size)
    assert list(sound) == [22050, 48000, 8000]
    for samples in sound.values():
        assert samples == pytest.approx(TONE, abs=1e-4)


def test_raw_samples_are_read_as_stated():
    assert heard(WHOLE.tobytes() + b"\1", 7, rate=16000)[16000] == pytest.approx(TONE, abs=1e-4)
    both = TONE.repeat(2).astype("<f4").tobytes()
    assert heard(both, rate=8000, channels=2, format="f32le")[8000] == pytest.approx(TONE)
    assert heard(b"") == {}


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (WHOLE.tobytes(), {}, "state its rate"),
        (b"OggS" + bytes(50), {"rate": 16000}, "compressed"),
        (wav(16000, WHOLE)[:30], {}, "cut short"),
        (wav(16000, WHOLE).replace(b"\1\0\1\0", b"\x55\0\1\0", 1), {}, "compressed"),
        (wav(100, WHOLE), {}, "sample rate of 100"),
        (b"", {"rate": 16}, "rate must be"),
        (b"", {"format": "mp3"}, "format must be one of"),
    ],
    ids=range(7),
)
def test_what_cannot_be_heard_is_refused(data, settings, message):
    with pytest.raises(InputError, match=message):
        heard(data, **settings)
