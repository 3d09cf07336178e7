"""Calibrations, rectify, depth, deep sources and the files that keep values, against OpenCV and geometry."""

import cv2
import numpy as np
import pytest
import yaml

import skysift
from media import texture
from rigs import PLANE, PLUMB_BOB, SIZE, Rig, camera_matrix, write_opencv, write_ros
from running import graph_of

RIG = Rig()
SIZE_KEYS = {"image_width": SIZE[0], "image_height": SIZE[1]}
DEEP = "type: grayscale, input: frame, bits: 16"
STEP = 128  # Of the ramps, for each pixel.


def arrays(outcome, stage, name="image"):
    assert outcome.status == 0, outcome.log
    (source,) = outcome.sources()
    return [message[name] for message in outcome.recording(source).messages[stage]]


def save(path, picture):
    assert cv2.imwrite(str(path), picture)
    return path


@pytest.fixture(scope="module")
def ramps(tmp_path_factory):
    """Two 16-bit stills whose values are their x and their y, plus 1."""
    folder = tmp_path_factory.mktemp("ramps")
    for number, ramp in enumerate(np.indices(SIZE[::-1])[::-1]):
        save(folder / f"{number}.png", (STEP * (ramp + 1)).astype(np.uint16))
    return folder


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return save(tmp_path_factory.mktemp("scene") / "scene.png", RIG.side_by_side())


def expect_map(program, ramps, backend, expected, *files, settings=""):
    graph = graph_of("fixed", gray=DEEP, fixed=f"type: rectify, input: gray, {settings}")
    options = [word for file in files for word in ("--calibration", file)]
    found = np.dstack(arrays(program.run(graph, ramps, *options, backend=backend), "fixed")) / STEP - 1
    expected = np.dstack(expected)
    outside = np.abs(expected - np.clip(expected, 0, np.subtract(SIZE, 1))).max(axis=2)
    assert np.mean(outside == 0) > 0.5
    assert np.abs(found - expected)[outside == 0].max() < 0.005
    assert np.all(found[outside > 0.51] == -1)


LENSES = {
    "plumb_bob.yml": PLUMB_BOB,
    "rational.xml": (0.6, -0.1, 0.001, 0.002, 0.01, 0.4, 0.05, 0.02),
    "tilted_prism.json": (0.2, 0, 0.001, 0.002, 0, 0, 0, 0, 0.004, -0.002, 0.003, 0.001, 0.03, -0.02),
}


@pytest.mark.parametrize("name", LENSES)
def test_one_camera_is_undistorted_as_by_opencv(program, ramps, tmp_path, backend, name):
    matrix, distortion = camera_matrix(), np.array([LENSES[name]])
    file = write_opencv(
        tmp_path / name, **SIZE_KEYS, camera_matrix=matrix, distortion_coefficients=distortion
    )
    expected = cv2.initUndistortRectifyMap(matrix, distortion, None, matrix, SIZE, cv2.CV_32FC1)
    expect_map(program, ramps, backend, expected, file)


def test_a_fisheye_from_ros_is_undistorted_as_by_opencv(program, ramps, tmp_path, backend):
    matrix, distortion = camera_matrix(130, 131), np.array([0.03, -0.01, 0.004, -0.001])
    projection = np.c_[camera_matrix(70, 70, 160, 120), np.zeros(3)]
    file = write_ros(tmp_path / "eye.yaml", matrix, distortion, RIG.R, projection, "equidistant")
    expected = cv2.fisheye.initUndistortRectifyMap(matrix, distortion, RIG.R, projection, SIZE, cv2.CV_32FC1)
    expect_map(program, ramps, backend, expected, file)


def split_files(folder, **options):
    """As stereo_calib writes them: without the pictures' size."""
    return (
        write_opencv(folder / "intrinsics.yml", **RIG.values("M1", "D1", "M2", "D2")),
        write_opencv(folder / "extrinsics.yml", **RIG.values("R", "T"), **RIG.rectified(**options)),
    )


def ros_files(folder):
    found = RIG.rectified()
    return (
        write_ros(folder / "right.yaml", RIG.M2, RIG.D2, found["R2"], found["P2"]),
        write_ros(folder / "left.yaml", RIG.M1, RIG.D1, found["R1"], found["P1"]),
    )


@pytest.mark.parametrize("write", [split_files, ros_files])
def test_a_rig_is_rectified_as_its_files_say(program, ramps, tmp_path, backend, write):
    found = RIG.rectified()
    expected = cv2.initUndistortRectifyMap(RIG.M2, RIG.D2, found["R2"], found["P2"], SIZE, cv2.CV_32FC1)
    expect_map(program, ramps, backend, expected, *write(tmp_path), settings="camera: right")


def test_a_lens_shows_nothing_twice_where_its_polynomial_turns_back(program, ramps, tmp_path):
    wide = np.c_[camera_matrix(60, 60), np.zeros(3)]
    file = write_ros(tmp_path / "wide.yaml", camera_matrix(), [-0.3, 0, 0, 0, 0], np.eye(3), wide)
    graph = graph_of("fixed", gray=DEEP, fixed=f"type: rectify, input: gray, calibration: {file}")
    row = arrays(program.run(graph, ramps), "fixed")[0][117].astype(int)
    assert np.count_nonzero(row) > 60
    assert np.all(np.diff(row[row > 0]) >= 0)


def test_colour_is_rectified_too(program, tmp_path, backend):
    picture = texture(*SIZE)
    file = write_opencv(tmp_path / "camera.yml", camera_matrix=RIG.M1, distortion_coefficients=RIG.D1)
    graph = graph_of("fixed", fixed=f"type: rectify, input: frame, calibration: {file}")
    (found,) = arrays(program.run(graph, save(tmp_path / "a.png", picture), backend=backend), "fixed")
    assert np.abs(found[..., ::-1].astype(int) - cv2.undistort(picture, RIG.M1, RIG.D1)).max() <= 2


def kalibr_camera(matrix, distortion, model="radtan"):
    return {
        "camera_model": "pinhole",
        "intrinsics": matrix[[0, 1, 0, 1], [0, 1, 2, 2]].tolist(),
        "distortion_model": model,
        "distortion_coeffs": np.ravel(distortion)[:4].tolist(),
        "resolution": list(SIZE),
        "rostopic": "/image_raw",
    }


def kalibr_chain(**changes):
    """The rig, without its lenses' fifth coefficients. `changes` are to the second camera."""
    pose = {"T_cn_cnm1": np.block([[RIG.R, RIG.T], [np.eye(4)[3]]]).tolist()}
    return {"cam0": kalibr_camera(RIG.M1, RIG.D1), "cam1": kalibr_camera(RIG.M2, RIG.D2) | pose | changes}


def write_kalibr(folder, chain):
    (folder / "camchain.yaml").write_text(yaml.safe_dump(chain))
    return folder / "camchain.yaml"


@pytest.mark.parametrize("model", ["radtan", "equidistant", "none"])
def test_one_camera_from_kalibr_is_undistorted_as_by_opencv(program, ramps, tmp_path, model):
    distortion = np.zeros(4) if model == "none" else np.array([0.03, -0.01, 0.004, -0.001])
    camera = kalibr_camera(RIG.M1, [] if model == "none" else distortion, model)
    lens = cv2.fisheye if model == "equidistant" else cv2
    expected = lens.initUndistortRectifyMap(RIG.M1, distortion, np.eye(3), RIG.M1, SIZE, cv2.CV_32FC1)
    expect_map(program, ramps, "cpu", expected, write_kalibr(tmp_path, {"cam0": camera}))


CALIBRATIONS = {
    "kalibr": lambda folder: [write_kalibr(folder, kalibr_chain())],
    "R and T alone": lambda folder: [write_opencv(folder / "rig.xml", **RIG.values())],
    "black borders": lambda folder: split_files(folder, alpha=1),
    "centres apart": lambda folder: split_files(folder, flags=0),
    "ros": ros_files,
}


def run_depth(program, scene, files, *arguments, backend="cpu"):
    options = [word for file in files for word in ("--calibration", file)]
    out = files[0].parent / "out"
    recorded = ["--record", "left", "--record", "depth"]
    result = program.command(
        "run", "depth", scene, "--out", out, "--backend", backend, *recorded, *options, *arguments
    )
    assert result.returncode == 0, result.stderr
    return {message.stage: message for message in skysift.read(out / "scene.png.msgpack")}


def distances_from_plane(cloud):
    """As shares of the plane's distance."""
    return np.abs(cloud.points @ RIG.rectified()["R1"] @ PLANE - 1)


@pytest.mark.parametrize("calibration", CALIBRATIONS)
def test_the_shipped_graph_measures_a_plane_in_metres(program, scene, tmp_path, backend, calibration):
    found = run_depth(program, scene, CALIBRATIONS[calibration](tmp_path), backend=backend)
    cloud = skysift.point_cloud(found["depth"])
    assert len(cloud) > 0.55 * SIZE[0] * SIZE[1]
    assert np.median(distances_from_plane(cloud)) < 0.005
    assert np.mean(distances_from_plane(cloud) < 0.03) > 0.97
    assert np.isnan(found["depth"]["depth"][found["left"]["image"] == 0]).all()
    assert cv2.imread(str(tmp_path / "out/scene.png.pictures.images/colors/scene.png.png")).shape == (
        240,
        320,
        3,
    )


def test_a_rig_in_millimetres_with_the_right_camera_first(program, scene, tmp_path):
    swapped = Rig(RIG.M2, RIG.D2, RIG.M1, RIG.D1, RIG.R.T, -1000 * RIG.R.T @ RIG.T)
    file = write_opencv(tmp_path / "rig.json", **swapped.values())
    refusal = program.command("check", "depth", "--calibration", file)
    assert refusal.returncode == 2
    assert "200.1 apart" in refusal.stderr
    found = run_depth(program, scene, [file], "--set", "stages.depth.unit=0.001")
    assert np.median(distances_from_plane(skysift.point_cloud(found["depth"]))) < 0.005


def test_a_point_cloud_is_saved_with_its_colours(program, scene, tmp_path):
    found = run_depth(program, scene, ros_files(tmp_path))
    near = found["depth"]["depth"] <= 2
    cloud = skysift.point_cloud(found["depth"], found["left"], max_depth=2)
    cloud.save(tmp_path / "cloud.ply")
    header, _, body = (tmp_path / "cloud.ply").read_bytes().partition(b"end_header\n")
    assert header.decode().splitlines() == [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {near.sum()}",
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {color}" for color in ("red", "green", "blue")),
    ]
    vertices = np.frombuffer(body, [("point", "<f4", 3), ("color", "u1", 3)])
    assert np.array_equal(vertices["point"][:, 2], found["depth"]["depth"][near])
    assert np.array_equal(vertices["color"][:, 1], found["left"]["image"][near] >> 8)
    with pytest.raises(ValueError, match="shape"):
        skysift.point_cloud(found["depth"], np.zeros((2, 2), np.uint8))


def without(values, key):
    return {name: value for name, value in values.items() if name != key}


BAD_FILES = {
    "No such file": None,
    "no keys and values": "just words",
    "line 2 is not valid YAML": "a: [1,\nb: }",
    "no camera_matrix": RIG.values("R", "T"),
    "D2 is missing": without(RIG.values(), "D2"),
    "how the cameras lie": without(RIG.values(), "T"),
    '"M1" is no camera matrix': RIG.values() | {"M1": RIG.M1.T},
    '"M1" has 4 numbers, expected 9': RIG.values() | {"M1": np.eye(2)},
    "expected a finite number": RIG.values() | {"T": RIG.T * np.nan},
    '"R" is no rotation': RIG.values() | {"R": 2 * RIG.R},
    "may be a fisheye": RIG.values() | {"D1": RIG.D1[:, :4]},
    "distortion model is": RIG.values() | {"distortion_model": "omni"},
    "one above the other": RIG.values() | {"T": RIG.T[[1, 0, 2]]},
    "in one place": RIG.values() | {"T": 0 * RIG.T},
    'cam1.camera_model is "omni"': yaml.safe_dump(kalibr_chain(camera_model="omni")),
    'cam1.distortion_model is "fov"': yaml.safe_dump(kalibr_chain(distortion_model="fov")),
    "cam1.T_cn_cnm1 has 3 values": yaml.safe_dump(kalibr_chain(T_cn_cnm1=[1, 0, 0])),
    "cam0.resolution and cam1.resolution differ": yaml.safe_dump(kalibr_chain(resolution=[640, 480])),
    "more than two cameras": yaml.safe_dump(kalibr_chain() | {"cam2": kalibr_chain()["cam1"]}),
    "it has one camera": {"camera_matrix": RIG.M1, "distortion_coefficients": RIG.D1},
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_calibration_is_refused_before_any_work(program, scene, tmp_path, cause):
    file, content = tmp_path / "rig.yml", BAD_FILES[cause]
    if isinstance(content, dict):
        write_opencv(file, **content)
    elif content:
        file.write_text(content)
    result = program.command("run", "depth", scene, "--calibration", file, "--out", tmp_path / "out")
    assert result.returncode == 2
    assert f"calibration {file}: " in result.stderr
    assert cause in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("ending", ["\r", "\r\n"])
def test_tabs_and_line_ends_change_nothing(program, scene, tmp_path, ending):
    clean = write_opencv(tmp_path / "clean.yml", **RIG.values())
    edited = tmp_path / "edited.yml"
    edited.write_bytes(clean.read_text().replace("   rows", "\trows").replace("\n", ending).encode())
    graph = graph_of(
        "left", half="type: crop, input: gray, half: left", left="type: rectify, input: half, camera: left"
    )
    first, second = (program.run(graph, scene, "--calibration", file).digests() for file in (clean, edited))
    assert first == second


@pytest.mark.parametrize("shape", [(480, 1280), (266, 640), (240, 684)])
@pytest.mark.parametrize(("keys", "cause"), [(SIZE_KEYS, "of 320x240"), ({}, "of another size")])
def test_a_calibration_for_another_size_is_refused(program, tmp_path, keys, cause, shape):
    file = write_opencv(tmp_path / "rig.yml", **RIG.values(), **keys)
    picture = save(tmp_path / "big.png", np.zeros(shape, np.uint8))
    result = program.command("run", "depth", picture, "--calibration", file)
    assert result.returncode == 1
    assert f"for pictures {cause}" in result.stderr
    assert f'"raw_left" is {shape[1] // 2}x{shape[0]}' in result.stderr


@pytest.mark.parametrize(
    ("size", "centre"),
    [((640, 480), (318.6, 255.3)), ((640, 480), (342.3, 235.6)), ((1392, 512), (696, 224.2))],
)
def test_a_lens_a_little_off_the_middle_needs_no_size(program, tmp_path, size, centre):
    matrix = camera_matrix(530.0, 530.0, *centre)
    file = write_opencv(tmp_path / "lens.yml", camera_matrix=matrix, distortion_coefficients=np.zeros(5))
    picture = np.random.default_rng(1).integers(0, 256, size[::-1], np.uint8)
    graph = graph_of("fixed", fixed="type: rectify, input: gray")
    outcome = program.run(graph, save(tmp_path / "a.png", picture), "--calibration", file)
    assert np.array_equal(arrays(outcome, "fixed")[0], picture)


def test_a_service_keeps_the_files_that_it_began_with(launch, program, tmp_path):
    lens = {"camera_matrix": camera_matrix(), "distortion_coefficients": np.array(PLUMB_BOB)}
    calibration = write_opencv(tmp_path / "lens.yml", **lens)
    mask = save(tmp_path / "mask.png", 255 * np.eye(*SIZE[::-1], dtype=np.uint8))
    graph = tmp_path / "service.yaml"
    graph.write_text(
        graph_of(
            "narrow",
            fixed=f"type: rectify, input: frame, calibration: {calibration}",
            narrow=f"type: retarget, input: fixed, width: 300, mask: {mask}",
        )
    )
    card = tmp_path / "card"
    card.mkdir()
    picture = save(tmp_path / "a.png", texture(*SIZE))
    expected = arrays(program.run(graph.read_text(), picture), "narrow")

    service = launch.skysift(
        "run", graph, card, "--out", launch.out, "--watch", "--settle", "0.05", "--backend", "cpu"
    )
    service.await_log("Watching")
    write_opencv(calibration, **lens | {"distortion_coefficients": np.zeros(5)})
    mask.unlink()
    picture.rename(card / "a.png")
    service.await_log("card: (complete|damaged)")
    found = [message["image"] for message in skysift.read(launch.out / "card.msgpack")]
    assert np.array_equal(found, expected)


def test_a_changed_calibration_has_a_file_done_again(program, scene, tmp_path):
    def depth_with(rig):
        file = write_opencv(tmp_path / "rig.yml", **rig.values())
        return run_depth(program, scene, [file])["depth"]["depth"]

    assert np.nanmedian(depth_with(Rig(T=2 * RIG.T)) / depth_with(RIG)) == pytest.approx(2)


@pytest.mark.parametrize(("name", "channels"), [("gray.png", 1), ("gray.pgm", 1), ("colour.png", 3)])
def test_deep_stills_keep_every_bit(program, tmp_path, backend, name, channels):
    levels = np.random.default_rng(1).integers(0, 65536, (21, 46), np.uint16)
    graph = graph_of(
        "half, wide, narrow",
        gray=DEEP,
        half="type: crop, input: gray, half: right",
        wide="type: grayscale, input: frame, bits: 32",
        narrow="type: grayscale, input: gray",
    )
    outcome = program.run(graph, save(tmp_path / name, np.dstack([levels] * channels)), backend=backend)
    assert np.array_equal(arrays(outcome, "half")[0], levels[:, 23:])
    assert np.array_equal(arrays(outcome, "wide")[0], levels.astype(np.uint32) << 16)
    assert np.array_equal(arrays(outcome, "narrow")[0], np.rint(levels / 257))


@pytest.mark.parametrize("aspect", [1, 2])
def test_ten_bit_video_keeps_its_levels_apart(program, tmp_path, backend, aspect):
    luma = np.tile(np.arange(64, 942, dtype="<u2"), (8, 1))
    header = f"YUV4MPEG2 W878 H8 F25:1 Ip A{aspect}:1 C444p10\nFRAME\n".encode()
    (tmp_path / "deep.y4m").write_bytes(header + luma.tobytes() * 3)
    (found,) = arrays(
        program.run(graph_of("gray", gray=DEEP), tmp_path / "deep.y4m", backend=backend), "gray"
    )
    expected = cv2.resize((luma - 64) * (255 * 256 / 876), None, fx=aspect, fy=1)
    assert np.abs(found - expected).max() <= 1


@pytest.fixture(scope="module")
def faint(tmp_path_factory):
    """Side by side, with a disparity of 9, and all of its contrast in the low byte."""
    ground = cv2.cvtColor(texture(169, 60), cv2.COLOR_RGB2GRAY).astype(np.uint16) // 4 + 1024
    return save(tmp_path_factory.mktemp("faint") / "faint.png", np.hstack([ground[:, :160], ground[:, 9:]]))


def test_the_shipped_graph_matches_what_eight_bits_cannot_show(program, faint, tmp_path, backend):
    result = program.command(
        "run", "stereo", faint, "--record", "disparity", "--out", tmp_path, "--backend", backend
    )
    assert result.returncode == 0, result.stderr
    (message,) = skysift.read(tmp_path / "faint.png.msgpack")
    assert np.mean(np.abs(message["disparity"][:, 12:] - 9) < 0.5) > 0.97


@pytest.mark.parametrize("graph", ["stereo", "depth"])
def test_the_shipped_graphs_keep_only_colours_unless_asked(program, scene, tmp_path, graph):
    options = (
        ["--calibration", write_opencv(tmp_path / "rig.yml", **RIG.values())] if graph == "depth" else []
    )
    assert program.command("run", graph, scene, *options, "--out", tmp_path / "out").returncode == 0
    assert [path.name for path in tmp_path.glob("out/scene*")] == ["scene.png.pictures.images"]


def test_swapped_views_are_an_error_and_other_inputs_go_on(program, scene, tmp_path, backend):
    file = write_opencv(tmp_path / "rig.yml", **RIG.values())
    swapped = save(tmp_path / "swapped.png", np.roll(cv2.imread(str(scene)), SIZE[0], axis=1))
    options = ["--calibration", file, "--backend", backend, "--out", tmp_path / "out"]
    result = program.command("run", "depth", scene, swapped, *options)
    assert result.returncode == 1
    assert 'swapped.png: stage "disparity" found no match; are the views swapped' in result.stderr
    assert result.stderr.count("found no match") == 1
    assert "scene.png: complete" in result.stderr


VALUE_FILES = """
stages:
  gray:      {type: grayscale, input: frame, bits: 16}
  left:      {type: crop, input: gray, half: left}
  right:     {type: crop, input: gray, half: right}
  disparity: {type: stereo, input: [left, right]}
  depth:     {type: depth, input: disparity, focal_length: 180, baseline: 0.5}
sinks:
  archive: {type: record, input: [left, disparity, depth]}
  png:     {type: images, input: [left, disparity, depth]}
  tight:   {type: images, input: depth, scale: 10000}
  pfm:     {type: images, input: depth, format: pfm}
"""


def test_values_are_written_as_deep_png_and_pfm(program, faint):
    outcome = program.run(VALUE_FILES, faint)
    found = {stage: messages[0] for stage, messages in outcome.recording("faint.png").messages.items()}
    disparity, depth = found["disparity"]["disparity"], found["depth"]["depth"]

    def written(sink, file):
        return cv2.imread(str(outcome.out / f"faint.png.{sink}.images" / file), cv2.IMREAD_UNCHANGED)

    assert np.isnan(depth).any()
    assert np.nanmedian(depth) == pytest.approx(10, rel=0.01)
    assert np.array_equal(written("png", "left/faint.png.png"), found["left"]["image"])
    assert np.array_equal(
        written("png", "disparity/faint.png.png"), np.nan_to_num(np.maximum(256 * disparity, 1))
    )
    assert (
        np.abs(written("png", "depth/faint.png.png") - np.where(depth < 65.5, 1000 * depth, 0)).max() <= 0.51
    )
    assert np.array_equal(written("pfm", "depth/faint.png.pfm"), np.where(np.isnan(depth), np.inf, depth))
    assert np.median(written("tight", "depth/faint.png.png")) == 0
    assert 'sink "tight": a PNG holds a depth from 0 to 6.5535' in outcome.log

    refusal = program.run(VALUE_FILES, faint, "--set", "sinks.pfm.input=left")
    assert refusal.status == 2
    assert 'input "left": PFM takes' in refusal.log
