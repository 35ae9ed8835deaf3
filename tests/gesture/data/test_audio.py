import io
import struct
import tracemalloc
from fractions import Fraction

import av
import numpy as np
import pytest
import soundfile
from scipy.signal import chirp, correlate, resample_poly

from kinesica.base.errors import InputError
from kinesica.gesture.data.audio import Audio, add_track, read_audio
from kinesica.gesture.data.prosody import read_prosody

RATE = 16_000
WHOLE = (12_000 * chirp(np.arange(3 * RATE) / RATE, 100, 3, 900)).astype("<i2")
SWEEP = Audio(WHOLE / np.float32(32768), RATE)
PCM = WHOLE.tobytes()
INFO = b"LIST" + struct.pack("<I", 1012) + b"INFOICMT" + struct.pack("<I", 1000) + b"\xe9" * 1000
ID3 = b"ID3\3\0\0\0\0\7\x68" + bytes(1000)


def wav(data, stated=None, rate=RATE):
    stated = len(data) if stated is None else stated
    fields = (min(stated + 36, 2**32 - 1), b"WAVEfmt ", 16, 1, 1, rate, 2 * rate, 2, 16)
    return struct.pack("<4sI8sIHHIIHH4sI", b"RIFF", *fields, b"data", stated) + data


def lag(audio):
    """The seconds by which `audio` is behind the sweep."""
    samples = resample_poly(audio.samples, RATE, audio.rate)
    return (correlate(samples, SWEEP.samples).argmax() + 1 - len(WHOLE)) / RATE


def film(delay=None):
    """An MP4 of 4 s, in which the sweep begins after `delay` seconds, if at all."""
    file = io.BytesIO()
    with av.open(file, "w", "mp4") as container:
        video = container.add_stream("mpeg4", 1, width=16, height=16)
        sound = [] if delay is None else add_track(container, SWEEP.rate, [SWEEP.samples], "aac")
        for picture in [*(av.VideoFrame(16, 16) for _ in range(4)), None]:
            container.mux(video.encode(picture))
        for packet in sound:
            packet.pts = packet.dts = packet.pts + round(Fraction(delay) / packet.time_base)
            container.mux(packet)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, *times, name="sound"):
        (tmp_path / name).write_bytes(content)
        return read_audio(tmp_path / name, *times)

    return read


@pytest.mark.parametrize("channels", [1, 2, 5])
@pytest.mark.parametrize(
    ("name", "subtype", "endian", "tolerance"),
    [
        *(
            ("a.wav", subtype, endian, 0)
            for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW")
            for endian in ("LITTLE", "BIG")
        ),
        ("a.flac", "PCM_24", None, 0),
        ("a.aiff", "PCM_16", None, 0),
        ("a.rf64", "PCM_16", None, 0),
        ("a.ogg", "VORBIS", None, 1e-6),
    ],
)
def test_samples_are_those_of_libsndfile(tmp_path, name, subtype, endian, tolerance, channels):
    sound = np.outer(SWEEP.samples, np.linspace(1, 0.5, channels))
    soundfile.write(tmp_path / name, sound, RATE, subtype, endian)
    theirs = soundfile.read(tmp_path / name, dtype="float32", always_2d=True)[0]
    expected = theirs @ np.full(channels, 1 / channels, np.float32)
    np.testing.assert_allclose(read_audio(tmp_path / name).samples, expected, 0, tolerance)


@pytest.mark.parametrize("format", ["WAV", "FLAC", "AIFF", "MP3", "M4A", "OGG", "WEBM"])
@pytest.mark.parametrize("rate", [RATE, 44_100])
def test_no_encoder_delays_the_sound(read, caplog, format, rate):
    audio = Audio(resample_poly(SWEEP.samples, rate, RATE), rate)
    heard = read(audio.encode(format))
    assert abs(lag(heard)) < 0.001
    assert heard.duration == pytest.approx(3, abs=0.02)
    assert not caplog.text


def test_saved_sound_is_exact_for_another_reader(tmp_path):
    for name in ("a.wav", "a.flac", "a.aiff"):
        SWEEP.save(tmp_path / name)
        assert np.array_equal(soundfile.read(tmp_path / name, dtype="int16")[0], WHOLE)
    with pytest.raises(InputError, match="Unknown sound format 'txt'"):
        SWEEP.save(tmp_path / "a.txt")


def test_raw_aac_loses_its_priming_and_says_if_it_breaks_off(read, caplog):
    file = io.BytesIO()
    with av.open(file, "w", "adts") as container:
        container.mux(list(add_track(container, SWEEP.rate, [SWEEP.samples], "aac")))
    assert lag(read(file.getvalue())) == 0
    assert not caplog.text
    read(file.getvalue()[:-3000])
    assert "it breaks off after 2." in caplog.text


@pytest.mark.parametrize("delay", [0, 0.5])
def test_the_sound_of_a_video_is_timed_from_its_first_picture(read, delay):
    assert lag(read(film(delay))) == pytest.approx(delay, abs=0.001)


STREAMED = {
    "no length": wav(PCM, 0),
    "the largest length": wav(PCM, 2**32 - 1),
    "espeak's length": wav(PCM, 0x7FFF_F000),
    "the first piece's length": wav(PCM, 8000),
    "joined": wav(PCM[:8000]) + wav(PCM[8000:8002]) + wav(PCM[8002:]),
    "joined without lengths": wav(PCM[:8000], 0x7FFF_F000) + wav(PCM[8000:], 0),
    "joined after half a sample": wav(PCM[:8001], 0) + wav(PCM[8000:]),
    "joined with metadata": wav(PCM[:8000]) + INFO + wav(PCM[8000:]) + INFO,
    "LIST": wav(PCM) + INFO,
    "LIST after no length": wav(PCM, 0) + INFO,
    "LIST cut short": wav(PCM) + INFO[:-9],
    "id3 chunk after a short length": wav(PCM, 8000) + b"id3 " + struct.pack("<I", len(ID3)) + ID3,
    "unknown chunk": wav(PCM) + b"_PMX" + struct.pack("<I", 2000) + bytes(2000),
    "bare ID3": wav(PCM) + ID3,
    "ID3v1 after no length": wav(PCM, 0) + b"TAG" + bytes(125),
    "padding": wav(PCM) + bytes(100),
}


@pytest.mark.parametrize("kind", STREAMED)
def test_a_wav_is_read_whole_and_without_its_metadata(read, caplog, kind):
    assert np.array_equal(read(STREAMED[kind]).samples, SWEEP.samples)
    assert not caplog.text


def test_joined_wavs_may_differ_in_rate(read):
    heard = read(wav(PCM[: 2 * RATE]) + wav(WHOLE[RATE::2].tobytes(), rate=RATE // 2))
    assert (heard.rate, heard.duration) == (RATE, 3)
    assert np.corrcoef(heard.samples, SWEEP.samples)[0, 1] > 0.999


@pytest.mark.parametrize("format", ["AIFF", "FLAC", "MP3", "M4A", "OGG", "WEBM"])
def test_joined_files_are_read_whole(read, format):
    assert 5.99 < read(SWEEP.encode(format) * 2).duration < 6.15


def test_an_aiff_from_a_pipe_states_no_lengths(read):
    whole = SWEEP.encode("AIFF")
    piped = bytearray(whole)
    for place in (4, whole.index(b"COMM") + 10, whole.index(b"SSND") + 4):
        piped[place : place + 4] = bytes(4)
    assert np.array_equal(read(piped).samples, read(whole).samples)


def test_channels_in_opposite_phase_do_not_cancel(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.c_[WHOLE, -WHOLE], RATE)
    assert np.array_equal(read_audio(tmp_path / "a.wav").samples, SWEEP.samples)


@pytest.mark.parametrize("format", ["WAV", "AIFF", "MP3", "OGG", "WEBM"])
def test_a_file_that_is_cut_short_says_so(read, caplog, format):
    content = SWEEP.encode(format)
    assert 0.9 < read(content[: len(content) * 2 // 3]).duration < 2.3
    assert "sound is cut short" in caplog.text


def test_sound_after_a_gap_stays_in_time(read, caplog):
    content = SWEEP.encode("OGG")
    middle = len(content) // 2
    heard = read(content[:middle] + bytes(100) + content[middle + 100 :])
    assert np.corrcoef(heard.clip(2.2, 2.9).samples, SWEEP.clip(2.2, 2.9).samples)[0, 1] > 0.95
    assert "has a gap of 1.0 s at 1.0 s" in caplog.text


@pytest.mark.parametrize("format", ["WAV", "FLAC", "MP3"])
def test_part_of_a_file_is_that_part(read, format):
    content = Audio(np.tile(SWEEP.samples, 12), RATE // 2).encode(format)
    whole = read(content)
    for times in [(0, 0.5), (1.01, 2.5), (65.3, 66), (71, 80), (90, 91), (200, 201)]:
        np.testing.assert_allclose(read(content, *times).samples, whole.clip(*times).samples)
    for name, times in {"start": (-1, 2), "stop": (2, 1)}.items():
        with pytest.raises(InputError, match=f"^{name} must"):
            read(content, *times)


def test_memory_does_not_follow_a_file_of_which_part_is_read(tmp_path):
    (tmp_path / "a.wav").write_bytes(wav(PCM * 200, 0))
    tracemalloc.start()
    read_audio(tmp_path / "a.wav", 590, 595)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(PCM) * 200 / 3


def test_only_the_named_file_is_opened(read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SWEEP.save("other.mp3")
    hls = "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nother.mp3\n#EXT-X-ENDLIST\n"
    for name, text in {"a.wav": "ffconcat version 1.0\nfile other.mp3\n", "a.m3u8": hls}.items():
        with pytest.raises(InputError, match="it is a playlist, not sound"):
            read(text.encode(), name=name)
    for name in ("concat:other.mp3", "file:other.mp3", "%d.wav"):
        (tmp_path / name).write_bytes(wav(PCM[: 2 * RATE]))
        assert read_audio(name).duration == 1


def test_refusals_name_the_cause(tmp_path):
    mp3, flac, m4a = map(SWEEP.encode, ["MP3", "FLAC", "M4A"])
    nan = io.BytesIO()
    soundfile.write(nan, np.append(SWEEP.samples[:8000], np.nan), RATE, "FLOAT", format="WAV")
    refusals = {
        "text.wav": (b"hello", "not readable as sound"),
        "nothing.wav": (b"", "it is an empty file"),
        "photo.wav": (b"\x89PNG\r\n\x1a\n" + bytes(99), "it is an image, not sound"),
        "lfs.wav": (b"version https://git-lfs.github.com/spec/v1\n", "it is a Git LFS pointer"),
        "error.mp3": (b'{"error": "no credit"}', "it is a JSON file, not sound"),
        "mute.mp4": (film(), "it is a video without sound"),
        "cut.flac": (flac[: len(flac) // 2], "not readable past"),
        "cut.m4a": (m4a[: len(m4a) // 2], "not readable: it is damaged, or cut short"),
        "hole.mp3": (mp3[:9000] + bytes(2000) + mp3[11_000:], r"not readable past 1.\d s"),
        "header.wav": (wav(PCM)[:30], "its WAV header is damaged"),
        "empty.wav": (wav(b""), "it holds no sound"),
        "nan.wav": (nan.getvalue(), "the sample at 0.500 s"),
        "slow.wav": (wav(PCM, rate=100), "a sample rate of 100"),
    }
    for name, (content, cause) in refusals.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=f"{name}: {cause}"):
            read_prosody(tmp_path / name)
    with pytest.raises(InputError, match="no such file"):
        read_prosody(tmp_path / "absent.wav")


@pytest.mark.parametrize("format", ["WAV", "FLAC", "MP3", "M4A", "OGG", "WEBM"])
def test_random_damage_is_read_or_refused(read, format):
    rng, clean = np.random.default_rng(0), SWEEP.clip(0, 0.3).encode(format)
    for _ in range(40):
        content = np.frombuffer(clean, np.uint8).copy()
        content[rng.integers(0, rng.choice([60, len(clean)]), 3)] = rng.integers(0, 256, 3)
        try:
            assert read(content.tobytes(), 0, 1).samples.dtype == np.float32
        except InputError as refusal:
            assert "\n" not in str(refusal)  # noqa: PT017


def test_sound_in_memory_may_be_whole_numbers_or_a_list_at_a_rate_of_any_type():
    for samples, rate in (
        (WHOLE.astype(np.int16), float(RATE)),
        (list(SWEEP.samples), np.int64(RATE)),
    ):
        assert Audio(samples, rate).encode() == SWEEP.encode()
    assert SWEEP.clip(-1, 0.5).duration == 0.5
    with pytest.raises(InputError, match="one channel"):
        Audio(np.zeros((10, 2)), RATE)
