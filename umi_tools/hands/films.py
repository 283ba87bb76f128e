"""The recordings of an egocentric session: plain videos, and what other recorders saved."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from umi_tools.calibration.lenses import guessed_camera
from umi_tools.calibration.priors import Priors
from umi_tools.core.camera import FROM_FILE, Camera
from umi_tools.core.clip import Clip, Picture
from umi_tools.core.findings import UmiError
from umi_tools.core.lens import from_pinhole
from umi_tools.ingest.captures import clip_of
from umi_tools.ingest.decoding import LONGEST_S
from umi_tools.ingest.devices.capture import Capture
from umi_tools.ingest.probing import File, Probe, frame_times, pictures
from umi_tools.ingest.recordings import Recording
from umi_tools.ingest.sections import Section, split_into_sections, steady_rate
from umi_tools.ingest.telemetry import NO_TELEMETRY
from umi_tools.ingest.video import COPY_AGAIN

_SECTION_S = 40.0  # With an IMU, a section is as long as a gripper's clip may be, so that all of it is in one frame.
_LONGEST_VIDEO_S = 4 * 3600


@dataclass(frozen=True)
class Film:
    source: File
    clip: Clip
    camera: Camera
    sections: tuple[Section, ...]
    lens_is_guessed: bool = False
    device: str | None = None
    capture: Capture | None = None
    upside_down: bool = False

    def pictures(self, section: Section) -> Iterator[Picture]:
        return pictures(self.source, self.device, self.capture, self.upside_down, section)

    @property
    def frames(self) -> int:
        return self.sections[-1].first + self.sections[-1].frames

    def unsplit(self) -> "Film":
        return replace(self, sections=(Section(0, self.frames, 0.0),))


def timed(source: File, clip: Clip) -> tuple[Clip, tuple[Section, ...]]:
    """The clip with the rate that its frames really have, and its sections."""
    times = frame_times(source)
    if len(times) < 2 or times[-1] <= 0:
        raise UmiError("unreadable", "Its frames have no times.", COPY_AGAIN)
    if times[-1] > _LONGEST_VIDEO_S:
        message = f"It is {times[-1] / 3600:.1f} hours long, and the limit is {_LONGEST_VIDEO_S // 3600}."
        raise UmiError("too_long", message, "Split it into several files.")
    fps = steady_rate(times, clip.fps)
    findings = tuple(each for each in clip.findings if each != NO_TELEMETRY)
    sections = split_into_sections(times, LONGEST_S if clip.imu else _SECTION_S)
    return replace(clip, fps=fps, frames=round(times[-1] * fps) + 1, findings=findings), sections


def plain_film(
    video: Recording, clip: Clip, sections: tuple[Section, ...], priors: Priors, field_of_view: float | None
) -> Film:
    camera = priors.camera(video.probe)
    is_given = bool(priors.path)
    is_guessed = not (is_given or field_of_view or clip.imu)
    if is_guessed:
        camera = guessed_camera(clip, camera)
    elif field_of_view and not is_given:
        width, height = clip.size
        focal = width / 2 / np.tan(np.radians(field_of_view) / 2)
        camera = replace(camera, lens=from_pinhole(clip.size, (focal, focal), (width / 2 - 0.5, height / 2 - 0.5), []))
    return Film(video.file, clip, camera, sections, is_guessed, upside_down=video.probe.upside_down)


def device_films(device: str, source: File, captures: list[Capture], priors: Priors) -> list[Film]:
    films = []
    for capture in (each for each in captures if not each.calibrates_gripper):
        lens = capture.lens or priors.default.lens
        clip = clip_of(capture, lens.size, device)
        camera = replace(priors.default, lens=lens, covariance=FROM_FILE)
        if priors.path and capture.lens and device == "dexcap":  # Its files do not hold their lens.
            camera = priors.camera(Probe(clip, None, ()))
        films.append(Film(source, clip, camera, (Section(0, clip.frames, 0.0),), device=device, capture=capture))
    return films
