"""Streams that change on the way, and damage that is hard to notice or to recover from."""

import os

import pytest

from clips import GOP, RATE, SIZE, SMALLER
from odd_clips import BLANKED, BLANKS, CUT, CUT_FRAME, FRAMES, LOSSES, PART_FRAMES, SCRAMBLED
from running import GRAY, graph_of


def pictures_by_place(recording):
    return {round(message.time * RATE): message["image"].tobytes() for message in recording.messages["gray"]}


@pytest.fixture(scope="module")
def run(program, odd, backend):
    outcome = program.run(GRAY, odd, backend=backend)
    assert outcome.status == 1
    return outcome


def right_frames_of_damaged(run, name, original):
    """Checks that the damage is reported and that no frame is wrong, and returns the frames' places."""
    recording = run.recording(name)
    assert recording.status == "damaged"
    assert run.errors_about(name)
    found, expected = pictures_by_place(recording), pictures_by_place(run.recording(f"originals/{original}"))
    assert len(expected) == FRAMES
    assert [place for place in found if found[place] != expected[place]] == []
    return set(found)


@pytest.mark.parametrize("name", CUT)
def test_a_cut_avi_or_flv_is_damaged(run, name):
    assert right_frames_of_damaged(run, f"damaged/{name}", name) >= set(range(CUT_FRAME - 1))


@pytest.mark.parametrize("place", BLANKS)
@pytest.mark.parametrize("name", BLANKED)
def test_frames_that_a_demuxer_passes_over_are_damage_and_shift_no_times(run, name, place):
    first, last = BLANKS[place]
    places = right_frames_of_damaged(run, f"damaged/{place}_{name}", name)
    assert places >= {*range(first - 1), *range(last + 2 * GOP, FRAMES)}


def test_an_avi_without_its_first_frame_is_damaged(run):
    assert run.errors_about("first_mjpeg.avi") == ["it lacks 1 of the frames in its index"]


@pytest.mark.parametrize("lost", LOSSES)
def test_gradual_refresh_recovers_from_a_lost_packet(run, lost):
    places = right_frames_of_damaged(run, f"damaged/refresh_{lost}.ts", "refresh.ts")
    assert places >= {*range(lost - 1), *range(lost + 3 * GOP, FRAMES)}


def test_damage_has_the_same_outcome_with_one_core_and_with_two(program, odd):
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        pytest.skip("there is only one core")
    # A file gets all cores only if it is alone.
    for name in (name for name in SCRAMBLED if name.startswith("h264")):
        one, two = (
            program.run(GRAY, odd / "scrambled" / name, under=["taskset", "-c", allowed])
            for allowed in (f"{cores[0]}", f"{cores[0]},{cores[1]}")
        )
        assert one.recording(name).status == "damaged"
        assert one.digests() == two.digests()


def test_hevc_clips_with_different_parameter_sets_can_be_joined(run):
    joined = run.recording("joined/hevc.mp4")
    parts = [
        image for name in ("first", "second") for image in run.recording(f"parts/{name}.ts").images("gray")
    ]
    assert joined.status == "complete"
    assert [image.tobytes() for image in joined.images("gray")] == [image.tobytes() for image in parts]


@pytest.mark.parametrize("name", ["aspect.h264", "aspect.ts"])
def test_the_pixel_aspect_may_change_on_the_way(run, name):
    width, height = SIZE
    shapes = [image.shape for image in run.recording(f"joined/{name}").images("gray")]
    assert shapes == [(height, width)] * PART_FRAMES + [(height, 2 * width)] * PART_FRAMES


@pytest.mark.parametrize(("earlier", "starts_afresh"), [("small", False), ("gray", True)])
def test_previous_goes_on_across_a_change_of_size_if_its_shape_stays(
    program, odd, backend, earlier, starts_afresh
):
    graph = graph_of(
        f"{earlier}, before",
        small="type: resize, input: gray, width: 32, height: 24",
        before=f"type: crop, input: previous({earlier})",
    )
    recording = program.run(graph, odd / "joined/size.h264", backend=backend).recording("size.h264")
    messages, images = recording.messages["before"], recording.images(earlier)
    assert (messages[-1].width, messages[-1].height) == SMALLER
    assert [message.frame for message in messages] == [
        n for n in range(1, 2 * PART_FRAMES) if n != PART_FRAMES or not starts_afresh
    ]
    for message in messages:
        assert message["image"].tobytes() == images[message.frame - 1].tobytes()
