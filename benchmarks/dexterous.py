"""Our dexterous hands against dex-retargeting's offline method, on EgoDex's own hand joints.

python -m benchmarks.dexterous EGODEX DEX_URDF    The second is a copy of dexsuite/dex-urdf. Needs dex-retargeting.

Both are judged by Pinocchio on the maker's URDF, and gaps by coal on its collision shapes.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import coal
import numpy as np
import pinocchio as pin

from umi_tools.core import shipped
from umi_tools.core.geometry import norm, transform
from umi_tools.core.hand import PAD_M, SIDES, TIPS
from umi_tools.core.maths.spans import runs
from umi_tools.ingest.recorders import egodex
from umi_tools.retarget.dexterous.finger_fit import fit, tips_of
from umi_tools.retarget.dexterous.fingers import Fingers
from umi_tools.retarget.dexterous.hands import like_a_hand
from umi_tools.retarget.models.loader import load_hand
from umi_tools.runtime.worker import use_one_thread

_FPS = 30
_PINCH_M = 0.02  # Between the person's pads.
_WARM_UP = 10  # Calls on the first row, so that the other method has settled before it is judged.


def clips(folder: Path, side: str) -> Iterator[np.ndarray]:
    for path in sorted(folder.rglob("*.hdf5")):
        hand = egodex.read(path)[0].joints[SIDES.index(side)]
        yield from (hand[run] for run in runs(np.isfinite(hand).all((1, 2))) if len(hand[run]) >= _FPS)


class Judge:
    def __init__(self, urdf: Path, fingers: Fingers) -> None:
        self._model = pin.buildModelFromUrdf(str(urdf))
        self._shapes = pin.buildGeomFromUrdf(self._model, str(urdf), pin.COLLISION, package_dirs=[str(urdf.parent)])
        self._places = [self._model.joints[self._model.getJointId(name)].idx_q for name in fingers.names]
        self._ends = [self._model.getJointId(fingers.names[tip.joint]) for tip in fingers.hand.tips]

    def gaps(self, joints: np.ndarray) -> np.ndarray:
        """Between the last links of the thumb and the index finger."""
        data = self._model.createData()
        placed = self._shapes.createData()
        objects = self._shapes.geometryObjects
        thumb, index = ([k for k, each in enumerate(objects) if each.parentJoint == end] for end in self._ends[:2])
        gaps = []
        for row in joints:
            q = np.zeros(self._model.nq)
            q[self._places] = row
            pin.updateGeometryPlacements(self._model, data, self._shapes, placed, q)
            posed = [
                (each.geometry, coal.Transform3s(T.rotation, T.translation))
                for each, T in zip(objects, placed.oMg, strict=True)
            ]
            request = coal.DistanceRequest()
            gaps.append(
                min(coal.distance(*posed[a], *posed[b], request, coal.DistanceResult()) for a in thumb for b in index)
            )
        return np.array(gaps)


def ours(fingers: Fingers, human: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    fitted = fit(fingers, like_a_hand(fingers, human), _FPS)
    return fingers.joints(fitted.postures), tips_of(fingers, fitted)


def theirs(fingers: Fingers, human: np.ndarray, name: str, urdfs: Path) -> tuple[np.ndarray, np.ndarray, float]:
    """With the seconds of its solving alone."""
    import dex_retargeting
    from dex_retargeting.retargeting_config import RetargetingConfig

    RetargetingConfig.set_default_urdf_dir(urdfs)
    file = Path(dex_retargeting.__file__).parent / f"configs/offline/{name}_hand_{fingers.hand.side}.yml"
    method = RetargetingConfig.load_from_file(file).build()
    wanted = human[:, method.optimizer.target_link_human_indices]
    for _ in range(_WARM_UP):
        method.retarget(wanted[0])
    start = time.process_time()
    solved = np.array([method.retarget(row) for row in wanted])
    seconds = time.process_time() - start
    model = method.optimizer.robot.model
    data = model.createData()
    ends = [(model.getJointId(fingers.names[tip.joint]), np.array(tip.xyz)) for tip in fingers.hand.tips]
    tips = []
    for row in solved:
        pin.forwardKinematics(model, data, row)
        tips.append([transform(data.oMi[joint].homogeneous, point) for joint, point in ends])
    return solved[:, [method.joint_names.index(each) for each in fingers.names]], np.array(tips), seconds


def compare(name: str, data: Path, urdfs: Path) -> None:
    found: dict[str, dict[str, list]] = {"ours": defaultdict(list), "dex-retargeting": defaultdict(list)}
    for side in SIDES:
        fingers = Fingers(load_hand(shipped.find("calibration/hands", f"{name}_{side}")))
        judge = Judge(urdfs / f"{name}_hand/{name}_hand_{side}.urdf", fingers)
        for human in clips(data, side):
            human = human - human[0, 0]
            start = time.process_time()
            own = *ours(fingers, human), time.process_time() - start
            filmed = np.maximum(norm(human[:, TIPS[1]] - human[:, TIPS[0]]) - 2 * PAD_M, 0)
            for figures, (joints, tips, seconds) in zip(
                found.values(), (own, theirs(fingers, human, name, urdfs)), strict=True
            ):
                figures["tips"].extend(norm(tips - human[:, TIPS[: tips.shape[1]]]).ravel())
                figures["pinch"].extend(np.abs(judge.gaps(joints[filmed < _PINCH_M]) - filmed[filmed < _PINCH_M]))
                figures["jerk"].extend(np.diff(joints, 3, axis=0).ravel() * _FPS**3)
                figures["seconds"].append(seconds)
                figures["rows"].append(len(human))
    for method, figures in found.items():
        tips, pinch = (1e3 * np.mean(figures[key]) for key in ("tips", "pinch"))
        jerk = np.sqrt(np.mean(np.square(figures["jerk"])))
        rate = sum(figures["rows"]) / sum(figures["seconds"])
        print(f"{name}, {method}: tips {tips:.1f} mm; pinch {pinch:.1f} mm; jerk {jerk:.0f} rad/s³; {rate:.0f} rows/s")
    print(f"{name}: {sum(figures['rows'])} rows, {len(figures['pinch'])} of them pinches")


if __name__ == "__main__":
    use_one_thread()
    for hand in sys.argv[3:] or ("allegro", "leap", "inspire", "shadow"):
        compare(hand, Path(sys.argv[1]), Path(sys.argv[2]) / "robots/hands")
