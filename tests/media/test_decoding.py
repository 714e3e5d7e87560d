import socket

import numpy as np
import pytest
from support.recordings import SPEECH, drawn_face, silence, write_recording

from mm_bert import InputError
from mm_bert.media.decoding import duration_of, pictures, read_sound
from mm_bert.media.recording import Recording, as_waveform


def assert_same_sound(actual, expected, tolerance=0.25):
    """Lossy codecs change the samples, and may add a little at the end."""
    assert -100 <= len(actual) - len(expected) < 2000
    length = min(len(actual), len(expected))
    assert np.linalg.norm(actual[:length] - expected[:length]) < tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("suffix", "rate", "stereo"),
    [("wav", 8000, False), ("wav", 22050, True), ("mp3", 32000, True), ("flac", 96000, False), ("opus", 48000, True),
     ("m4a", 44100, False), ("mp4", 32000, True), ("mov", 48000, False), ("webm", 48000, False)],
)  # fmt: skip
def test_every_format_gives_the_same_sound_whole_or_in_part(tmp_path, suffix, rate, stereo):
    path = write_recording(tmp_path / f"talk.{suffix}", rate=rate, stereo=stereo)
    whole = read_sound(Recording(path))
    assert_same_sound(whole, SPEECH)
    part = read_sound(Recording(path, 1.75, 2.5))
    assert len(part) == 12000
    # WebM's timestamps are whole milliseconds, so loudness is compared and not samples.
    assert_same_sound(*(sound.reshape(-1, 400).std(axis=1) for sound in (part, whole[28000:40000])))


def test_a_channel_can_be_chosen(tmp_path):
    path = write_recording(tmp_path / "call.wav", np.stack([SPEECH, SPEECH[::-1]]))
    assert_same_sound(read_sound(Recording(path, channel=1)), SPEECH[::-1], 0.05)
    with pytest.raises(InputError, match="call.wav has no channel 2: it has 2"):
        read_sound(Recording(path, channel=2))


@pytest.mark.parametrize("samples", [SPEECH, (SPEECH * 32768).astype(np.int16), np.stack([SPEECH] * 2, axis=1)])
def test_a_waveform_in_memory(samples):
    assert_same_sound(read_sound(Recording(as_waveform(samples, 16000), 1.5)), SPEECH[24000:], 0.001)


@pytest.mark.parametrize(("samples", "rate"), [(SPEECH, None), (SPEECH * 32768, 16000), ([np.nan], 16000)])
def test_a_waveform_that_would_be_misread_is_refused(samples, rate):
    with pytest.raises(InputError, match="waveform"):
        as_waveform(samples, rate)


def test_sound_that_starts_late_stays_in_step_with_the_pictures(tmp_path):
    path = write_recording(tmp_path / "late.mov", pictures=[drawn_face()] * 20, delay=1)
    onset, original = (np.argmax(abs(sound) > 0.05) / 16000 for sound in (read_sound(Recording(path)), SPEECH))
    assert onset == pytest.approx(1 + original, abs=0.03)


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_a_phones_rotation_is_undone(tmp_path, rotation):
    stored = np.rot90(drawn_face(), -rotation // 90)
    path = write_recording(tmp_path / "phone.mp4", None, pictures=[stored] * 5, rotation=rotation)
    assert np.abs(next(pictures(Recording(path), 3)) - drawn_face().astype(float)).mean() < 3


def test_a_variable_frame_rate_is_sampled_by_time(tmp_path):
    shades = [np.full((32, 32, 3), 40 * index, np.uint8) for index in range(6)]
    path = write_recording(tmp_path / "phone.mp4", silence(3), pictures=shades, times=[0, 0.05, 0.1, 1.4, 1.5, 2.6])
    assert [round(picture.mean() / 40) for picture in pictures(Recording(path), 2)] == [2, 2, 2, 4, 4, 5]
    assert [round(picture.mean() / 40) for picture in pictures(Recording(path, 1, 2), 2)] == [2, 4]


@pytest.mark.parametrize("suffix", ["mp4", "flac", "webm"])
def test_a_truncated_file_is_named(tmp_path, suffix):
    path = write_recording(tmp_path / f"cut.{suffix}", np.tile(SPEECH, 3))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=f"cut.{suffix} is (damaged|truncated)"):
        read_sound(Recording(path))


@pytest.mark.parametrize(
    ("start", "end", "message"), [(9, None, "nothing from 9 s"), (0, 3000, "in seconds"), (2, 1, "later end")]
)
def test_times_outside_the_recording_are_refused(tmp_path, start, end, message):
    with pytest.raises(InputError, match=message):
        duration_of(Recording(write_recording(tmp_path / "talk.wav"), start, end))


def test_a_playlist_under_a_recordings_name_opens_nothing_else(tmp_path):
    write_recording(tmp_path / "secret.wav")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        playlists = {
            "a.mp4": "ffconcat version 1.0\nfile secret.wav\n",
            "b.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n",
        }
        for name, playlist in playlists.items():
            (tmp_path / name).write_text(playlist)
            with pytest.raises(InputError, match="not a recording"):
                read_sound(Recording(tmp_path / name))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
