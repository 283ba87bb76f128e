"""An episode as a Rerun recording: the robot, map, paths, cameras, streams and findings on one timeline."""

from collections.abc import Iterable

import numpy as np
import rerun as rr

from umi_tools.core.episode import Episode
from umi_tools.core.geometry import base_pose, transform
from umi_tools.core.hand import BONES
from umi_tools.core.maths.spans import runs
from umi_tools.core.streams import FEASIBLE, FRAME, HAND_JOINTS, JOINTS, POSE, SIGMA, WIDTH, Streams
from umi_tools.core.vision.framing import camera_poses
from umi_tools.core.vision.images import as_rgb
from umi_tools.retarget.checks import Stand
from umi_tools.retarget.kinematics.arm import Arm
from umi_tools.retarget.models.robot import Robot
from umi_tools.retarget.path_follower import stands_along
from umi_tools.retarget.robot_images import end_effectors

_TIMELINE = "episode"
_BLUE = 70, 130, 220
_RED = 220, 60, 50
_GREY = 170, 170, 170
_MOST_CURVES = 32  # A stream with more numbers in a row is an image or a window, and no plot.
_JPEG_QUALITY = 85


class Scene:
    def __init__(self, recording: rr.RecordingStream, episode: Episode) -> None:
        self._recording = recording
        self._episode = episode
        self._streams: Streams = episode.streams()
        self._times = self._streams.times - self._streams.times[0]

    def _row_by_row(self, path: str | list[object], shown: Iterable[rr.AsComponents]) -> None:
        for time_s, each in zip(self._times, shown, strict=True):
            self._recording.set_time(_TIMELINE, duration=float(time_s))
            self._recording.log(path, each)

    def _plot(self, path: list[str], values: np.ndarray) -> None:
        times = rr.TimeColumn(_TIMELINE, duration=self._times)
        curves = rr.Scalars.columns(scalars=values.reshape(len(values), -1).astype(float))
        self._recording.send_columns(rr.new_entity_path(["streams", *path]), [times], curves)

    def _tool(self, tool: int) -> None:
        streams = self._streams
        poses = streams[POSE][:, tool]
        spoilt = runs(~streams[FEASIBLE][:, tool]) if FEASIBLE in streams else []
        strips = [poses[:, :3, 3], *(poses[run, :3, 3] for run in spoilt)]
        path = rr.LineStrips3D(strips, radii=[0.001] + [0.003] * len(spoilt), colors=[_BLUE] + [_RED] * len(spoilt))
        self._recording.log(f"world/path{tool}", path, static=True)
        jaws = np.array([[[-0.5, 0, 0], [0.5, 0, 0]], [[0, 0, 0], [0, 0, -1]]])
        sizes = (np.array([width, 0, 0.1]) for width in streams[WIDTH][:, tool])
        shapes = (transform(T, size * jaws) for T, size in zip(poses, sizes, strict=True))
        self._row_by_row(f"world/tool{tool}", (rr.LineStrips3D(each, radii=0.003, colors=_BLUE) for each in shapes))
        if HAND_JOINTS in streams:
            hands = (rr.LineStrips3D(joints[BONES], radii=0.003) for joints in streams[HAND_JOINTS][:, tool])
            self._row_by_row(f"world/hand{tool}", hands)
        for name in WIDTH, SIGMA, JOINTS:
            if name in streams:
                self._plot([f"robot{tool}", name.removeprefix("umi.")], streams[name][:, tool])

    def _robot(self, robot: Robot) -> None:
        """As capsules. It is red in rows that it cannot do."""
        streams = self._streams
        stands = stands_along([Stand(base_pose(base), None) for base in self._episode.bases], streams)
        for tool, (stand, arm) in enumerate(zip(stands, Arm(robot).for_tools(len(stands)), strict=True)):
            joints = streams[JOINTS][:, tool]
            skeleton = stand.in_world(arm.skeleton(joints))
            links = np.stack([skeleton[:, :-1], skeleton[:, 1:]], 2)
            feasible = streams[FEASIBLE][:, tool] if FEASIBLE in streams else np.ones(len(streams), bool)
            colours = np.where(feasible[:, None], _GREY, _RED)
            shown = (rr.LineStrips3D(a, radii=arm.radii, colors=b) for a, b in zip(links, colours, strict=True))
            self._row_by_row(f"world/robot{tool}", shown)
        for tool, part in enumerate(end_effectors(self._episode, streams, robot) if robot.hands else ()):
            self._row_by_row(f"world/fingers{tool}", (rr.LineStrips3D(each, radii=part.radii) for each in part.ends))

    def _camera(self, camera: int, name: str) -> None:
        streams = self._streams
        images = self._episode.pictures(camera, streams[FRAME][:, camera])
        self._row_by_row(["cameras", name], (rr.Image(as_rgb(each)).compress(_JPEG_QUALITY) for each in images))
        lenses = self._episode.provenance.image_lenses
        if (poses := camera_poses(streams, camera)) is not None and lenses:
            lens = lenses[camera]
            frustum = rr.Pinhole(focal_length=lens.focal, principal_point=lens.centre, resolution=lens.size)
            self._recording.log(["world", name], frustum, static=True)
            self._row_by_row(["world", name], (rr.Transform3D(translation=T[:3, 3], mat3x3=T[:3, :3]) for T in poses))

    def _findings(self) -> None:
        for finding in self._episode.findings:
            start_s = (finding.start_s or 0) - self._episode.provenance.offset_s
            self._recording.set_time(_TIMELINE, duration=float(np.clip(start_s, 0, self._times[-1])))
            self._recording.log("findings", rr.TextLog(f"{finding.code}: {finding.message}", level="WARN"))

    def log(self, robot: Robot | None, obstacles: dict[str, tuple[float, ...]]) -> None:
        streams = self._streams
        self._recording.log("world", rr.ViewCoordinates.RIGHT_HAND_Z_UP, static=True)
        if len(points := self._episode.provenance.map_points):
            self._recording.log("world/map", rr.Points3D(points, radii=0.003, colors=_GREY), static=True)
        for name, corners in obstacles.items():
            low, high = np.sort(np.reshape(corners, (2, 3)), axis=0)
            box = rr.Boxes3D(mins=[low], sizes=[high - low], labels=[name])
            self._recording.log(["world", "obstacles", name], box, static=True)
        for tool in range(streams.robots):
            self._tool(tool)
        if robot and JOINTS in streams and self._episode.bases:
            self._robot(robot)
        for name, stream in streams.carried.items():
            if stream.values.dtype.kind in "biuf" and 0 < stream.values[0].size <= _MOST_CURVES:
                self._plot([name], stream.values)
        for camera, name in enumerate(self._episode.layout.cameras):
            self._camera(camera, name)
        self._findings()
