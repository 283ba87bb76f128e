"""Puts a scene in the frame of the tag on the table, and checks its scale against the tag's."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import softmax

from umi_tools.config import TableTag
from umi_tools.core.findings import Finding
from umi_tools.core.geometry import inverse, norm, pose, transform
from umi_tools.core.maths.spans import spread
from umi_tools.core.tracks import World
from umi_tools.core.vision import tag_fit, tags
from umi_tools.core.vision.feature_tracks import Sightings, Tracks, isotropic
from umi_tools.core.vision.images import shrink
from umi_tools.core.vision.lens import Lens
from umi_tools.slam.backend.bundle_adjustment import adjust
from umi_tools.slam.backend.reprojection import misfits
from umi_tools.slam.backend.scene import DOWN, Points, Scene
from umi_tools.slam.backend.solution import Solution

_MOST_KEYFRAMES = 60
_FEWEST_KEYFRAMES = 3
_LEAST_CORNER_SIGMA_PX = 0.08
_PX_A_MISMATCH = 100  # A shadow or a glare on the tag lowers its correlation with the pattern, and shifts the fit.
_PRINT_SIGMA_M = 5e-5
_MISPRINTED = 0.2  # A guess at the share of tags that a printer has scaled,
_MISPRINT_SIGMA = 0.02  # and by how much.
_IMU_SCALE_SIGMA = 0.005
_LEAST_TRAVEL = 0.04  # As a share of the tag's range. With less, the motion cannot measure the tag.


def find_corners(image: np.ndarray, lens: Lens, number: int) -> tuple[np.ndarray, float] | None:
    """The tag's corners and their sigma in pixels, where it is seen whole."""
    height, width = image.shape
    factor = 2 if height > 800 else 1
    rough = tags.detect(shrink(image, (width // factor, height // factor))).get(number)
    if rough is None:
        return None
    guess = tag_fit.Fit(tags.homography((rough + 0.5) * factor - 0.5, lens))
    fit = tag_fit.fit(image, lens, number, guess, per_cell=6)
    if fit:
        fit = tag_fit.fit(tag_fit.evenly_lit(image, lens, number, fit), lens, number, fit, per_cell=6)
    if not fit or fit.visible <= 0.9:
        return None
    return tags.corners_of(fit.H, lens), max(_LEAST_CORNER_SIGMA_PX, _PX_A_MISMATCH * (1 - fit.match))


def _corners(tracks: Tracks, lens: Lens, number: int) -> Sightings:
    parts = [Sightings.none()]
    for keyframe in spread(len(tracks.times), _MOST_KEYFRAMES):
        if found := find_corners(tracks.image(keyframe), lens, number):
            pixels, sigma = found
            parts.append(Sightings(np.full(4, keyframe), np.arange(4), pixels, isotropic(sigma, 4)))
    return Sightings.joined(parts)


def tag_poses(tracks: Tracks, lens: Lens, tag: TableTag) -> tuple[np.ndarray, np.ndarray]:
    """The times of the keyframes that show the tag, and T_cam_tag from each alone."""
    seen = _corners(tracks, lens, tag.number)
    poses = [tags.locate(corners, lens, tag.size) for corners in seen.pixels.reshape(-1, 4, 2)]
    return tracks.times[seen.keyframe[::4]], np.reshape(poses, (-1, 4, 4))


def _seeing_tag(scene: Scene, seen: Sightings, corners: Points) -> Scene:
    return scene.with_points(corners).also_seeing(seen, first_point=len(scene.points))


def _chance_of_a_misprint(off_by: float) -> float:
    """Given the share by which the IMU finds the tag to be off its size."""
    sigmas = np.array([np.hypot(_MISPRINT_SIGMA, _IMU_SCALE_SIGMA), _IMU_SCALE_SIGMA])
    return float(softmax(np.log(np.array([_MISPRINTED, 1 - _MISPRINTED]) / sigmas) - (off_by / sigmas) ** 2 / 2)[0])


def anchored(solution: Solution, tag: TableTag) -> Solution | None:
    """None where the tag was not seen well enough. The result still needs adjusting."""
    scene = solution.scene
    seen = _corners(solution.tracks, scene.camera.lens, tag.number)
    square = tags.corner_points(tag.size)
    if len(seen) < 4 * _FEWEST_KEYFRAMES:
        return None
    # Each view alone says where the camera is over the tag; together they give a first frame and scale.
    T_tag_cam = inverse(np.array([tags.locate(c, scene.camera.lens, tag.size) for c in seen.pixels.reshape(-1, 4, 2)]))
    T_own_cam = scene.T_world_cam[seen.keyframe[::4]]
    over_tag = T_tag_cam[:, :3, 3]
    own = T_own_cam[:, :3, 3]
    travel, own_travel = (norm(p - p.mean(0)).mean() for p in (over_tag, own))
    measurable = travel > _LEAST_TRAVEL * norm(over_tag).mean()
    if not (measurable or scene.imu):
        return None
    scale = travel / own_travel if measurable else 1.0
    R = Rotation.from_matrix(T_tag_cam[:, :3, :3] @ T_own_cam[:, :3, :3].mT).mean().as_matrix()
    T_own_tag = inverse(pose(R, np.median(over_tag / scale - own @ R.T, axis=0)))
    corners = transform(T_own_tag, square / scale)
    if measurable:
        free = replace(Points.unknown(4), position=corners)
        fitted = adjust(_seeing_tag(scene, seen, free), solution.problem, 4)
        corners = fitted.points.position[-4:]
        # Corners that are noisier than usual are believed less, or they would all be dropped as outliers.
        misfit = np.median(misfits(fitted, replace(seen, point=seen.point + len(scene.points))))
        seen = replace(seen, whitening=seen.whitening / max(misfit, 1))
    size = float(norm(corners - np.roll(corners, 1, 0)).mean())
    R = Rotation.align_vectors(square, corners - corners.mean(0))[0].as_matrix()
    findings = solution.findings
    off_by = size / tag.size - 1 if scene.imu else 0.0
    misprinted = _chance_of_a_misprint(off_by)
    scale_sigma = abs(off_by) * misprinted**0.5
    believed = tag.size
    if misprinted > 0.5:
        message = f"By the IMU, table tag {tag.number} is {size * 1e3:.1f} mm wide, not {tag.size * 1e3:.1f} mm"
        message += f" ({size / tag.size:.1%}). The IMU's scale was used, which is less exact."
        remedy = "Print it at 100%, or measure its black square and give that in metres: --set table_tag.size=..."
        findings = (*findings, Finding("tag_size", message, remedy))
        scale_sigma = _IMU_SCALE_SIGMA
        believed = size
    scene = scene.moved(pose(R, -R @ corners.mean(0) * believed / size), believed / size)
    square = tags.corner_points(believed)
    information = np.tile(np.eye(3) / _PRINT_SIGMA_M**2, (4, 1, 1))
    scene = _seeing_tag(
        scene, seen, replace(Points.unknown(4), position=square, expected=square, information=information)
    )
    scene = scene if scene.imu else replace(scene, gravity=DOWN)
    return replace(
        solution, scene=scene, world=World.TABLE_TAG, metric=True, findings=findings, scale_sigma=scale_sigma
    )
