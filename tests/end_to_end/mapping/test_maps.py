"""The colmap sink and the mapping graph, with COLMAP's own mapper."""

import re
import shutil
import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest

from flight_logs import srt
from publishing import unused_endpoint
from running import graph_of
from scenes import GROUND, HILLS, OUT_AND_BACK, ROW, sink_options
from stills import decode, encode, with_orientation
from surveys import (
    FOCAL_35MM,
    RATE,
    Database,
    Land,
    camera_centres,
    film,
    line,
    made_up_ground,
    position_of,
    rows_of,
    run_mapper,
    take_photos,
    with_position,
)

needs_colmap = pytest.mark.skipif(not shutil.which("colmap"), reason="COLMAP is not installed")


def graph_with(inputs, **stages):
    return graph_of(inputs, **stages).replace("archive: {type: record", "project: {type: colmap")


def place_of(name):
    clip, frame = name.removesuffix(".jpg").split("+")
    return OUT_AND_BACK[clip == "back.mp4"][int(frame)]


def ground_error(database, pair, places, land=HILLS):
    """For each inlier, how far apart on the ground its two ends are."""
    ends = [
        land.ground_under(place, *(points.T[:, None] - 0.5))
        for place, points in zip(places, database.points(pair), strict=True)
    ]
    return np.linalg.norm(ends[0] - ends[1], axis=-1)[0]


@needs_colmap
def test_the_mapper_makes_one_true_model_of_two_clips(out, survey, card):
    names = Database(out).names
    assert 8 <= len(names) < 32

    (model,) = run_mapper(out, "--Mapper.num_threads", "1")

    centres = camera_centres(model)
    assert sorted(centres) == sorted(names)
    assert len(rows_of(model, "points3D")) > 400
    found, true = (
        np.array([centres[name] for name in names]),
        np.array([place_of(name)[:2] for name in names]),
    )
    found, true = (np.linalg.norm(points[:, None] - points, axis=-1) for points in (found, true))
    assert np.abs(found * true.mean() / found.mean() - true).max() < 8  # Of 310.

    # COLMAP has now changed the file's mode and tables, which is no reason to keep it.
    assert "up to date" in survey(card).log
    survey(card, "--force")
    assert [path.name for path in out.glob("database*")] == ["database.db"]


def test_matches_are_true_and_obey_their_geometry(mapped):
    database = Database(mapped)
    errors = [ground_error(database, pair, map(place_of, pair)) for pair in database.inliers]
    assert np.median(np.concatenate(errors)) < 0.3
    assert np.mean(np.concatenate(errors) < 2) > 0.98
    assert any(first[:3] != second[:3] for first, second in database.inliers)
    for pair, (config, fundamental, homography) in database.geometries.items():
        first, second = (np.column_stack([points, np.ones(len(points))]) for points in database.points(pair))
        if config == 3:
            lines = first @ fundamental.T
            assert np.median(np.abs((lines * second).sum(1)) / np.hypot(*lines.T[:2])) < 0.5
        else:
            moved = first @ homography.T
            assert config == 6
            assert np.median(np.hypot(*(moved / moved[:, 2:] - second).T[:2])) < 4


def test_positions_and_focal_lengths_reach_every_reader(mapped, program):
    database = Database(mapped)
    assert list(database.cameras.values()) == [(2, 320, 200, HILLS.focal, 160, 100, 0, 1)] * 2
    header, *lines = (mapped / "geo.txt").read_text().splitlines()
    assert header == "EPSG:4326"
    with closing(sqlite3.connect(mapped / "database.db")) as connection:
        priors = connection.execute("SELECT position FROM pose_priors WHERE coordinate_system = 0").fetchall()
    photos = program.run(graph_of("gray"), mapped / "images").recording("images").messages["gray"]
    exif = {message.file: message.telemetry for message in photos}

    for name, geo, (prior,) in zip(database.names, map(str.split, lines), priors, strict=True):
        true = pytest.approx((*position_of(place_of(name)), 122.5), abs=1e-6)
        assert geo[0] == name
        assert (float(geo[2]), float(geo[1]), float(geo[3])) == true
        assert database.old_priors[name] == true
        assert tuple(np.frombuffer(prior)) == true
        assert tuple(exif[name][key] for key in ("latitude", "longitude", "altitude")) == true
        assert exif[name]["focal_length_35mm"] == FOCAL_35MM


def test_a_digital_zoom_gets_a_camera_of_its_own(survey, tmp_path):
    clip = film(tmp_path / "zoom.mp4", HILLS, ROW, positions=False)
    cues = [f"F/2.8, SS 640, ISO 200, DZOOM {zoom}.000, GPS (111.2, 11.3, 14)" for zoom in (1, 1, 2, 2)]
    clip.with_suffix(".SRT").write_text(srt(cues, 1 / RATE))
    cameras = Database(survey(clip).out).cameras.values()
    assert [camera[3] * 36 / 320 for camera in cameras] == pytest.approx([26, 52])


def test_a_hover_is_said_to_give_no_model(survey, tmp_path):
    outcome = survey(film(tmp_path / "hover.mp4", HILLS, ROW[:1] * 8))
    assert Database(outcome.out).names == ["hover.mp4+000000.jpg"]
    assert "one keyframe gives no model" in outcome.log


def test_a_position_without_a_height_is_no_prior(survey, tmp_path):
    clip = film(tmp_path / "flat.mp4", HILLS, ROW)
    sidecar = clip.with_suffix(".SRT")
    sidecar.write_text(re.sub(r"\[rel_alt.*\]", "", sidecar.read_text(), count=1))
    out = survey(clip).out
    with closing(sqlite3.connect(out / "database.db")) as connection:
        priors = [np.frombuffer(blob) for (blob,) in connection.execute("SELECT position FROM pose_priors")]
    assert len(priors) == len(Database(out).names) - 1
    assert np.isfinite(priors).all()


def test_geo_txt_does_not_hide_the_accuracy_that_a_photo_gives(survey, tmp_path):
    folder = take_photos(tmp_path / "roll", HILLS, ROW)
    xmp = b'http://ns.adobe.com/xap/1.0/\0<rdf:Description drone-dji:RtkStdLon="0.01"/>'
    jpeg = (folder / "1.jpg").read_bytes()
    (folder / "1.jpg").write_bytes(
        jpeg[:2] + b"\xff\xe1" + (len(xmp) + 2).to_bytes(2, "big") + xmp + jpeg[2:]
    )
    out = survey(folder).out
    assert re.findall(r"roll\+(\d)", (out / "geo.txt").read_text()) == ["0", "2", "3"]
    assert Database(out).old_priors["roll+1.jpg"][2] == 122.5


@pytest.mark.parametrize(("positions", "unused"), [(True, "similar"), (False, "nearby")])
def test_flight_lines_join_with_few_pairs(survey, tmp_path, positions, unused):
    lines = [line((200, 150 + 110 * row), (1100, 150 + 110 * row), 10) for row in range(4)]
    places = [place for row in lines for place in row]
    folder = take_photos(tmp_path / "grid", HILLS, places, positions)

    options = sink_options(**{"neighbours": 2, "nearby": 4, "similar": 4, unused: 0})
    database = Database(survey(folder, *options).out)

    assert database.names == [f"grid+{index}.jpg" for index in range(40)]
    assert len(database.tried) <= 6 * 40
    beside = [(database.names[index], database.names[index + 10]) for index in range(30)]
    assert all(pair in database.inliers for pair in beside)


def test_separate_groups_are_bridged_or_named_and_overlays_join_nothing(survey, tmp_path):
    # The first two folders overlap, but each has better partners of its own. The third shows other ground.
    overlay = made_up_ground((320, 50), seed=3)
    starts = {"a": (250, 200), "b": (250, 700), "c": (400, 200)}
    for name, (x, y) in starts.items():
        folder = take_photos(
            tmp_path / "in" / name, HILLS, line((x, y), (x + 20, y + 10), 5), positions=False
        )
        for photo in folder.iterdir():
            photo.write_bytes(encode(".jpg", np.vstack([decode(photo.read_bytes())[:150, :, 0], overlay])))

    outcome = survey(tmp_path / "in", *sink_options(neighbours=1, similar=1))

    joined = {first[0] + second[0] for first, second in Database(outcome.out).inliers}
    assert joined == {"aa", "bb", "cc", "ac"}
    assert "no matches join 5 keyframes to the other 10: b+0.jpg with 4 more" in outcome.log


def test_photos_of_all_sorts(survey, tmp_path):
    folder = tmp_path / "day 1"
    folder.mkdir()
    pictures = [HILLS.photo(place) for place in ROW]
    files = {
        "a.JPG": with_position(encode(".jpg", pictures[0]), ROW[0]),
        "b'); DROP TABLE images; ü.jpg": with_position(encode(".jpg", pictures[1]), ROW[1], model="Other"),
        "c.jpg": with_orientation(encode(".jpg", np.rot90(pictures[2]).copy()), 6),
        "d.png": encode(".png", pictures[3][:160]),
        "e.jpg": encode(".jpg", np.zeros((200, 320), np.uint8)),
        "f.jpg": b"\xff\xd8\xff broken",
    }
    for name, data in files.items():
        (folder / name).write_bytes(data)

    outcome = survey(folder, status=1)

    database = Database(outcome.out)
    stored = [(outcome.out / "images" / name).read_bytes() for name in database.names]
    assert outcome.errors_about("f.jpg")
    assert stored[:2] == list(files.values())[:2]
    as_stored = cv2.imdecode(np.frombuffer(stored[2], np.uint8), cv2.IMREAD_IGNORE_ORIENTATION)
    assert np.abs(as_stored.astype(int) - pictures[2]).mean() < 4
    assert [database.camera_ids[name] for name in database.names] == [1, 2, 3, 4, 3]
    assert len(database.keypoints[database.names[4]]) == 0
    for index in range(3):
        pair = tuple(database.names[index : index + 2])
        assert np.median(ground_error(database, pair, ROW[index : index + 2])) < 0.3
    geo = [row.split() for row in (outcome.out / "geo.txt").read_text(encoding="ascii").splitlines()[1:]]
    assert [(row[0], len(row)) for row in geo] == [(name, 4) for name in database.names[:2]]


def test_flat_ground_is_planar(survey, tmp_path):
    database = Database(survey(take_photos(tmp_path / "field", Land(GROUND, relief=0), ROW[:3])).out)
    assert [config for config, _, _ in database.geometries.values()] == [6, 6, 6]


def test_keypoints_and_the_lens_follow_crops_and_resizes(program, tmp_path):
    places = [ROW[0], (280, 210, 2.0)]
    graph = graph_with(
        "features, part",
        part="type: crop, input: gray, x: 20, y: 10",
        inner="type: crop, input: part, x: 30, width: 240",
        large="type: resize, input: inner, width: 360",
        features="type: sift, input: large, upscale: false",
    )
    database = Database(program.run(graph, take_photos(tmp_path / "photos", HILLS, places)).out)
    assert list(database.cameras.values()) == [pytest.approx((2, 300, 190, HILLS.focal, 140, 90, 0, 1))]
    database.keypoints = {name: points[:, :2] + [20, 10] for name, points in database.keypoints.items()}
    assert np.median(ground_error(database, tuple(database.names), places)) < 0.25


@pytest.mark.parametrize(
    ("inputs", "stages", "status", "cause"),
    [
        ("gray", {}, 2, "one image and its features"),
        ("old, features", {"old": "type: crop, input: previous(gray)"}, 2, "not of the same frames"),
        ("carved, features", {"carved": "type: retarget, input: gray, width: 300"}, 2, "by way of retarget"),
        ("wide, features", {"wide": "type: resize, input: gray, width: 400, height: 100"}, 1, "stretched"),
        ("part, features", {"part": "type: crop, input: gray, x: 50"}, 1, "cropped more"),
    ],
)
def test_inputs_that_would_give_a_wrong_map_are_refused(
    program, card, tmp_path, inputs, stages, status, cause
):
    graph = graph_with(inputs, features="type: sift, input: gray", **stages)
    (tmp_path / "wrong.yaml").write_text(graph)
    checked = program.command("check", tmp_path / "wrong.yaml")
    if status == 2:
        assert (checked.returncode, cause in checked.stderr) == (2, True), checked.stderr
    else:  # That depends on the size of the frames.
        assert re.search(f"1920x1080 would be refused: .*{cause}", checked.stdout)

    outcome = program.run(graph, card, "--end", "0.1")
    assert (outcome.status, cause in outcome.log) == (status, True), outcome.log
    assert not (outcome.out / "database.db").exists()


def test_cameras_are_refused(survey):
    with unused_endpoint("tcp") as endpoint:
        assert "not live cameras" in survey(endpoint.replace("tcp", "rtsp"), status=2).log
