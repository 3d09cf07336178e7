"""A stereo rig whose calibration is written as OpenCV and ROS write theirs, and what it sees of a plane."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from media import texture

SIZE = (320, 240)
PLUMB_BOB = (-0.25, 0.08, 0.002, -0.003, -0.01)
PLANE = np.array([0.05, 0.1, 0.5])  # Its points p have PLANE @ p == 1, in the left camera's axes.


def write_opencv(path, **values):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for key, value in values.items():
        storage.write(key, value)
    storage.release()
    return path


def write_ros(path, matrix, distortion, rotation, projection, model="plumb_bob"):
    def block(key, values):
        rows, columns = np.atleast_2d(values).shape
        return f"{key}:\n  rows: {rows}\n  cols: {columns}\n  data: {np.ravel(values).tolist()}\n"

    path.write_text(
        f"image_width: {SIZE[0]}\nimage_height: {SIZE[1]}\ncamera_name: narrow_stereo\n"
        + block("camera_matrix", matrix)
        + f"distortion_model: {model}\n"
        + block("distortion_coefficients", distortion)
        + block("rectification_matrix", rotation)
        + block("projection_matrix", projection)
    )
    return path


def camera_matrix(fx=300.0, fy=302.0, cx=163.0, cy=117.0):
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])


@dataclass
class Rig:
    """With the names that OpenCV's stereo_calib uses."""

    M1: np.ndarray = field(default_factory=camera_matrix)
    D1: np.ndarray = field(default_factory=lambda: np.array([PLUMB_BOB]))
    M2: np.ndarray = field(default_factory=lambda: camera_matrix(306.0, 305.0, 156.0, 123.0))
    D2: np.ndarray = field(default_factory=lambda: 0.9 * np.array([PLUMB_BOB]))
    R: np.ndarray = field(default_factory=lambda: cv2.Rodrigues(np.array([0.02, -0.03, 0.015]))[0])
    T: np.ndarray = field(default_factory=lambda: np.array([[-0.2], [0.004], [-0.006]]))

    def values(self, *names):
        return {name: getattr(self, name) for name in names or vars(self)}

    def rectified(self, alpha=0, flags=cv2.CALIB_ZERO_DISPARITY):
        found = cv2.stereoRectify(
            self.M1, self.D1, self.M2, self.D2, SIZE, self.R, self.T, flags=flags, alpha=alpha
        )
        return dict(zip(("R1", "R2", "P1", "P2", "Q"), found, strict=False))

    def side_by_side(self):
        """Both cameras' gray pictures of the plane."""
        ground = cv2.cvtColor(texture(700, 600), cv2.COLOR_RGB2GRAY)
        pixels = np.indices(SIZE[::-1], np.float64)[::-1].reshape(2, -1).T[:, None]
        poses = [(np.eye(3), np.zeros(3)), (self.R, -self.R.T @ self.T.ravel())]
        views = []
        for matrix, distortion, (turn, place) in zip(
            (self.M1, self.M2), (self.D1, self.D2), poses, strict=True
        ):
            rays = (
                cv2.convertPointsToHomogeneous(cv2.undistortPoints(pixels, matrix, distortion))[:, 0] @ turn
            )
            points = place + rays * ((1 - PLANE @ place) / (rays @ PLANE))[:, None]
            spots = (150 * points[:, :2] + (350, 300)).astype(np.float32).reshape(*SIZE[::-1], 2)
            views.append(cv2.remap(ground, spots, None, cv2.INTER_CUBIC))
        return np.hstack(views)
