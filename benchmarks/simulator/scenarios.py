"""What is recorded in each kind of session, take by take."""

from dataclasses import dataclass, field, replace

import numpy as np

from . import motion
from .camera import Camera
from .chores import CHORES
from .motion import Performance

_STRONG_GYRO_BIAS = 0.05 * np.array([2, -2, 1]) / 3  # rad/s


@dataclass(frozen=True)
class Scenario:
    faults: tuple[str, ...]  # One demonstration each: a fault or a chore; "" is a clean one.
    grippers: int = 1
    egocentric: bool = False
    bare_room: bool = False
    passer_by: bool = False
    encoder: bool = False
    other_camera: bool = False
    cabinet: bool = False
    hasty_map: bool = False
    worn: bool = False
    stamped: bool = True  # With each frame's number in its corners, which a policy must not see.
    table_shift: tuple[float, float, float] | None = None  # x, y and yaw in degrees, before the demonstrations.
    pace: float = 1.0
    exposure_s: float = 1 / 240
    noise: float = 2.0
    light_change: float = 0.08
    mapping_s: float = 25.0


SCENARIOS = {
    "desk": Scenario(("",) * 6),
    "bimanual": Scenario(("", "", "tags_covered", ""), grippers=2, encoder=True),
    "hard": Scenario(
        ("", "", "lens_covered", "", "tags_covered", ""),
        bare_room=True,
        passer_by=True,
        pace=1.5,
        exposure_s=1 / 100,
        noise=4.0,
        light_change=0.3,
    ),
    "faults": Scenario(
        ("", "pause", "", "retry", "no_grasp", "", "too_fast", "out_of_reach", "", "frozen", "imu_gap", ""), pace=0.6
    ),
    "other_camera": Scenario(("",) * 4, other_camera=True),
    "ego": Scenario(("",) * 4, egocentric=True, mapping_s=18.0),
    "kitchen": Scenario(("drawer", "door", "carton", "toss"), cabinet=True, exposure_s=1 / 120),
    "roaming": Scenario(("", "far_side", "errand", "fiddle"), hasty_map=True, bare_room=True, exposure_s=1 / 120),
    "worn": Scenario(("",) * 3, worn=True, exposure_s=1 / 120, noise=3.0),
    "bumped": Scenario(("",) * 3, table_shift=(0.025, -0.017, 2.0)),
    "nudged": Scenario(("",) * 3, table_shift=(0.0033, -0.0023, 0.0)),
    "awkward": Scenario(("straight_drawer", "rest", "pure_turn", "gyro_bias"), cabinet=True, exposure_s=1 / 120),
    "reaching": Scenario(("reach",) * 100, stamped=False),
    "choosing": Scenario(("choose",) * 100, stamped=False),
    "covered": Scenario(("", "lens_covered_late", "", "lens_covered_late")),
}


@dataclass
class Take:
    """One stretch of action, filmed by one or more cameras."""

    role: str
    start_s: float  # World time of the take's own zero.
    performances: dict[int, Performance]  # By gripper; 0 is the right one.
    fault: str = ""
    head: motion.Track | None = None
    clips: list["Clip"] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return max(p.track.end for p in self.performances.values())


@dataclass
class Clip:
    index: int
    name: str
    camera: Camera
    gripper: int
    hardware: int  # Which finger tags and encoder it has.
    first_frame_s: float  # In the take's time.
    seconds: float


def plan(scenario: Scenario, seed: int, width: int, clock_error_s: float) -> list[Take]:
    rng = np.random.default_rng([seed, 0])
    cameras = [Camera.random(rng, width, clock_error_s * g) for g in range(scenario.grippers)]
    if scenario.other_camera:
        cameras = [camera.as_other_model(rng) for camera in cameras]
    if scenario.worn:
        cameras = [replace(camera, tilt=rng.choice([-0.002, 0.002], 2)) for camera in cameras]
    if scenario.egocentric:
        cameras = [
            replace(camera, focal=1.5 * camera.focal, serial=camera.serial.replace("C344", "C347", 1))
            for camera in cameras
        ]
    lanes, reach = ([0.0], 0.3) if scenario.grippers == 1 else ([0.2, -0.2], 0.11)
    tilt = -0.05 if scenario.egocentric else 0.6
    swap = int(scenario.grippers == 2 and seed % 2 == 0)  # Which gripper is in which hand.
    takes: list[Take] = []

    def record(role: str, performances: dict[int, Performance], fault: str = "") -> Take:
        start = takes[-1].start_s + takes[-1].seconds + rng.uniform(4, 8) if takes else 0.0
        take = Take(role, start, performances, fault)
        for g in performances:
            index = sum(len(t.clips) for t in takes) + len(take.clips)
            number = 1 + sum(g in t.performances for t in takes)
            first = rng.uniform(-0.25, 0.1)
            camera = replace(cameras[g], gyro_bias=_STRONG_GYRO_BIAS) if fault == "gyro_bias" else cameras[g]
            take.clips.append(
                Clip(
                    index,
                    f"GX01{40 * ((g ^ swap) + 1) + number:04}.MP4",
                    camera,
                    g,
                    g ^ swap,
                    first,
                    take.seconds - first + rng.uniform(-0.1, 0.2),
                )
            )
        takes.append(take)
        return take

    if scenario.hasty_map:
        scan = motion.hasty_scan(rng)
    else:
        scan = motion.mapping_scan(rng, scenario.mapping_s, scenario.egocentric)
    record("mapping", {swap: scan}).head = scan.track if scenario.egocentric else None
    for g, lane in enumerate([] if scenario.egocentric else lanes):
        record("gripper_calibration", {g: motion.open_and_close(rng, lane)})
    for fault in scenario.faults:
        if fault in CHORES:
            performances = {0: CHORES[fault](rng)}
        else:
            performances = {
                g: motion.pick_and_place(rng, lane, reach, scenario.pace * rng.uniform(0.9, 1.1), fault, tilt)
                for g, lane in enumerate(lanes)
            }
        take = record("demo", performances, fault)
        take.head = motion.watching_head(rng, take.performances[0].track) if scenario.egocentric else None
    return takes
