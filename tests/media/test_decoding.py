import socket

import av
import numpy as np
import pytest
from support.recordings import SPEECH, drawn_face, silence, write_recording

from mm_bert import InputError
from mm_bert.media.decoding import duration_of, read_sound
from mm_bert.media.pictures import pictures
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


def brightening(seconds):
    """Five pictures a second, each 20 times as bright as its time."""
    return [np.full((64, 64, 3), round(20 * index / 5), np.uint8) for index in range(5 * seconds)]


def remuxed(source, target, later_by=0, **tags):
    with av.open(source) as old, av.open(target, "w") as new:
        streams = {stream: new.add_stream_from_template(stream) for stream in old.streams}
        for stream in streams.values():
            stream.metadata.update(tags)
        for packet in old.demux():
            if packet.pts is not None:
                shift = int(later_by / packet.time_base)
                packet.pts, packet.dts = packet.pts + shift, None if packet.dts is None else packet.dts + shift
                packet.stream = streams[packet.stream]
                new.mux(packet)
    return target


@pytest.mark.parametrize(("first", "suffix"), [("mp4", "mkv"), ("opus", "ogg")])
def test_a_clock_that_starts_late_adds_no_time(tmp_path, first, suffix):
    late = remuxed(write_recording(tmp_path / f"talk.{first}"), tmp_path / f"late.{suffix}", later_by=200)
    assert duration_of(Recording(late)) == pytest.approx(len(SPEECH) / 16000, abs=0.15)
    assert len(read_sound(Recording(late, 1, 3))) == 32000


def test_a_cut_of_a_camcorders_file_has_its_own_pictures(tmp_path):
    video = write_recording(tmp_path / "talk.mp4", np.resize(SPEECH, 12 * 16000), pictures=brightening(12))
    cut = Recording(remuxed(video, tmp_path / "cam.mts"), 7, 10)
    assert [each.mean() / 20 for each in pictures(cut, 1)] == pytest.approx([7.5, 8.5, 9.5], abs=0.35)


def test_joined_files_and_stray_bytes_lose_no_sound(tmp_path):
    part = write_recording(tmp_path / "part.mp3").read_bytes()
    (tmp_path / "joined.mp3").write_bytes(part * 2)
    assert len(read_sound(Recording(tmp_path / "joined.mp3"))) == pytest.approx(2 * len(SPEECH), abs=3000)
    assert duration_of(Recording(tmp_path / "joined.mp3")) == pytest.approx(2 * len(SPEECH) / 16000, abs=0.25)
    tagged = remuxed(write_recording(tmp_path / "talk.opus"), tmp_path / "talk.ogg", DURATION="about a minute")
    assert_same_sound(read_sound(Recording(tagged)), SPEECH)


def test_a_tag_that_is_not_utf_8_does_no_harm(tmp_path):
    content = write_recording(tmp_path / "talk.wav").read_bytes()
    (tmp_path / "talk.wav").write_bytes(content.replace(b"Lavf", b"L\xe4\xfff"))
    assert b"Lavf" in content
    assert_same_sound(read_sound(Recording(tmp_path / "talk.wav")), SPEECH)


def test_channels_that_would_cancel_do_not(tmp_path):
    assert_same_sound(
        read_sound(Recording(write_recording(tmp_path / "talk.wav", np.stack([SPEECH, -SPEECH])))), SPEECH
    )


def test_the_default_track_and_its_centre_channel_are_heard(tmp_path):
    with av.open(tmp_path / "film.mkv", "w") as container:
        streams = [container.add_stream("flac", rate=16000, layout="5.1") for _ in range(2)]
        streams[0].disposition, streams[1].disposition = 0, av.stream.Disposition.default.value
        for level, stream in enumerate(streams):
            channels = np.zeros((6, len(SPEECH)), np.float32)
            channels[2] = level * SPEECH
            frame = av.AudioFrame.from_ndarray(channels, "fltp", "5.1")
            frame.sample_rate, frame.pts = 16000, 0
            container.mux(stream.encode(frame) + stream.encode(None))
    assert_same_sound(read_sound(Recording(tmp_path / "film.mkv")), SPEECH)


def written_video(path, picture, pixel_format="yuv420p", prepare=lambda stream: None):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate=5, width=picture.shape[1], height=picture.shape[0])
        stream.cctx.pix_fmt = pixel_format
        prepare(stream)
        for _ in range(5):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode(None))
    return next(pictures(Recording(path), 1)).astype(float)


def test_a_mirrored_video_is_shown_as_a_player_shows_it(tmp_path):
    picture = np.zeros((32, 64, 3), np.uint8)
    picture[:16, :16] = 255
    shown = written_video(
        tmp_path / "selfie.mp4", picture, prepare=lambda video: video.set_display_rotation(0, hflip=True)
    )
    assert np.abs(shown - picture[:, ::-1]).mean() < 5


def test_hdr_is_mapped_to_the_normal_range(tmp_path):
    def as_pq(stream):
        stream.cctx.color_trc, stream.cctx.color_primaries = 16, 9

    # In PQ, a quarter of the range is 5 nits, and 58% is the white of paper.
    dark, white = (
        written_video(tmp_path / "hdr.mp4", np.full((32, 32, 3), level, np.uint8), "yuv420p10le", as_pq)
        for level in (64, 148)
    )
    assert dark.mean() < 50 and white.mean() > 150  # unmapped, they stay at 64 and 148


def test_any_cut_of_an_mpeg_file(tmp_path):
    generator = np.random.default_rng(0)
    with av.open(tmp_path / "old.mpg", "w") as container:
        stream = container.add_stream("mpeg2video", rate=25, width=64, height=64)
        stream.cctx.gop_size = 100
        for index in range(300):
            picture = (0.8 * index + generator.normal(0, 4, (64, 64, 3))).clip(0, 255).astype(np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode(None))
    for start in range(1, 10, 2):
        shown = [each.mean() / 20 for each in pictures(Recording(tmp_path / "old.mpg", start, start + 2), 1)]
        assert shown == pytest.approx([start + 0.5, start + 1.5], abs=0.3)
