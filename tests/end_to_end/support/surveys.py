"""Survey flights over made-up hills, with true parallax, and a reader for COLMAP's database."""

import math
import sqlite3
import struct
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from flight_logs import srt, tiff_directories
from media import ffmpeg
from stills import encode

FOCAL_35MM = 27
METRES_PER_PIXEL = 0.25  # Of the ground.
ORIGIN = (-11.25, 111.25)
RATE = 5


def noise(size, cell, random):
    width, height = size
    coarse = random.standard_normal((height // cell + 2, width // cell + 2), np.float32)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def made_up_ground(size, seed=1):
    random = np.random.default_rng(seed)
    return (128 + 24 * sum(noise(size, cell, random) for cell in (4, 9, 24))).clip(0, 255).astype(np.uint8)


class Land:
    """Ground with hills, and a camera that looks straight down from where it sees level ground at 1:1."""

    def __init__(self, ground, view=(320, 200), relief=0.06):
        self.view = view
        self.focal = view[0] * FOCAL_35MM / 36
        self._ground = ground
        self._hills = relief * noise(ground.shape[1::-1], view[0] // 2, np.random.default_rng(2))

    def ground_under(self, place, columns, rows):
        """Where these pixels' rays meet the hills. A place is x, y and the heading."""
        x, y, heading = place
        right, down = columns - (self.view[0] - 1) / 2, rows - (self.view[1] - 1) / 2
        cos, sin = math.cos(heading), math.sin(heading)
        rays = np.stack([cos * right - sin * down, sin * right + cos * down], axis=-1).astype(np.float32)
        spots = rays + np.float32([x, y])
        for _ in range(6):
            hills = cv2.remap(self._hills, spots, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            spots = rays * (1 - hills[..., None]) + np.float32([x, y])
        return spots

    def photo(self, place):
        spots = self.ground_under(place, *np.meshgrid(*map(np.arange, self.view)))
        return cv2.remap(self._ground, spots, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def line(start, end, count, heading=0.0):
    return [(x, y, heading) for x, y in np.linspace(start, end, count)]


def position_of(place):
    """Latitude and longitude. The ground's y runs south."""
    degrees = METRES_PER_PIXEL / 111_195
    return ORIGIN[0] - place[1] * degrees, ORIGIN[1] + place[0] * degrees / math.cos(math.radians(ORIGIN[0]))


def with_position(jpeg, place, model="Test"):
    latitude, longitude = ([(round(abs(value) * 1e7), 10**7), (0, 1), (0, 1)] for value in position_of(place))
    gps = {1: "S", 2: latitude, 3: "E", 4: longitude, 5: b"\0", 6: [(245, 2)]}
    tags = tiff_directories("<", 8, {0x10F: "Maker", 0x110: model}, {0xA405: FOCAL_35MM}, gps)
    exif = b"Exif\0\0II*\0\x08\0\0\0" + tags
    return jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:]


def take_photos(folder, land, places, positions=True):
    folder.mkdir(parents=True)
    for index, place in enumerate(places):
        jpeg = encode(".jpg", land.photo(place))
        (folder / f"{index}.jpg").write_bytes(with_position(jpeg, place) if positions else jpeg)
    return folder


def film(path, land, places, positions=True):
    """Writes H.264 and, with `positions`, a sidecar as DJI's."""
    path.parent.mkdir(parents=True, exist_ok=True)
    frames = [land.photo(place) for place in places]
    source = "-f rawvideo -pix_fmt {} -s {}x{}".format("gray" if frames[0].ndim == 2 else "bgr24", *land.view)
    coding = "-c:v libx264 -preset ultrafast -crf 20 -pix_fmt yuv420p"
    ffmpeg(f"{source} -r {RATE} -i - {coding}", path, stdin=b"".join(frame.tobytes() for frame in frames))
    if positions:
        cue = "[focal_len: {}.00] [latitude: {:.7f}] [longitude: {:.7f}] [rel_alt: 60.000 abs_alt: 122.500]"
        cues = [cue.format(FOCAL_35MM, *position_of(place)) for place in places]
        path.with_suffix(".SRT").write_text(srt(cues, 1 / RATE))
    return path


class Database:
    """What OUT/database.db holds, by the images' names."""

    def __init__(self, out):
        with closing(sqlite3.connect(f"{(out / 'database.db').as_uri()}?mode=ro", uri=True)) as connection:
            self._read(connection.execute)

    def _read(self, query):
        def array(blob, dtype, *shape):
            return np.frombuffer(blob or b"", dtype).reshape(shape)

        names = dict(query("SELECT image_id, name FROM images ORDER BY 1"))
        self.names = list(names.values())
        self.camera_ids = dict(query("SELECT name, camera_id FROM images"))
        self.cameras = {
            number: (model, width, height, *array(parameters, float, -1), has_prior)
            for number, model, width, height, parameters, has_prior in query("SELECT * FROM cameras")
        }
        self.old_priors = {
            row[0]: row[1:] for row in query("SELECT name, prior_tx, prior_ty, prior_tz FROM images")
        }
        self.keypoints = {
            names[image]: array(data, np.float32, rows, columns)
            for image, rows, columns, data in query("SELECT * FROM keypoints")
        }
        self.tried, self.inliers, self.geometries = set(), {}, {}
        for number, rows, data, config, f, h in query(
            "SELECT pair_id, rows, data, config, F, H FROM two_view_geometries"
        ):
            pair = tuple(names[image] for image in divmod(number, 2**31 - 1))
            self.tried.add(pair)
            if rows > 0:
                self.inliers[pair] = array(data, np.uint32, rows, 2)
                self.geometries[pair] = config, array(f, float, -1, 3), array(h, float, -1, 3)

    def points(self, pair):
        """The inliers' positions in each of the two images."""
        return [self.keypoints[name][self.inliers[pair][:, side], :2] for side, name in enumerate(pair)]


def run_mapper(out, *options, colmap="colmap"):
    """Returns the folders of the models, which are converted to text."""
    sparse = Path(tempfile.mkdtemp(dir=out, prefix="sparse"))
    paths = ["--database_path", out / "database.db", "--image_path", out / "images", "--output_path", sparse]
    subprocess.run([colmap, "mapper", *paths, *options], check=True, capture_output=True)
    models = sorted(path for path in sparse.iterdir() if path.is_dir())
    for model in models:
        conversion = ["--input_path", model, "--output_path", model, "--output_type", "TXT"]
        subprocess.run([colmap, "model_converter", *conversion], check=True, capture_output=True)
    return models


def rows_of(model, table):
    return [
        row.split() for row in (model / f"{table}.txt").read_text().splitlines() if not row.startswith("#")
    ]


def camera_centres(model):
    centres = {}
    for row in rows_of(model, "images")[::2]:
        w, *axis = map(float, row[1:5])
        turn = 2 * math.atan2(np.linalg.norm(axis), w) * np.array(axis) / (np.linalg.norm(axis) or 1)
        centres[row[9]] = -cv2.Rodrigues(turn)[0].T @ np.array(row[5:8], float)
    return centres
