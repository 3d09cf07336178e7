"""Watched folders: files are done when they are whole, once, and again when they change."""

import itertools
import json
import os
import shutil
import signal

import pytest
import zmq

from folders import SAME_FLIGHT, endings, files_in, make_tiny_clips, photo, sources_run
from media import ffmpeg
from publishing import record_sink, unused_endpoint, wait_until, zeromq_sink
from running import Recording
from stills import write_files

RECORD = [record_sink("gray2")]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    options = {
        "3.mp4": f"-frames:v 3 {SAME_FLIGHT}",
        "5.mp4": f"-frames:v 5 {SAME_FLIGHT}",
        "index_last.mp4": "",
        "index_first.mp4": "-movflags +faststart",
        "30.mkv": "",
        "30.ts": "",
        "30.h264": "",
    }
    return make_tiny_clips(tmp_path_factory.mktemp("data"), options)


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


@pytest.fixture
def watch(launch, data):
    def watch(*arguments, sinks=RECORD):
        process = launch.run(sinks, *arguments, "--watch", "--settle", "0.05")
        process.await_log("Watching")
        return Service(process, data["3.mp4"])

    return watch


class Service:
    def __init__(self, process, marker):
        self.process, self._marker, self._markers = process, marker, 0

    @property
    def endings(self):
        return [ending for ending in endings(self.process.log) if "marker" not in ending[0]]

    def await_ending(self, source, frames, status="complete"):
        self.process.await_log(f"Z {source}: {status}, {frames} frame")

    def catch_up(self, folder):
        """Returns once files that came later have been done, so that what has not happened yet will not."""
        for _ in range(3):
            self._markers += 1
            write_files(folder, {f"marker{self._markers}.mp4": self._marker})
            self.await_ending(f"marker{self._markers}.mp4", 3)

    def stop(self):
        self.process.popen.send_signal(signal.SIGTERM)
        assert self.process.finish() == 0, self.process.log


def recorded(launch):
    names = (name for name in files_in(launch.out) if "marker" not in name)
    return {
        name.removesuffix(".msgpack"): Recording(launch.out / name).ends["gray2"].frames for name in names
    }


def events_of(subscriber):
    return [json.loads(line) for line in subscriber.output.split("\n")[:-1]]


def test_files_are_taken_at_any_depth_and_clutter_is_not(watch, launch, inbox, data):
    write_files(inbox, {"early.mp4": data["3.mp4"]})
    (inbox / "loop").symlink_to(".")
    service = watch(inbox)
    clutter = "a.LRF a.THM ._a.mp4 a.mp4.part a.mp4.crdownload a.mp4.download/a.mp4 .Trashes/a.mp4"
    clutter += " $RECYCLE.BIN/a.mp4 new/@eaDir/a.mp4/thumb.jpg"
    write_files(inbox, dict.fromkeys([*clutter.split(), "new/deep/er/late.MP4"], data["5.mp4"]))
    service.await_ending("new/deep/er/late.MP4", 5)
    (inbox / "a.mp4.part").rename(inbox / "a.mp4")
    service.catch_up(inbox)
    service.stop()
    assert recorded(launch) == {"a.mp4": 5, "early.mp4": 3, "new/deep/er/late.MP4": 5}
    assert "error" not in service.process.log


def test_stalled_copies_end_with_every_frame_once(watch, launch, inbox, data):
    packets = range(188, len(data["30.ts"]), 188)
    in_frame = next(
        end
        for end in reversed(packets)
        if data["30.ts"][end - 185] & 0x30 == 0x10 and data["30.ts"][end - 1] != 0xFF
    )
    copies = {  # The whole file, and what is there during the stall.
        "empty.mp4": (data["index_last.mp4"], b""),
        "at_packet.ts": (data["30.ts"], data["30.ts"][:in_frame]),
    }
    for name in ("index_last.mp4", "index_first.mp4", "30.mkv", "30.ts"):
        whole = data[name]
        half = whole[: len(whole) // 376 * 188 + 7]
        copies[f"cut_{name}"] = (whole, half)
        copies[f"preallocated_{name}"] = (whole, half.ljust(len(whole), b"\0"))

    with unused_endpoint("ipc") as endpoint:
        subscriber = launch.skysift("subscribe", endpoint)
        service = watch(inbox, sinks=[*RECORD, zeromq_sink("gray2", endpoint)])
        write_files(inbox, {name: part for name, (_, part) in copies.items()})
        for name in copies:
            service.process.await_log(f"/{name}: waiting up to 1[78].. s")
        service.catch_up(inbox)
        assert service.endings == []

        for name, (whole, _) in copies.items():
            with (inbox / name).open("r+b") as file:
                file.write(whole)
        for name in copies:
            service.await_ending(name, 30)
        service.catch_up(inbox)
        service.stop()
        assert subscriber.finish() == 0
    assert recorded(launch) == dict.fromkeys(copies, 30)
    for name in copies:
        seen = [
            event.get("frame", event.get("status"))
            for event in events_of(subscriber)
            if event["source"] == name
        ]
        assert seen == [*range(30), "complete"], name
    assert "error" not in service.process.log


def test_a_file_that_is_open_for_writing_waits_even_if_it_seems_whole(watch, inbox, data):
    service = watch(inbox, "--patience", "0")
    with (inbox / "a.h264").open("wb", buffering=0) as file:
        file.write(data["30.h264"])
        service.process.await_log("a.h264: waiting, since it is open for writing")
        service.catch_up(inbox)
        file.write(data["30.h264"])
    service.await_ending("a.h264", 60)
    assert service.endings == [("a.h264", "complete", 60)]


def test_patience_runs_out_and_a_failed_file_waits_for_a_change(watch, launch, inbox, data):
    service = watch(inbox, "--patience", "0.5")
    write_files(inbox, {"cut.mkv": data["30.mkv"][:-2000], "junk.mp4": b"junk"})
    service.await_ending("cut.mkv", r"\d+", "damaged")
    service.process.await_log("error: .*junk.mp4")
    service.catch_up(inbox)
    assert len(service.endings) == 1
    assert sum("error" in line and "junk.mp4" in line for line in service.process.log.splitlines()) == 1

    write_files(inbox, {"cut.mkv": data["30.mkv"], "junk.mp4": data["5.mp4"]})
    service.await_ending("cut.mkv", 30)
    service.await_ending("junk.mp4", 5)
    assert recorded(launch) == {"cut.mkv": 30, "junk.mp4": 5}


def test_renames_replacements_and_deletions(watch, launch, inbox, data):
    write_files(
        inbox, dict.fromkeys(["moved.mp4", "rewritten.mp4", "swapped.mp4", "deleted.mp4"], data["3.mp4"])
    )
    service = watch(inbox)
    service.catch_up(inbox)
    (inbox / "moved.mp4").rename(inbox / "new name.mp4")
    (inbox / "deleted.mp4").unlink()
    write_files(inbox, dict.fromkeys(["rewritten.mp4", "next.tmp"], data["5.mp4"]))
    (inbox / "next.tmp").rename(inbox / "swapped.mp4")
    for source, frames in [("new name.mp4", 3), ("rewritten.mp4", 5), ("swapped.mp4", 5)]:
        service.await_ending(source, frames)
    service.stop()
    expected = {"moved.mp4": 3, "new name.mp4": 3, "rewritten.mp4": 5, "swapped.mp4": 5, "deleted.mp4": 3}
    assert recorded(launch) == expected
    assert len(service.endings) == 7


def test_a_file_rewritten_in_a_quiet_folder_is_noticed(watch, inbox, data):
    write_files(inbox, {"quiet/a.mp4": data["3.mp4"]})
    service = watch(inbox)
    service.catch_up(inbox)
    write_files(inbox, {"quiet/a.mp4": data["5.mp4"]})  # This leaves the folder's own times as they are.
    service.await_ending("quiet/a.mp4", 5)


def test_a_run_is_cancelled_when_its_file_changes(watch, launch, inbox, data, clip):
    ffmpeg("-stream_loop 19 -i", clip, f"-c copy {SAME_FLIGHT}", inbox / "a.mp4")
    with unused_endpoint("ipc") as endpoint:
        service = watch(inbox, sinks=[*RECORD, zeromq_sink("gray2", endpoint)])
        service.process.await_log("(?i)waiting for .*subscriber")  # That holds it in mid-file.
        write_files(inbox, {"next.tmp": data["5.mp4"]})
        (inbox / "next.tmp").rename(inbox / "a.mp4")
        write_files(inbox, {"seen.mp4": b"junk"})
        service.process.await_log("seen.mp4: waiting")
        launch.skysift("subscribe", endpoint)
        service.await_ending("a.mp4", 5)
    assert [status for _, status, _ in service.endings] == ["stopped", "complete"]
    assert recorded(launch) == {"a.mp4": 5}


def test_a_folder_that_is_missing_or_vanishes_is_waited_for(watch, inbox, data, tmp_path):
    inbox.rmdir()
    service = watch(inbox, "--force")
    service.process.await_log("warning: .*inbox: No such file or directory; waiting")
    write_files(inbox, {"a.mp4": data["3.mp4"]})
    service.await_ending("a.mp4", 3)

    away = inbox.rename(tmp_path / "away")
    wait_until(lambda: service.process.log.count("No such file") == 2, "a second warning")
    write_files(away, {"b.mp4": data["5.mp4"]}).rename(inbox)
    service.process.await_log("a.mp4: skipped")
    service.await_ending("b.mp4", 5)
    assert sources_run(service.process.log) == ["a.mp4", "b.mp4"]


def test_photos_that_arrive_over_time_are_one_source(watch, launch, inbox):
    write_files(inbox, {"survey/2.jpg": photo(2)})
    service = watch(inbox)
    service.await_ending("survey", 1)
    write_files(inbox, {"survey/10.jpg": photo(10)[:-300]})
    service.process.await_log("10.jpg: waiting up to")
    write_files(inbox, {"survey/1.jpg": photo(1), "survey/10.jpg": photo(10)})
    service.await_ending("survey", 3)
    messages = Recording(launch.out / "survey.msgpack").messages["gray2"]
    assert [message.file for message in messages] == ["1.jpg", "2.jpg", "10.jpg"]
    assert {status for _, status, _ in service.endings} == {"complete"}


@pytest.mark.parametrize("below", ["", "results"])
def test_our_own_output_is_passed_over(watch, launch, inbox, data, below):
    launch.out = inbox / below
    write_files(inbox, {"day/a.mp4": data["3.mp4"], "mine.pictures.mp4": data["5.mp4"]})
    first = watch(inbox, sinks=["pictures: {type: images, input: gray2}"])
    first.await_ending("day/a.mp4", 3)
    first.catch_up(inbox)
    first.stop()
    assert list(launch.out.rglob("*.png"))

    second = watch(inbox)  # It has no such sink.
    write_files(inbox, {"zz/1.jpg": photo(1)})
    second.await_ending("zz", 1)
    second.stop()
    assert sorted(source for source, _, _ in first.endings) == ["day/a.mp4", "mine.pictures.mp4"]
    assert sorted(source for source, _, _ in second.endings) == ["day/a.mp4", "mine.pictures.mp4", "zz"]


def test_a_sink_failure_is_tried_again(watch, launch, inbox, data):
    write_files(launch.out, {"day": b"A file where the sink needs a folder"})
    write_files(inbox, {"day/a.mp4": data["3.mp4"]})
    service = watch(inbox)
    service.process.await_log('error: .*sink "archive"')
    (launch.out / "day").unlink()
    service.await_ending("day/a.mp4", 3)


def test_the_output_folder_may_be_cleared_meanwhile(watch, launch, inbox, data):
    service = watch(inbox)
    service.catch_up(inbox)
    shutil.rmtree(launch.out)
    write_files(inbox, {"a.mp4": data["5.mp4"]})
    service.await_ending("a.mp4", 5)
    service.stop()
    watch(inbox).process.await_log("a.mp4: skipped")


def test_namesakes_in_two_watched_folders_keep_their_results(watch, launch, data, tmp_path):
    write_files(tmp_path, {"left/a.mp4": data["3.mp4"], "right/a.mp4": data["5.mp4"]})
    service = watch(tmp_path / "left", tmp_path / "right")
    service.await_ending(".*a.mp4", 3)
    service.await_ending(".*a.mp4", 5)
    assert recorded(launch) in ({"a.mp4": 3, "right/a.mp4": 5}, {"left/a.mp4": 3, "a.mp4": 5})


def test_stills_do_not_take_the_name_of_a_camera(watch, inbox):
    with unused_endpoint("tcp") as endpoint:
        camera = endpoint.removeprefix("tcp://").replace(".", "_").replace(":", "_")
        write_files(inbox, {f"{camera}/1.jpg": photo(1)})
        watch(inbox, endpoint.replace("tcp", "rtsp")).await_ending(f"inbox/{camera}", 1)


def test_a_file_given_itself_is_watched(watch, inbox, data):
    service = watch(write_files(inbox, {"a.mp4": data["3.mp4"]}) / "a.mp4")
    service.await_ending("a.mp4", 3)
    write_files(inbox, {"a.mp4": data["5.mp4"]})
    service.await_ending("a.mp4", 5)


def test_a_service_that_only_publishes_does_not_resend_after_a_restart(watch, launch, inbox, data):
    with unused_endpoint("ipc") as endpoint:
        for name in ("a.mp4", "b.mp4"):
            write_files(inbox, {name: data["3.mp4"]})
            subscriber = launch.skysift("subscribe", endpoint)
            service = watch(inbox, sinks=[zeromq_sink("gray2", endpoint)])
            service.await_ending(name, 3)
            service.stop()
            assert subscriber.finish() == 0
            assert {event["source"] for event in events_of(subscriber)} == {name}


def test_photos_are_taken_although_more_keep_coming(watch, inbox):
    service, numbers, picture = watch(inbox), itertools.count(), photo(1)

    def add_photo_and_look():
        write_files(inbox, {".next": picture})
        (inbox / ".next").rename(inbox / f"{next(numbers)}.jpg")
        return service.endings

    wait_until(add_photo_and_look, "a run amid the photos")
    count = next(numbers)
    wait_until(lambda: sum(frames for _, _, frames in service.endings) == count, "each photo, once")
    assert {status for _, status, _ in service.endings} == {"complete"}


def test_a_further_photo_does_not_break_off_a_run(watch, launch, inbox):
    write_files(inbox, {f"{n}.jpg": photo(n) for n in range(100)})
    with unused_endpoint("ipc") as endpoint:
        service = watch(inbox, sinks=[zeromq_sink("large", endpoint)])
        service.process.await_log("waiting for a subscriber")
        write_files(inbox, {"100.jpg": photo(100)})
        launch.skysift("subscribe", endpoint)
        service.await_ending("inbox", 101)
    assert service.endings == [("inbox", "complete", 100), ("inbox", "complete", 101)]


@pytest.mark.parametrize(
    ("topic", "is_wanted"), [(b"", True), (b"other", False)], ids=["paused", "other_topic"]
)
def test_a_file_that_no_subscriber_took_is_sent_after_a_restart(watch, launch, inbox, data, topic, is_wanted):
    write_files(inbox, {"a.mp4": data["5.mp4"]})
    with unused_endpoint("ipc") as endpoint:
        sinks = [zeromq_sink("large", endpoint)]
        with zmq.Context() as context, context.socket(zmq.SUB) as idle:
            idle.rcvhwm, idle.linger = 1, 0
            idle.subscribe(topic)
            idle.connect(endpoint)
            first = watch(inbox, sinks=sinks)
            first.process.await_log("to read its messages" if is_wanted else "no subscriber has taken it")
            first.stop()
        launch.skysift("subscribe", endpoint)
        watch(inbox, sinks=sinks).await_ending("a.mp4", 5)


def test_a_pipe_with_a_video_name_blocks_nothing(watch, inbox):
    os.mkfifo(inbox / "a.mp4")
    service = watch(inbox, "--patience", "0")
    service.process.await_log("error: .*a.mp4: not a regular file")
    service.catch_up(inbox)
    service.stop()
