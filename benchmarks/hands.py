"""Where the error in a bare hand's distance comes from, and how well grasps are timed.

python -m benchmarks.hands scale INTERHAND      The size at which the network draws a hand, against motion capture
python -m benchmarks.hands viewpoint EGODEX     Where each video is seen from, against its stated camera
python -m benchmarks.hands jaws EGODEX          How far the jaws' line is from that between the headset's fingertips
python -m benchmarks.hands grasps TRUTH OUT     A simulated session's grasps and releases, against its truth.json

INTERHAND is the folder tests/data/interhand2.6m of open-mmlab/mmpose.
"""

import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import least_squares

import umi_tools
from umi_tools.calibration.priors import Priors
from umi_tools.config import load_settings
from umi_tools.core.geometry import dot, inverse, norm, transform, unit
from umi_tools.core.hand import INDEX_TIP, THUMB_TIP, palm_length
from umi_tools.core.vision.lens import from_pinhole
from umi_tools.hands.decoding import Finder, decode_hands
from umi_tools.hands.detection.crops import Crop
from umi_tools.hands.detection.model import hand_model, read_networks
from umi_tools.hands.detection.networks import Networks
from umi_tools.hands.detection.readout import sight_hand
from umi_tools.hands.fitting.sides import sort_by_side
from umi_tools.hands.grip import width_of
from umi_tools.ingest.capture_probe import probe_captures
from umi_tools.ingest.footage import Footage
from umi_tools.ingest.recordings import Recording

_SETTINGS = load_settings("egocentric")
_FROM_INTERHAND = [20, *(4 * finger + joint for finger in range(5) for joint in (3, 2, 1, 0))]
_SELDOM_HIDDEN = [2, 3, 4, 5, 6, 7, 8, 9, 10, 13, 17]
_OPEN_M = 0.012  # Fingertips that meet have no line between them.


def scale(folder: Path) -> None:
    networks = Networks(*read_networks(hand_model(None)))
    data, cameras, truth = (json.loads(next(folder.glob(f"*_{n}.json")).read_text()) for n in ("data", "camera", "3d"))
    shares = []
    for image, notes in zip(data["images"], data["annotations"], strict=True):
        camera = {key: each[image["camera"]] for key, each in cameras[str(image["capture"])].items()}
        world = np.array(truth[str(image["capture"])][str(image["frame_idx"])]["world_coord"])
        both = ((world - camera["campos"]) @ np.transpose(camera["camrot"]) / 1e3).reshape(2, 21, 3)
        rgb = cv2.imread(str(folder / image["file_name"]), cv2.IMREAD_COLOR_RGB)
        lens = from_pinhole(rgb.shape[1::-1], camera["focal"], camera["princpt"], [])
        for joints in both[np.reshape(notes["joint_valid"], (2, 21)).mean(1) > 0.9][:, _FROM_INTERHAND]:
            for mirrored in (False, True):
                crop = replace(Crop.around(unit(joints)), reach=1.25 * palm_length(joints) / norm(joints).mean())
                seen = sight_hand(networks, rgb, lens, crop.turned(0, mirrored=mirrored))
                shares.append(norm(joints).mean() / seen.distances.mean() / palm_length(joints))
    print(f"{len(shares) // 2} hands are drawn at {np.median(shares):.2f} of their size, sigma {np.std(shares):.2f}")


def viewpoint(folder: Path) -> None:
    """The shift of the camera that best lays the headset's joints over the network's, in the image alone."""
    for path in sorted(folder.rglob("*.hdf5")):
        (probe,) = probe_captures("egodex", path, None)
        capture, take = probe.capture, Recording.of(Footage(path, path.name), probe, "", _SETTINGS.gripper)
        camera = Priors.load(_SETTINGS.default_camera, None).camera(probe)
        decoded = decode_hands(take, camera, take.parts[take.id], Finder.of(take, _SETTINGS.hands), None)
        sides = sort_by_side(decoded.hands, decoded.times, worn=True)
        stated = transform(inverse(capture.T_world_cam)[:, None], capture.joints)
        joints = np.concatenate([own[seen.row] for own, seen in zip(stated, sides, strict=True)])[:, _SELDOM_HIDDEN]
        rays = np.concatenate([seen.rays for seen in sides])[:, _SELDOM_HIDDEN]
        shown = capture.lens.sees(rays).all(1) & np.isfinite(joints).all((1, 2))
        found = least_squares(_misses, np.zeros(3), args=(joints[shown], rays[shown]), loss="soft_l1", f_scale=0.007)
        print(f"{path.parent.name}: seen from {1e3 * found.x[2]:.0f} mm behind its stated camera")


def _misses(shift: np.ndarray, joints: np.ndarray, rays: np.ndarray) -> np.ndarray:
    return (unit(joints + shift) - rays).ravel()


def _episodes(folder: Path, source: str) -> list[umi_tools.Episode]:
    with tempfile.TemporaryDirectory() as out:
        settings = {"hands.source": source, "hands.use": "both"}
        umi_tools.process(folder, out, pipeline="egocentric", settings=settings)
        return list(umi_tools.load_episodes(out, images=False))


def _jaw_errors(episode: umi_tools.Episode, headset: umi_tools.Episode) -> np.ndarray:
    rows = norm(episode.streams["camera0_pose"][:, None] - headset.streams["camera0_pose"]).argmin(1)
    joints = headset.hand_joints[rows].reshape(-1, 21, 3)
    lines = unit(joints[:, INDEX_TIP] - joints[:, THUMB_TIP])
    closing = (episode.poses[..., :3, 0] * [[1], [-1]]).reshape(-1, 3)  # A left hand's x is towards its thumb.
    return np.degrees(np.arccos(dot(lines, closing)))[width_of(joints) > _OPEN_M]


def jaws(folder: Path) -> None:
    headset = {episode.sources: episode for episode in _episodes(folder, "device")}
    for name, episodes in (("the headset's joints", headset.values()), ("the video", _episodes(folder, "video"))):
        errors = np.concatenate([_jaw_errors(episode, headset[episode.sources]) for episode in episodes])
        median, most = np.percentile(errors, [50, 90])
        print(f"From {name}: median {median:.0f} degrees, 90% within {most:.0f}")


def grasps(truth: Path, out: Path) -> None:
    clips = {clip["file"]: clip for clip in json.loads(truth.read_text())["clips"]}
    for take in json.loads((out / "summary.json").read_text())["episodes"]:
        clip = clips[Path(take["sources"][0]).name]
        widths = np.array(clip["width_m"])
        held = np.subtract(clip["time_s"], clip["time_s"][0])[widths < widths.min() + 2e-5]
        found = [(each["grasp_s"] or 0, each["release_s"] or np.inf) for each in take["hands"]["grasps"]]
        print(clip["file"], "late by", np.subtract(np.reshape(found, (-1, 2)), held[[0, -1]]).round(2).tolist(), "s")


if __name__ == "__main__":
    runs = {run.__name__: run for run in (scale, viewpoint, jaws, grasps)}
    if not sys.argv[2:] or sys.argv[1] not in runs:
        sys.exit(__doc__)
    runs[sys.argv[1]](*map(Path, sys.argv[2:]))
