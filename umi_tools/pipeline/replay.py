"""`umi replay` and `umi view`: one episode, as a joint trajectory or in Rerun."""

import re
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from umi_tools.config import Settings
from umi_tools.core.episode import Episode, Standing
from umi_tools.core.findings import UmiError
from umi_tools.core.streams import FEASIBLE, JOINTS, Streams
from umi_tools.datasets.curation.selection import named_episodes
from umi_tools.datasets.loader import open_dataset
from umi_tools.datasets.ownership import check_output_file
from umi_tools.deploy.trajectories import eased, trajectory_of
from umi_tools.retarget import checks
from umi_tools.retarget.episodes import ARM_CODES, retarget
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.kinematics.ik import Solved
from umi_tools.retarget.models.loader import load_robot, stored_robot, with_gripper
from umi_tools.retarget.models.names import robot_label
from umi_tools.runtime.atomic import replacing
from umi_tools.runtime.cache import Cache
from umi_tools.runtime.workers import Progress, Workers, cores

_CURES = "Try --retime, --fit-width, another --base or another --episode."


@dataclass(frozen=True)
class ReplayRequest:
    source: Path
    outputs: tuple[Path, ...]
    settings: Settings
    episode: str | None = None  # Its id, or its number.
    robot: str | None = None
    speed: float = 1.0
    lead_in_s: float = 5.0
    joint_names: tuple[str, ...] = ()


def _wanted(episodes: list[Episode], name: str | None) -> list[Episode]:
    if name is None:
        return [each for each in episodes if each.standing != Standing.REJECTED]
    return named_episodes(episodes, name)


def _with_joints(episodes: list[Episode], request: ReplayRequest, progress: Progress) -> list[Episode]:
    """The source's own joints will do, unless another arm, base, pace or width is asked for."""
    arm = request.settings.arm
    is_changed = any(key.startswith("arm.") for key in request.settings.given)
    armed = [each for each in episodes if each.layout.joint_names and each.metric]
    if not request.robot and not armed:
        raise UmiError("bad_setting", "It has no joints.", "Add --robot NAME.", request.source)
    if not request.robot and (arm.hands or arm.mobile or arm.tips):
        raise UmiError("bad_setting", "Which robot is to be changed is not said.", "Add --robot NAME.", request.source)
    if not request.robot and not is_changed:
        return armed
    if request.robot:
        robot, label = load_robot(request.robot, arm), robot_label(request.robot)
    else:
        robot, label = with_gripper(stored_robot(armed[0].layout, arm), arm.gripper), armed[0].layout.robot
    with Workers(Cache(), cores(), progress) as workers:
        fitted = retarget([each for each in episodes if each.metric], robot, label, arm, workers)[0]
        return [each for each in fitted if each.has_rows]


def _first_feasible(episodes: list[Episode], source: Path) -> tuple[Episode, Streams]:
    for episode in episodes:
        streams = episode.streams()
        if FEASIBLE not in streams or streams[FEASIBLE].all():  # What a robot itself recorded has no such stream.
            return episode, streams
    causes = [finding.message for each in episodes for finding in each.findings if finding.code in ARM_CODES]
    message = " ".join([f"The arm can do none of the {len(episodes)} episode(s) in full.", *causes[:2]])
    raise UmiError("infeasible", message, _CURES, source)


def _check_dynamics(arm: Arm, streams: Streams) -> None:
    every = streams[JOINTS].swapaxes(0, 1)
    for own, joints in zip(arm.for_tools(len(every)), every, strict=True):
        solved = Solved(joints, np.zeros(len(joints)), np.zeros(len(joints)))
        for breach in checks.dynamics(own, streams.times, solved):
            raise UmiError("infeasible", next(breach.findings(streams.times)).message, "Give a lower --speed.")


def _joint_names(episode: Episode, given: tuple[str, ...]) -> list[str]:
    layout = episode.layout
    prefixes = [f"robot{robot}_" if layout.robots > 1 else "" for robot in range(layout.robots)]
    count = len(layout.joint_names)
    chains = [[prefix + name for name in layout.actuated_names_of(robot)] for robot, prefix in enumerate(prefixes)]
    own = [name for chain in chains for name in chain[:count]]
    if layout.robot_model.get("left"):  # A body's joints have names of their own.
        own = list(dict.fromkeys(name for robot in range(layout.robots) for name in layout.joint_names_of(robot)))
    own += [name for chain in chains for name in chain[count:]]
    names = list(given or own)
    if len(names) != len(own) or len(set(names)) != len(own) or not all(re.match(r"\w", name) for name in names):
        remedy = f"Give a name of its own, starting with a letter, for each of {', '.join(own)}."
        raise UmiError("bad_setting", "They do not name the joints one by one.", remedy, "--joint-names")
    return names


def replay(request: ReplayRequest, progress: Progress) -> dict[str, Any]:
    from umi_tools.deploy.trajectory_files import FORMS  # Its libraries are slow to load.

    for output in request.outputs:
        if output.suffix.lower() not in FORMS:
            raise UmiError(
                "bad_setting", "Its name gives no format.", f"End it with one of: {', '.join(FORMS)}.", output
            )
        check_output_file(output, FORMS[output.suffix.lower()].mark)
    dataset = open_dataset(request.source, request.settings, images=False)
    episodes = _with_joints(_wanted(dataset.episodes, request.episode), request, progress)
    episode, streams = _first_feasible(episodes, request.source)
    robot = stored_robot(episode.layout, request.settings.arm)
    if robot.drive:
        remedy = "Take its motion from an export with --action joints, or add --mobile fixed."
        raise UmiError("bad_robot", "A joint trajectory cannot hold a mobile base's path.", remedy)
    timed = eased(streams, request.speed)
    _check_dynamics(Arm(robot, request.settings.arm.payload_kg), timed)
    trajectory = trajectory_of(timed, _joint_names(episode, request.joint_names), request.lead_in_s, robot.shared)
    for output in request.outputs:
        with replacing(output) as new:
            FORMS[output.suffix.lower()].write(new, trajectory)
    others = [finding for finding in episode.findings if finding.code not in ARM_CODES]
    return {
        "schema": 1,
        "episode": episode.id,
        "robot": episode.layout.robot,
        "bases": [list(base) for base in episode.bases],
        "start_joints": dict(zip(trajectory.joint_names, trajectory.positions[0].round(4).tolist(), strict=True)),
        "seconds": round(float(trajectory.times[-1]), 2),
        "points": len(trajectory.times),
        "files": list(map(str, request.outputs)),
        "findings": list(map(asdict, [*dataset.findings, *others])),
    }


def view(source: Path, name: str, output: Path | None, settings: Settings) -> str:
    """Shows an episode in Rerun's viewer, or writes it to a file for that. Gives its id."""
    if not find_spec("rerun"):
        raise UmiError("bad_setting", "Rerun is not installed.", "Install umi with its extra `view`.")
    if output and (output.suffix.lower() != ".rrd" or output.exists()):
        raise UmiError("bad_setting", "It is not a new .rrd file.", "Name one that is not there yet.", output)
    import rerun

    from umi_tools.report.scene import Scene

    episode = named_episodes(open_dataset(source, settings).episodes, name)[0]
    robot = None if episode.layout.robot == "none" else stored_robot(episode.layout, settings.arm)
    recording = rerun.RecordingStream("umi")
    if output:
        with replacing(output) as new:
            recording.save(new)
            Scene(recording, episode).log(robot, settings.arm.obstacles)
            recording.disconnect()
    else:
        recording.spawn()
        Scene(recording, episode).log(robot, settings.arm.obstacles)
        recording.flush()
    return episode.id
