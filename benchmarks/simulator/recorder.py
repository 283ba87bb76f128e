"""Films one clip of a take, and writes down what was true."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from fractions import Fraction
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from scipy.signal import lfilter

from . import gopro, stamp, textures, wear
from .camera import T_CAM_TCP
from .gripper import GripperView
from .hand import HandView
from .lens import Lens
from .motion import OPEN_WIDTH
from .scenarios import Clip, Scenario, Take
from .scene import Box, Room

WORLD_ZERO = datetime(2026, 3, 14, 10, 30)
FAULT_SPANS = {
    "lens_covered": (2.4, 2.9),
    "lens_covered_late": (3.3, 3.8),  # While the block is carried, at an ordinary pace.
    "tags_covered": (2.0, 3.2),
    "frozen": (5.2, 5.7),
    "imu_gap": (5.2, 5.6),
}


@dataclass(frozen=True)
class Job:
    scenario: Scenario
    seed: int
    fps: Fraction
    crf: int
    take: Take
    clip: Clip
    path: Path

    def take_rng(self, purpose: int) -> np.random.Generator:
        """The same stream for every camera of the take."""
        return np.random.default_rng([self.seed, purpose, self.take.clips[0].index])

    def during(self, fault: str, t: np.ndarray) -> np.ndarray:
        begin, end = FAULT_SPANS[fault]
        return (self.take.fault == fault and self.clip.gripper == 0) & (t >= begin) & (t < end)

    def T_world_cam(self, t: np.ndarray) -> np.ndarray:
        if self.take.head:
            return self.take.head.poses(t)
        return self.take.performances[self.clip.gripper].track.poses(t) @ np.linalg.inv(T_CAM_TCP)


def _boxes(job: Job, room: Room) -> list[Box]:
    rng = job.take_rng(2)
    take = job.take
    shift = job.scenario.table_shift
    furniture = room.with_table_moved(*shift) if shift and take.role == "demo" else room.fixed
    boxes = furniture + room.loose_items(rng)
    if job.scenario.cabinet:
        boxes.append(room.cabinet_body())
        if all(performance.prop != "front" for performance in take.performances.values()):
            boxes.append(room.cabinet_front())
    if take.role != "demo":
        return [*boxes, room.table_tag()]
    for g, performance in take.performances.items():
        boxes.append(room.carried_object(performance, g))
        if choice := performance.choice:
            boxes.append(room.block(getattr(room, choice.other_colour), choice.other_place))
        if performance.board_passes_s is not None:
            boxes.append(room.passing_board(performance.board_passes_s))
        if g != job.clip.gripper:
            boxes += room.gripper_and_arm(performance.track)
    return [*boxes, room.passer_by(rng)] if job.scenario.passer_by else boxes


@cache
def furnished(seed: int, bare: bool) -> tuple[Room, tuple[np.ndarray, ...]]:
    """The room, and all its textures. They take longer to make than a short clip does to film."""
    room = Room(seed, bare)
    return room, textures.atlas(room.images)


def _frames(job: Job, times: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    scenario, camera = job.scenario, job.clip.camera
    width, height = camera.size
    track = job.take.performances[job.clip.gripper].track
    room, atlas = furnished(job.seed, scenario.bare_room)
    gripper = None if scenario.egocentric else GripperView(camera, job.clip.hardware)
    hand = HandView(camera) if scenario.egocentric and job.take.role == "demo" else None
    lens = Lens(
        camera,
        _boxes(job, room),
        atlas,
        gripper.body if gripper else np.zeros((height, width), bool),
    )
    grain = cv2.GaussianBlur(rng.normal(0, 2 * scenario.noise, (height + 64, width + 64)), (0, 0), 0.6)
    grain = np.repeat(np.round(grain).astype(np.int8)[..., None], 3, 2)
    light = 1 - (job.take.role == "demo") * job.take_rng(3).uniform(0, scenario.light_change)
    lighting = wear.Lighting(job.take_rng(7), camera.size, camera.readout_s) if scenario.worn else None
    for index, t in enumerate(times):
        if not job.during("frozen", t):
            gain = light * (1 + 0.06 * np.sin(0.9 * t + job.clip.index))
            covered = job.during("lens_covered", t) or job.during("lens_covered_late", t)
            image = lens.see(job.T_world_cam, t, scenario.exposure_s, 0.03 if covered else gain)
            if gripper:
                gripper.draw(image, float(track.widths(t)), gain, bool(job.during("tags_covered", t)))
            if hand:
                hand.draw(image, np.linalg.inv(job.T_world_cam(t)) @ track.poses(t), float(track.widths(t)), gain, lens)
            if lighting:
                image = lighting.apply(image, t)
            x, y = rng.integers(64, size=2)
            image = cv2.max(cv2.GaussianBlur(image, (3, 3), 0.6), (stamp.BLACK,) * 3)
            image = cv2.add(image, grain[y : y + height, x : x + width], dtype=cv2.CV_8U)
        if scenario.stamped:
            stamp.paint(image, job.clip.index, index)
        yield image


def _sound(job: Job, seconds: float, rng: np.random.Generator) -> np.ndarray:
    """The room's hum and the knocks of each contact, heard by every camera, plus its own hiss."""
    hz, shared = gopro.AUDIO_HZ, job.take_rng(4)
    room = lfilter([0.002], [1, -0.95], shared.normal(size=int((job.take.seconds + 3) * hz)))
    for t in (t for p in job.take.performances.values() for t in p.contacts):
        at = int((t + 1) * hz)
        room[at : at + 4800] += 0.2 * shared.normal(size=4800) * np.exp(-np.arange(4800) / 500)
    first = round((job.clip.first_frame_s + 1 + rng.uniform(-5e-4, 5e-4)) * hz)
    heard = room[first : first + int(seconds * hz)]
    return heard + lfilter([0.003], [1, -0.9], rng.normal(size=len(heard)))


def record(job: Job) -> dict:
    """Write the clip's MP4 and return its truth."""
    take, clip, camera = job.take, job.clip, job.clip.camera
    rng = np.random.default_rng([job.seed, 5, clip.index])
    frame_t = np.arange(int(clip.seconds * job.fps)) / float(job.fps)
    seconds, times = len(frame_t) / float(job.fps), clip.first_frame_s + frame_t
    start = WORLD_ZERO + timedelta(seconds=take.start_s + clip.first_frame_s + camera.clock_error_s)
    gopro.write_video(
        job.path, _frames(job, times, rng), camera.size, job.fps, _sound(job, seconds, rng), start, job.crf
    )

    imu_t = np.arange(rng.uniform(0, 1 / camera.imu_hz), seconds + 0.02, 1 / camera.imu_hz)
    imu_t = imu_t[~job.during("imu_gap", clip.first_frame_s + imu_t)]
    gyro, accel = camera.imu(rng, job.T_world_cam, clip.first_frame_s + imu_t - camera.imu_lag_s)
    if job.scenario.worn:
        contacts = take.performances[clip.gripper].contacts
        gyro, accel = wear.rattle(rng, camera.serial, clip.first_frame_s + imu_t, gyro, accel, contacts)
    gopro.add_telemetry(
        job.path, camera, gopro.telemetry(camera.model, imu_t, gyro, accel, frame_t, job.scenario.exposure_s), seconds
    )

    track = take.performances[clip.gripper].track
    span = FAULT_SPANS.get(take.fault) if clip.gripper == 0 else None
    return {
        "index": clip.index,
        "file": job.path.name,
        "role": take.role,
        "take": take.clips[0].index,
        "gripper": clip.gripper,
        "fault": take.fault,
        **({"colour": choice.colour} if (choice := take.performances[clip.gripper].choice) else {}),
        "fault_span_s": span and [take.start_s + t for t in span],
        "camera": {name: value for name, value in asdict(camera).items() if value is not None},
        "time_s": take.start_s + times,
        "T_world_cam": job.T_world_cam(times),
        "T_world_tcp": track.poses(times),
        "width_m": track.widths(times),
    }


def write_encoder_log(path: Path, takes: list[Take], gripper: int, seed: int) -> None:
    """A 12-bit magnetic angle sensor on the trigger, logging all day on its own drifting clock."""
    rng = np.random.default_rng([seed, 6, gripper])
    t = np.arange(-5, takes[-1].start_s + takes[-1].seconds + 5, 1 / 200)
    t += rng.uniform(0, 3e-4, len(t))
    width = OPEN_WIDTH + sum(
        k.performances[gripper].track.widths(t - k.start_s) - OPEN_WIDTH for k in takes if gripper in k.performances
    )
    angle = rng.choice([-1, 1]) * np.arcsin(width / 0.11) / (2 * np.pi) * 4096
    counts = np.round(rng.uniform(3900, 4300) + angle + rng.normal(0, 0.5, len(t))) % 4096
    t_us = (t + rng.uniform(20, 900)) * (1 + rng.uniform(-40e-6, 40e-6)) * 1e6
    np.savetxt(path, np.column_stack([t_us, counts]), "%d", ",", header="t_us,counts", comments="")
