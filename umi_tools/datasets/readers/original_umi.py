"""The poses that the original UMI's SLAM left in demos/, with widths and images from the video beside them.

Each clip is one arm's: clips that were filmed together are paired only by `umi process`. The stages that read video are
slow to load, and this reader is asked about every dataset, so they are imported where they are used.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from umi_tools.align.cutting import split_at_gaps
from umi_tools.config import Settings
from umi_tools.core.convention import Convention
from umi_tools.core.episode import Layout
from umi_tools.core.findings import Finding, naming
from umi_tools.core.geometry import inverse, pose, pose_from_xyzw
from umi_tools.core.streams import FRAME, POSE, WIDTH, WIDTH_BRIDGED, Streams
from umi_tools.core.text.documents import parse_json
from umi_tools.core.text.sheets import read_sheet
from umi_tools.core.tracks import World
from umi_tools.core.vision.images import Image
from umi_tools.core.vision.views import View
from umi_tools.datasets.actions.coder import Motion
from umi_tools.datasets.actions.columns import PLAIN, STATE, Columns
from umi_tools.datasets.manifest import ListedEpisode
from umi_tools.datasets.reader import NO_WIDTH, Reader

if TYPE_CHECKING:
    from umi_tools.calibration.priors import Priors

_FILE = "camera_trajectory.csv"
_VIDEO = "raw_video.mp4"
_POSE = ["x", "y", "z", "q_x", "q_y", "q_z", "q_w"]
_NO_TAG = Finding(
    "no_table_tag",
    "There is no mapping/tx_slam_tag.json, so poses stay in the SLAM's frame.",
    "Run the original's calibration step.",
)


def _trajectories(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if path.name.lower().startswith("camera_trajectory") else []
    return sorted(file for folder in ("", "demo_*/", "demos/demo_*/") for file in path.glob(folder + _FILE))


def _tool_path(file: Path, T_world_slam: np.ndarray, settings: Settings) -> tuple[Streams, np.ndarray]:
    """The tool's path, with no widths yet, and which of its rows were tracked."""
    sheet = read_sheet(file, {"timestamp", "is_lost", *_POSE}.issubset, f"timestamp, is_lost, {', '.join(_POSE)}")
    tracked = np.isin(np.char.lower(sheet.text("is_lost")), ("false", "0"))
    numbers = np.where(tracked[:, None], sheet.numbers(_POSE), [0, 0, 0, 0, 0, 0, 1])
    frames = sheet.numbers(["frame_idx"])[:, 0].astype(int) if "frame_idx" in sheet.names else None
    T_slam_cam = pose_from_xyzw(numbers[:, 3:], numbers[:, :3])
    T_world_tool = T_world_slam @ T_slam_cam @ pose(np.eye(3), np.array(settings.gripper.tool_in_camera))
    values = {POSE: T_world_tool, WIDTH: np.zeros(len(tracked)), WIDTH_BRIDGED: np.ones(len(tracked), bool)}
    return Streams.of_tool(sheet.numbers(["timestamp"])[:, 0], frames, values), tracked


class OriginalReader(Reader):
    format = "original_umi"
    meaning = Convention()

    def open(self) -> None:
        files = [file.absolute() for file in _trajectories(self.path)]
        self._demos = files[0].parents[1]
        self._pieces: list[tuple[Streams, ListedEpisode, Path]] = []
        tag = self._demos / "mapping/tx_slam_tag.json"
        filmed = all(file.with_name(_VIDEO).is_file() for file in files)
        T_world_slam = np.eye(4)
        if tag.exists():
            T_world_slam = inverse(np.reshape(parse_json(tag.read_bytes())["tx_slam_tag"], (4, 4)))
        else:
            self.remarks.append(_NO_TAG)
        if not filmed:
            self.remarks.append(NO_WIDTH)
        for file in files:
            with naming(file):
                whole, tracked = _tool_path(file, T_world_slam, self.settings)
                whole = self._with_widths(whole, file.with_name(_VIDEO)) if filmed else whole
            self._cut(file, whole, tracked, World.TABLE_TAG if tag.exists() else World.MAP)
        self.count = len(self._pieces)
        cameras = {"camera0": self.settings.images.output_size[::-1]} if filmed else {}
        views = {name: View(shape[::-1], "wrist", gripper=self.settings.gripper) for name, shape in cameras.items()}
        self.layout = Layout(cameras, self._pieces[0][0].fps if self._pieces else 1, views=views)

    @cached_property
    def _priors(self) -> "Priors":
        from umi_tools.calibration.priors import Priors
        from umi_tools.gripper.single_clip import rail_of

        priors = Priors.load(self.settings.default_camera, None)
        for video in sorted(self._demos.glob(f"gripper_calibration*/{_VIDEO}")):
            probe, _, rail = rail_of(video, self.settings, priors)
            priors.filed.rails[probe.gripper_name] = rail
        return priors

    def _with_widths(self, whole: Streams, video: Path) -> Streams:
        from umi_tools.gripper.single_clip import widths_of

        _, decoded, widths = widths_of(video, self.settings, self._priors)
        self.remarks += [finding.about(video.parent.name) for finding in widths.findings]
        rows = np.searchsorted(decoded.frames, whole[FRAME])
        return whole.with_values({WIDTH: widths.width[rows], WIDTH_BRIDGED: widths.bridged[rows]})

    def _cut(self, file: Path, whole: Streams, tracked: np.ndarray, world: World) -> None:
        pieces = split_at_gaps(whole, tracked & np.isfinite(whole[WIDTH][:, 0]))
        pieces = tuple(piece for piece in pieces if piece.seconds >= self.settings.episodes.shortest_s)
        id = hashlib.sha256(file.read_bytes()).hexdigest()[:12]
        listed = ListedEpisode(id, id, (f"{file.parent.name}/{_VIDEO}",), world=world, filmed_s=whole.seconds)
        if cut := len(whole) - sum(map(len, pieces)):
            message = f"{cut} of its {len(whole)} frames have no pose or no width, and are cut."
            remedy = "`umi process` on the session may keep more."
            lost = Finding("tracking_lost", message, remedy, source=file.parent.name)
            self.remarks.append(lost)
            listed = replace(listed, findings=(lost.code,), finding_details=(lost,))
        for number, piece in enumerate(pieces):
            self._pieces.append((piece, replace(listed, id=f"{id}-{number}", rows=len(piece)), file.with_name(_VIDEO)))

    def columns(self, episode: int) -> Columns:
        piece = self._pieces[episode][0]
        return {
            "timestamp": piece.times,
            STATE: PLAIN.states(Motion(piece[WIDTH][:, 0], piece[POSE][:, 0])),
            "width_bridged": piece[WIDTH_BRIDGED],
            "source_frame": piece[FRAME],
        }

    def images(self, episode: int, camera: int) -> Iterator[Image]:
        from umi_tools.gripper.decoding import Wanted
        from umi_tools.gripper.single_clip import decode_alone

        piece, _, video = self._pieces[episode]
        wanted = Wanted(fingers=True, image_size=self.settings.images.output_size)
        with naming(video):
            return decode_alone(video, self.settings, self._priors, wanted)[1].pictures(piece[FRAME][:, 0])

    def listed(self, episode: int) -> ListedEpisode:
        return self._pieces[episode][1]


def reader(path: Path, settings: Settings) -> Reader | None:
    return OriginalReader(path, settings) if _trajectories(path) else None
