"""What the stages of one session share, and what they have learnt of its cameras and grippers so far."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from umi_tools.config import Settings
from umi_tools.core.camera import Camera
from umi_tools.core.findings import Finding
from umi_tools.core.gripper import Gripper, GripperMask, Rail
from umi_tools.core.lens import Lens
from umi_tools.ingest.recordings import Recording
from umi_tools.runtime.workers import Workers

from .files import Calibration
from .priors import Priors, as_stored, carried_over


@dataclass
class Session:
    settings: Settings
    priors: Priors
    workers: Workers
    calibration: Calibration = field(default_factory=Calibration)
    findings: list[Finding] = field(default_factory=list)  # About the session as a whole.
    clocks: dict[str, dict[str, float]] = field(default_factory=dict)  # Each further camera's, against the first's.
    trackers: dict[str, dict[str, object]] = field(default_factory=dict)  # What was found of each, by its name.
    used: list[Path] = field(default_factory=list)  # Files and folders, beside the footage.
    masks: dict[str, GripperMask] = field(default_factory=dict)  # Where it is not the design's, by `mask_name`.
    map_points: list[np.ndarray] = field(default_factory=list)  # The well-placed ones of each map that is used.
    _upright: dict[str, Camera] = field(default_factory=dict)

    def is_calibrated(self, recording: Recording) -> bool:
        return recording.clip.camera_name in self._upright

    def camera(self, recording: Recording, guess: Camera | None = None) -> Camera:
        """The best that is known of it so far."""
        if self.is_calibrated(recording):
            return carried_over(self._upright[recording.clip.camera_name])
        return guess or self.priors.camera(recording.probe)

    def finger_lens(self, recording: Recording) -> Lens:
        capture = recording.probe.capture
        return (capture and capture.finger_lens) or self.camera(recording).lens

    def gripper(self, recording: Recording) -> Gripper:
        """The design, with the outlines that this clip's camera sees."""
        mask = self.masks.get(recording.mask_name)
        return mask.gripper if mask else self.settings.gripper

    def rail(self, recording: Recording) -> Rail | None:
        return self.calibration.rails.get(recording.probe.gripper_name)

    def adopt(self, recording: Recording, camera: Camera) -> None:
        """Takes what one clip shows of its camera for that camera's calibration."""
        camera = camera.resized(recording.clip.size)
        self._upright[recording.clip.camera_name] = camera
        self.calibration.cameras[recording.clip.camera_name] = as_stored(camera, recording.probe)
        self.note(recording.name, *self.priors.drift(camera, recording.probe))

    def note(self, source: str, *findings: Finding) -> None:
        self.findings += [finding.about(source) for finding in findings]
