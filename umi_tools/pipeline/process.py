"""`umi process`, from end to end."""

import json
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from umi_tools.calibration.files import as_json
from umi_tools.ingest.encoder_log import find_logs
from umi_tools.ingest.session import find_footage
from umi_tools.qa.verdict import Status, score, status
from umi_tools.report.summary import Row, summary

from .calibrating import Calibrator
from .cameras import Cameras
from .entries import Entry
from .exporting import Labels, export
from .retargeting import load_robot, retarget_all, robot_label
from .session import Session
from .settings import Settings
from .store import Store, key_of
from .workers import Progress, Workers, use_one_thread


@dataclass(frozen=True)
class Request:
    session: Path
    output: Path
    settings: Settings
    calibration: Path | None
    formats: tuple[str, ...]
    task: str
    fps: float | None
    only_accepted: bool
    jobs: int


def _pictures(store: Store, entry: Entry, camera: int, frames: np.ndarray) -> Iterator[bytes]:
    watched = store.result(entry.watched[camera])
    return (watched.images[row] for row in np.searchsorted(watched.frames, frames))


def process(request: Request, progress: Progress) -> dict[str, Any]:
    """Gives what it writes to summary.json."""
    settings, output = request.settings, request.output
    cameras = Cameras.load(settings.default_camera, request.calibration)
    robot = None if settings.robot.lower() == "none" else load_robot(settings.robot, settings.arm)
    footage, store = find_footage(request.session, needed=settings.tool == "gripper"), Store(output)
    store.forget_other_versions()
    use_one_thread()
    with closing(Workers(store, request.jobs, progress)) as workers:
        calibrator, clocks = Calibrator(cameras, workers), {}
        if settings.tool == "hands":
            from .egocentric.session import EgocentricSession  # Its libraries are slow to load.

            hands = EgocentricSession(settings, calibrator, workers)
            entries, findings = hands.measure(request.session, output), hands.findings
        else:
            session = Session(settings, calibrator, workers)
            entries, findings = session.measure(footage, find_logs(request.session)), session.findings
            clocks = {
                name: {"ahead_s": s.offset_s, "drift_ppm": 1e6 * s.drift} for name, s in session.rig.syncs.items()
            }
        if robot:
            entries = retarget_all(entries, robot, settings.arm, workers, robot_label(settings.robot))
    wanted = {Status.ACCEPTED} if request.only_accepted else {Status.ACCEPTED, Status.FLAGGED}
    exported = [entry for entry in entries if status(entry.result) in wanted]
    joints = [joint.name for joint in robot.joints] if robot else []
    shapes = [(settings.images.side, settings.images.side) for entry in exported[:1] for _ in entry.watched]
    labels, pictures = Labels(request.task, robot_label(settings.robot), joints, shapes), partial(_pictures, store)
    datasets = [
        export(exported, name, output, request.fps, labels, pictures, workers) for name in request.formats if exported
    ]
    rows = [
        Row(e.id, e.sources, e.result, status(e.result), score(e.result), status(e.result) in wanted) for e in entries
    ]
    content = summary(rows, findings, [path.name for path in datasets], labels.robot, clocks)
    texts = {"summary.json": json.dumps(content, indent=1)}
    if calibrator.result.cameras:
        texts["calibration.json"] = as_json(calibrator.result)
    for name, text in texts.items():
        store.write_once(output / name, key_of(text), partial(Path.write_text, data=text))
    return content
