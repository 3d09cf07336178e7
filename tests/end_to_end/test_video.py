"""The video sink's pictures and files."""

import os
import re
import shutil
import signal

import numpy as np
import pytest

from clips import FRAMES, SIZE, SMALLER, WHOLE
from folders import digests_in, files_in, sources_run
from media import H264, ffmpeg, largest_difference, make_clip, texture
from playback import EXACT
from publishing import wait_until
from running import graph_of, is_sanitized
from stills import decode, encode, write_files
from videos import PLAIN, last_pictures_of, pictures_of, stream_of, times_of, video_graph

TAGS = ("color_space", "color_range", "color_primaries", "color_transfer")
UNCUT = {"all": {"type": "crop", "input": "frame"}}  # It makes the picture go through RGB.
PATCH = 32
SHEET = (8 * PATCH, 5 * PATCH)


def patches():
    """Even squares of the primaries, black, white and 32 other colours."""
    corners = 255 * np.indices((2, 2, 2)).reshape(3, -1).T
    colors = np.vstack([corners, np.random.default_rng(1).integers(0, 256, (32, 3))]).reshape(5, 8, 3)
    return colors.repeat(PATCH, axis=0).repeat(PATCH, axis=1).astype(np.uint8)


def middles(picture):
    return picture[PATCH // 2 :: PATCH, PATCH // 2 :: PATCH]


def make_patches(path, matrix, color_range, primaries, transfer, pixels):
    family = {"bt470bg": "bt470", "bt2020nc": "bt2020"}.get(matrix, matrix)  # As the filter names it.
    scale = f"scale=out_color_matrix={family}:out_range={color_range}:flags=neighbor+{EXACT}"
    tags = f"colorspace={matrix}:range={color_range}:color_primaries={primaries}:color_trc={transfer}"
    source = f"-f rawvideo -pix_fmt rgb24 -s {SHEET[0]}x{SHEET[1]} -i -"
    encoding = f"-vf {scale},format={pixels},setparams={tags} -c:v libx264 -crf 1"
    ffmpeg(source, encoding, path, stdin=patches().tobytes() * 3)
    return path


def test_colours_and_their_tags_survive(program, tmp_path, backend):
    codings = {
        "sd.mp4": ("smpte170m", "tv", "smpte170m", "smpte170m", "yuv420p"),
        "pal.mp4": ("bt470bg", "tv", "bt470bg", "bt709", "yuv422p"),
        "hd.mp4": ("bt709", "tv", "bt709", "bt709", "yuv420p"),
        "full.mp4": ("bt709", "pc", "bt709", "iec61966-2-1", "yuv420p"),
        "hlg.mp4": ("bt2020nc", "tv", "bt2020", "arib-std-b67", "yuv420p10le"),
    }
    inputs = [make_patches(tmp_path / name, *coding) for name, coding in codings.items()]
    graph = video_graph(UNCUT, direct={"input": "frame"}, rgb={"input": "all"})
    outcome = program.run(graph, *inputs, backend=backend)
    assert outcome.status == 0, outcome.log
    assert re.search(r'sink "rgb": encoding (in software|on the GPU), with', outcome.log)
    for path in inputs:
        videos = [outcome.out / f"{path.name}.{sink}.mp4" for sink in ("direct", "rgb")]
        shown, *results = last_pictures_of([path, *videos], SHEET)
        for video, picture in zip(videos, results, strict=True):
            stream = stream_of(video)
            assert tuple(stream[tag] for tag in TAGS) == codings[path.name][:4]
            assert (stream["codec_name"], stream["profile"]) == ("h264", "High")
            assert largest_difference(middles(picture), middles(shown)) <= 2, video.name


def test_hevc_keeps_ten_bits_and_hdr_tags(program, tmp_path):
    coding = ("bt2020nc", "tv", "bt2020", "smpte2084", "yuv420p10le")
    path = make_patches(tmp_path / "pq.mp4", *coding)
    outcome = program.run(video_graph(out={"input": "frame", "codec": "hevc"}), path)
    video = outcome.out / "pq.mp4.out.mp4"
    stream = stream_of(video)
    assert tuple(stream[key] for key in (*TAGS, "pix_fmt")) == coding
    assert stream["codec_tag_string"] == "hvc1"
    assert largest_difference(middles(pictures_of(video)[0]), middles(pictures_of(path)[0])) <= 2


def test_lossless_keeps_every_value_and_every_time(program, clips, backend):
    names = [
        *("h264_422.mp4", "h264_anamorphic.mp4", "h264_variable_rate.mp4", "h264_turned_90.mp4"),
        *("h264_edit_list.mp4", "h264_b_frames.ts", "h264_late_start.mkv", "h264_raw.h264"),
        *("hevc_10_bits.mp4", "vp9_full_range.webm", "h264_one_frame.mp4"),
    ]
    odd = {"odd": {"type": "crop", "input": "frame", "width": 51, "height": 33}}
    lossless = {"codec": "lossless", "preset": "ultrafast", "threads": 1}
    graph = video_graph(
        odd,
        frame={"input": "frame"} | lossless,
        odd={"input": "odd"} | lossless,
        archive={"type": "record", "input": ["frame", "odd"]},
    )
    first = program.run(graph, *(clips / "whole" / name for name in names), backend=backend)
    second = program.run(graph_of("frame"), first.out)
    assert first.status == second.status == 0, first.log + second.log
    for name in names:
        for stage in ("frame", "odd"):
            again = second.recording(f"{name}.{stage}.mp4")
            assert np.array_equal(again.images("frame"), first.recording(name).images(stage)), (name, stage)
            assert [message.time for message in again.messages["frame"]] == pytest.approx(WHOLE[name].times)


def test_a_deep_colour_still_keeps_ten_bits(program, tmp_path):
    ramp = np.arange(65536, dtype=np.uint16).reshape(256, 256)
    still = write_files(tmp_path / "in", {"ramp.png": encode(".png", np.dstack([ramp] * 3))})
    graph = video_graph(**{codec: {"input": "frame", "codec": codec} for codec in ("hevc", "lossless")})
    outcome = program.run(graph, still)
    for codec, pixels in (("hevc", "yuv420p10le"), ("lossless", "yuv444p10le")):
        video = outcome.out / f"in.{codec}.mp4"
        assert stream_of(video)["pix_fmt"] == pixels
        luma = np.frombuffer(ffmpeg("-i", video, "-f rawvideo -"), "<u2", ramp.size)
        assert len(np.unique(luma)) > 3 * 256, codec
        assert np.abs(luma - ramp.ravel() / 65535 * 1023).mean() < 1, codec


def test_a_variable_rate_survives_reordered_frames(program, clips):
    name = "h264_variable_rate.mp4"
    video = program.run(PLAIN, clips / "whole" / name).out / f"{name}.out.mp4"
    assert stream_of(video)["has_b_frames"] > 0
    assert times_of(video) == pytest.approx(WHOLE[name].times)
    assert len(pictures_of(video)) == FRAMES


def test_an_odd_size_grows_by_its_repeated_edge(program, clip):
    stages = {
        "gray": {"type": "grayscale", "input": "frame"},
        "odd": {"type": "crop", "input": "gray", "width": 101, "height": 75},
    }
    graph = video_graph(
        stages, out={"input": "odd", "quality": 1}, archive={"type": "record", "input": "odd"}
    )
    outcome = program.run(graph, clip, "--end", "0.1")
    expected = np.pad(outcome.recording("clip.mp4").images("odd")[0], (0, 1), mode="edge")
    picture = pictures_of(outcome.out / "clip.mp4.out.mp4")[0]
    assert largest_difference(picture, np.dstack([expected] * 3)) <= 3


def test_frames_of_another_size_are_fitted_unless_that_would_be_a_loss(program, clips):
    name = "h264_size_change.h264"
    graph = video_graph(out={"input": "frame"}, exact={"input": "frame", "codec": "lossless"})
    outcome = program.run(graph, clips / "whole" / name)
    assert outcome.status == 1
    assert 'sink "exact": frame 30 is 176x144, and the first was 200x150' in outcome.errors_about(name)[0]
    assert files_in(outcome.out) == [f"{name}.out.mp4"]
    pictures = pictures_of(outcome.out / f"{name}.out.mp4")
    assert len(pictures) == len(WHOLE[name].times)
    lit = pictures[-1].mean(axis=(0, 2)) > 20
    assert lit.sum() == pytest.approx(SMALLER[0] * SIZE[1] / SMALLER[1], abs=2)
    assert np.array_equal(lit, lit[::-1])


def test_a_size_that_the_codec_cannot_hold_is_refused_with_the_limit(program, clip):
    stages = {
        name: {"type": "resize", "input": "frame", "width": width, "height": 14}
        for name, width in {"widest": 16_384, "wider": 16_386}.items()
    }
    graph = video_graph(
        stages, fits={"input": "widest"}, avc={"input": "wider"}, hevc={"input": "widest", "codec": "hevc"}
    )
    outcome = program.run(graph, clip, "--end", "0.03")
    assert 'sink "avc": the pictures are 16386x14, but H.264 holds 16384 pixels a side' in outcome.log
    assert 'sink "hevc": the pictures are 16384x14, but HEVC needs 16 pixels a side' in outcome.log
    assert files_in(outcome.out) == ["clip.mp4.fits.mp4"]


def test_stills_are_shown_for_a_second_each_or_at_a_rate(program, tmp_path):
    rgb = patches()
    stills = {
        "1.png": encode(".png", rgb),
        "2.jpg": encode(".jpg", rgb),
        "10.png": encode(".png", rgb[:, :PATCH]),
    }
    write_files(tmp_path / "photos", stills)
    graph = video_graph(slow={"input": "frame", "quality": 8}, fast={"input": "frame", "rate": 10})
    out = program.run(graph, tmp_path / "photos").out
    assert times_of(out / "photos.slow.mp4") == [0, 1, 2]
    assert float(stream_of(out / "photos.slow.mp4")["duration"]) == 3
    assert times_of(out / "photos.fast.mp4") == pytest.approx([0, 0.1, 0.2])
    png, jpeg, narrow = pictures_of(out / "photos.slow.mp4")
    assert largest_difference(middles(png), middles(patches())) <= 2
    assert largest_difference(middles(jpeg), middles(patches())) <= 5  # It has another matrix and range.
    assert largest_difference(narrow[PATCH // 2 :: PATCH, 4 * PATCH], middles(patches())[:, 0]) <= 2


def test_a_field_is_drawn_alike_for_videos_and_images(program, tmp_path, backend):
    hdr = "-color_primaries bt2020 -color_trc arib-std-b67 -colorspace bt2020nc"
    pan = make_clip(tmp_path / "pan.mp4", f"{H264} {hdr}", 6, SIZE)
    stages = {
        "gray": {"type": "grayscale", "input": "frame"},
        "flow": {"type": "flow", "input": ["previous(gray)", "gray"]},
        "pale": {"type": "colorize", "input": "flow", "max": 4 * 5**0.5},
    }
    graph = video_graph(
        stages, wheel={"input": "flow"}, pale={"input": "pale"}, png={"type": "images", "input": "flow"}
    )
    outcome = program.run(graph, pan, backend=backend)
    assert outcome.status == 0, outcome.log
    video = outcome.out / "pan.mp4.wheel.mp4"
    assert times_of(video) == pytest.approx(np.arange(5) / 25)
    assert stream_of(video)["color_transfer"] == "bt709"

    # The picture moves two pixels left and one up: the wheel's 31.6th colour.
    full = np.array([0, 103, 255])
    first = decode((outcome.out / "pan.mp4.png.images/flow/000001.png").read_bytes())
    for picture in (first, *pictures_of(video)):
        assert np.median(picture, axis=(0, 1)) == pytest.approx(full, abs=25)
    pale = pictures_of(outcome.out / "pan.mp4.pale.mp4")
    assert np.median(pale, axis=(0, 1, 2)) == pytest.approx(255 - (255 - full) / 4, abs=4)


def test_the_bytes_do_not_depend_on_the_cores(program, clip):
    graph = video_graph(
        avc={"input": "frame"}, hevc={"input": "frame", "codec": "hevc", "preset": "ultrafast"}
    )
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    digests = digests_in(program.run(graph, clip).out)
    assert len(digests) == 2
    assert digests_in(program.run(graph, clip, under=one_core).out) == digests


@pytest.mark.parametrize("preset", ["veryfast", "medium"])
def test_the_threads_that_other_machines_take_give_the_same_bytes(program, tmp_path, preset):
    cuts_and_gaps = "-vf negate=enable='mod(floor(n/13),2)',setpts='N+floor(N*N/60)' -fps_mode passthrough"
    path = make_clip(tmp_path / "tall.mp4", f"{H264} {cuts_and_gaps}", 60, (96, 720))
    sink = {"input": "frame", "preset": preset}
    graph = video_graph(default=sink, **{f"with{n}": sink | {"threads": n} for n in (11, 23)})
    digests = digests_in(program.run(graph, path).out)
    assert len(digests) == 3 and len(set(digests.values())) == 1


def test_a_small_video_is_whole_across_its_pieces(program, tmp_path, backend):
    gaps = "-vf setpts='N+floor(N*N/900)' -fps_mode passthrough"
    path = make_clip(tmp_path / "long.mp4", f"{H264} {gaps}", 502, (64, 48))
    sink = {"input": "frame"}
    graph = video_graph(ahead=sink, in_turn=sink | {"threads": 7}, exact=sink | {"codec": "lossless"})
    out = program.run(graph, path, backend=backend).out
    assert (out / "long.mp4.ahead.mp4").read_bytes() == (out / "long.mp4.in_turn.mp4").read_bytes()
    assert times_of(out / "long.mp4.ahead.mp4") == pytest.approx(times_of(path))
    assert np.array_equal(pictures_of(out / "long.mp4.exact.mp4"), pictures_of(path))


def test_the_back_ends_give_the_same_file(program, clips, backend):
    graph = video_graph(
        UNCUT, direct={"input": "frame", "encoder": "software"}, rgb={"input": "all", "encoder": "software"}
    )
    inputs = [clips / "whole" / name for name in ("h264_bt709.mp4", "h264_turned_90.mp4", "hevc_10_bits.mp4")]
    digests = digests_in(program.run(graph, *inputs, backend=backend).out)
    assert len(digests) == 6
    assert digests_in(program.run(graph, *inputs).out) == digests


def test_results_beside_their_inputs_are_not_taken_again_and_are_redone_if_lost(program, clip, tmp_path):
    for name in ("a.mp4", "b.old.mp4"):
        shutil.copy(clip, tmp_path / name)
    assert sources_run(program.run(PLAIN, tmp_path, out=tmp_path).log) == ["a.mp4", "b.old.mp4"]
    digests = digests_in(tmp_path)
    assert sources_run(program.run(PLAIN, tmp_path, out=tmp_path).log) == []
    (tmp_path / "a.mp4.out.mp4").unlink()
    assert sources_run(program.run(PLAIN, tmp_path, out=tmp_path).log) == ["a.mp4"]
    assert sources_run(program.run(PLAIN, tmp_path, "--force", out=tmp_path).log) == ["a.mp4", "b.old.mp4"]
    assert digests_in(tmp_path) == digests


def test_no_input_is_replaced(program, clip, tmp_path):
    source, in_the_way = tmp_path / "a.mp4", tmp_path / "a.mp4.out.mp4"
    shutil.copy(clip, source)
    shutil.copy(clip, in_the_way)
    outcome = program.run(PLAIN, source, out=tmp_path)
    assert outcome.status == 1
    assert "that skysift did not write" in outcome.errors_about("a.mp4")[0]
    assert in_the_way.read_bytes() == clip.read_bytes()

    in_the_way.unlink()
    assert program.run(PLAIN, source, out=tmp_path).status == 0
    ours = in_the_way.read_bytes()
    outcome = program.run(PLAIN, source, in_the_way, "--set", "sinks.out.quality=30", out=tmp_path)
    assert "it is an input of this run" in outcome.errors_about("a.mp4")[0]
    assert in_the_way.read_bytes() == ours


@pytest.fixture(scope="module")
def long_clip(tmp_path_factory):
    """1,500 small frames, with sound."""
    folder = tmp_path_factory.mktemp("long")
    short = make_clip(folder / "short.mp4", size=(160, 128))
    sound = "-f lavfi -i sine=r=16000:d=60 -c:a mp3 -compression_level 9"
    ffmpeg("-stream_loop 49 -i", short, sound, "-c:v copy", folder / "long.mp4")
    return folder / "long.mp4"


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_file_appears_only_when_whole(launch, long_clip, ending):
    sink = "out: {type: video, input: large}"
    process = launch.run([sink], long_clip)
    wait_until(
        lambda: launch.out.is_dir() and any("long.mp4" in name for name in files_in(launch.out)), "a start"
    )
    process.popen.send_signal(ending)
    assert process.finish() != 0
    assert files_in(launch.out) == ([] if ending == signal.SIGTERM else [".long.mp4.out.mp4.skysift-partial"])
    assert launch.run([sink], long_clip, "--end", "0.1").finish() == 0
    assert files_in(launch.out) == ["long.mp4.out.mp4"]


def test_a_full_disk_leaves_no_file(program, clip):
    outcome = program.run(
        PLAIN, clip, "--set", "sinks.out.codec=lossless", under=["prlimit", "--fsize=60000"]
    )
    assert outcome.status == 1
    assert "clip.mp4.out.mp4: File too large" in outcome.errors_about("clip.mp4")[0]
    assert files_in(outcome.out) == []


def test_memory_is_flat_while_the_encoder_is_the_slow_part(program, long_clip):
    # The longer run's frames come to 46 MB.
    shorter, longer = (program.peak_mebibytes(PLAIN, long_clip, "--end", end) for end in ("8", "60"))
    assert longer < shorter + 15


def test_memory_is_flat_over_many_files(skysift_bin, program, clip, tmp_path):
    if is_sanitized(skysift_bin):
        pytest.skip("a sanitizer has a heap of its own")
    for folder, count in {"few": 8, "many": 64}.items():
        write_files(tmp_path / folder, {f"{folder}{n}.mp4": clip.read_bytes() for n in range(count)})
    few, many = (program.peak_mebibytes(PLAIN, tmp_path / folder) for folder in ("few", "many"))
    assert many < 1.12 * few


def test_wrong_graphs_are_refused_with_the_cause(program, clip):
    stages = UNCUT | {
        "gray": {"type": "grayscale", "input": "frame"},
        "points": {"type": "sift", "input": "gray"},
    }
    for settings, cause in [
        ({"input": "points"}, 'input "points" gives features, but video takes gray image'),
        ({"input": ["all", "gray"]}, "video takes 1 input"),
        ({"input": "all", "codec": "lossless", "encoder": "nvenc"}, "encoded in software"),
    ]:
        outcome = program.run(video_graph(stages, out=settings), clip)
        assert (outcome.status, cause in outcome.log) == (2, True), outcome.log


def test_check_shows_the_stages_that_the_sink_adds(program, tmp_path):
    (tmp_path / "graph.yaml").write_text(video_graph(UNCUT, out={"input": "all"}))
    assert 'all, for sink "out": yuv of all' in program.command("check", tmp_path / "graph.yaml").stdout


def test_nvenc_is_taken_only_where_it_works(program, tmp_path):
    write_files(tmp_path, {"photo.png": encode(".png", texture(320, 240))})
    works = "h264_nvenc" in program.command("info").stdout
    outcome = program.run(PLAIN, tmp_path / "photo.png", "--set", "sinks.out.encoder=nvenc")
    assert (outcome.status == 0) == works
    assert ("encoding on the GPU" if works else 'sink "out": NVENC does not work') in outcome.log
