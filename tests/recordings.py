"""One known motion of a right hand, saved as each of the other recorders would save it."""

import json
import zipfile

import cv2
import h5py
import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks import synthetic
from benchmarks.simulator.hand import landmarks
from umi_tools.core.geometry import inverse, norm, unit
from umi_tools.core.hand import BONES, palm_length
from umi_tools.hands.detection.sightings import Sightings

from . import sample

SIZE, K = (160, 120), np.array([[110.0, 0, 80], [0, 110, 60], [0, 0, 1]])
Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
TOOL = sample.tool_of(synthetic.demonstration(3, fps=float(sample.FPS)))
PINCH, ROWS = TOOL.poses[:, :3, 3], len(TOOL.times)
JOINTS = np.array([landmarks(w) @ T[:3, :3].T + T[:3, 3] for T, w in zip(TOOL.poses, TOOL.widths, strict=True)])
HEAD = np.tile(np.eye(4), (ROWS, 1, 1))
HEAD[:, :3, :3] = Rotation.from_euler("xz", np.c_[[-2.4] * ROWS, 0.1 * np.sin(TOOL.times)]).as_matrix()
HEAD[:, :3, 3] = PINCH.mean(0) + 0.2 * (PINCH - PINCH.mean(0)) - 0.6 * HEAD[0, :3, 2]


def sighted(joints, rightness=0.95, trail=0):
    """As the networks give a hand that has these joints in the camera's frame, with its forearm in line."""
    ones, forearm = np.ones(len(joints)), unit(joints[:, 0] - joints[:, 9])
    shape = unit(joints), norm(joints) / palm_length(joints)[:, None], 0.05 * ones, forearm
    return Sightings(np.arange(len(joints)), np.full(len(joints), trail), *shape, ones, rightness * ones, ones / 2)


def images():
    """Bright all over, and red along the top."""
    for position in PINCH:
        image = 100 + cv2.resize(synthetic.picture(position, 64), SIZE) // 2
        image[:30] = 250, 0, 0
        yield image


def images_of_the_hand():
    """It carries a green block across a patterned table."""
    held = np.flatnonzero(TOOL.widths < TOOL.widths.min() + 0.004)
    pattern = cv2.resize(np.random.default_rng(0).integers(90, 160, (40, 40, 3), np.uint8), (400, 400))
    table_from_pattern = np.array([[0.004, 0, 0], [0, 0.004, 0], [0, 0, 0], [0, 0, 1]])
    table_from_pattern[:3, 2] = *(PINCH.mean(0)[:2] - 0.8), PINCH[:, 2].min() - 0.02
    for row, T in enumerate(HEAD):
        projection = K @ inverse(T)[:3]
        image = cv2.warpPerspective(pattern, projection @ table_from_pattern, SIZE, borderMode=cv2.BORDER_REFLECT)
        seen = np.c_[[*JOINTS[row], PINCH[np.clip(row, held[0], held[-1])]], np.ones(22)] @ projection.T
        pixels = (16 * seen[:, :2] / seen[:, 2:]).astype(np.int32)
        cv2.circle(image, pixels[21].tolist(), 16 * 6, (30, 200, 60), -1, cv2.LINE_AA, 4)
        cv2.polylines(image, list(pixels[BONES]), False, (215, 160, 135), 3, cv2.LINE_AA, 4)
        yield image


def _jpeg(rgb):
    return cv2.imencode(".jpg", rgb[..., ::-1])[1].tobytes()


def _numbers(T):
    return T[:, :3, 3], Rotation.from_matrix(T[:, :3, :3]).as_quat()


def egodex(folder, joints=JOINTS, lost=slice(0)):
    folder.mkdir(parents=True, exist_ok=True)
    sample.encode(folder / "0.mp4", list(images_of_the_hand()))
    fingers = "Thumb", "IndexFinger", "MiddleFinger", "RingFinger", "LittleFinger"
    names = ["Hand", *(f + part for f in fingers for part in ("Knuckle", "IntermediateBase", "IntermediateTip", "Tip"))]
    with h5py.File(folder / "0.hdf5", "w") as file:
        file["camera/intrinsic"], file["transforms/camera"] = K, Y_UP @ HEAD
        file.attrs.update(llm_description="Open it.", llm_description2="Shut it.", which_llm_description="2")
        for joint, name in enumerate(names):
            T = np.tile(np.eye(4), (ROWS, 1, 1))
            T[:, :3, 3] = joints[:, joint]
            file[f"transforms/right{name}"] = file[f"transforms/left{name}"] = Y_UP @ T
        file["confidences/leftHand"], file["confidences/rightHand"] = np.zeros(ROWS), np.ones(ROWS)
        file["confidences/rightHand"][lost] = 0
    return folder


def aria(folder):
    """Its landmarks start with the five fingertips, and then the wrist."""
    ours = [4, 8, 12, 16, 20, 0, 2, 3, 5, 6, 7, 9, 10, 11, 13, 14, 15, 17, 18, 19, 9]
    seen = np.einsum("nji,nkj->nki", HEAD[:, :3, :3], JOINTS[:, ours] - HEAD[:, None, :3, 3]).reshape(ROWS, -1)
    stamps, pose = np.round(1e6 * (TOOL.times + 150)), ("tx", "ty", "tz", "qx", "qy", "qz", "qw")
    tables = {
        "slam/closed_loop_trajectory.csv": (
            ["graph_uid", *(f"{name}_world_device" for name in pose)],
            np.c_[np.ones(ROWS), *_numbers(HEAD)],
        ),
        "hand_tracking/hand_tracking_results.csv": (
            [
                *(f"{side}_tracking_confidence" for side in ("left", "right")),
                *(f"t{a}_{side}_landmark_{n}_device" for side in ("left", "right") for n in range(21) for a in "xyz"),
            ],
            np.c_[-np.ones(ROWS), np.ones(ROWS), 0 * seen, seen],
        ),
    }
    for name, (columns, values) in tables.items():
        (folder / name).parent.mkdir(parents=True)
        header = ",".join(["tracking_timestamp_us", *columns])
        np.savetxt(folder / name, np.c_[stamps, values], "%.10g", ",", header=header, comments="")
    return folder


def record3d(folder):
    """From a phone on its side: the stored images have their top at the right."""
    folder.mkdir(parents=True, exist_ok=True)
    T_cam_stored = np.array([[0.0, -1, 0, 0], [-1, 0, 0, 0], [0, 0, -1, 0], [0, 0, 0, 1]])  # x right, y up, z back.
    position, turn = _numbers(Y_UP @ HEAD @ T_cam_stored)
    facts = {"w": 120, "h": 160, "fps": 30, "K": [110, 0, 0, 0, 110, 0, 59, 80, 1], "poses": np.c_[turn, position]}
    with zipfile.ZipFile(folder / "scan.r3d", "w") as archive:
        archive.writestr("metadata", json.dumps(facts, default=np.ndarray.tolist))
        for index, image in enumerate(images()):
            archive.writestr(f"rgbd/{index}.jpg", _jpeg(np.rot90(image, -1)))
    return folder


def dexcap(folder):
    """The trackers are carried with the tool. The left glove lies still."""
    for index, image in enumerate(images()):
        (frame := folder / f"take/frame_{index}").mkdir(parents=True)
        (frame / "color_image.jpg").write_bytes(_jpeg(image))
        arrays = {
            "pose": Y_UP @ HEAD[index] @ np.diag([1, -1, -1, 1]),
            "pose_2": np.eye(4),
            "pose_3": Y_UP @ np.r_[np.c_[np.eye(3), PINCH[index]], [[0, 0, 0, 1]]],
            "right_hand_joint": landmarks(TOOL.widths[index]),
            "left_hand_joint": landmarks(0.05),
        }
        for name, values in arrays.items():
            np.savetxt(frame / f"{name}.txt", values)
    return folder
