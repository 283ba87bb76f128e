"""What is known of a session's cameras and grippers. A stage that learns more gives a new `Equipment`."""

from dataclasses import dataclass, field, replace

from umi_tools.core.findings import Finding, all_about
from umi_tools.core.gripper import Gripper, GripperMask, Rail
from umi_tools.core.vision.camera import Camera
from umi_tools.core.vision.lens import Lens
from umi_tools.ingest.recordings import Recording

from .files import Calibration
from .priors import Priors, as_stored, carry_over


@dataclass(frozen=True)
class Equipment:
    priors: Priors
    design: Gripper
    estimated: dict[str, Camera] = field(default_factory=dict)  # For a plain video, by its id: from itself alone.
    calibrated: dict[str, tuple[Recording, Camera]] = field(default_factory=dict)  # By `camera_name`, with its clip.
    masks: dict[str, GripperMask] = field(default_factory=dict)  # Where it is not the design's, by `mask_name`.
    rails: dict[str, Rail] = field(default_factory=dict)  # By `gripper_name`.

    def is_calibrated(self, recording: Recording) -> bool:
        return not recording.probe.device and recording.clip.camera_name in self.calibrated

    def camera(self, recording: Recording) -> Camera:
        """The best that is known of a recording's camera so far."""
        if self.is_calibrated(recording):
            return carry_over(self.calibrated[recording.clip.camera_name][1])
        return self.estimated.get(recording.id) or self.priors.camera(recording.probe)

    def finger_lens(self, recording: Recording) -> Lens:
        capture = recording.probe.capture
        return (capture and capture.finger_lens) or self.camera(recording).lens

    def gripper(self, recording: Recording) -> Gripper:
        """The design, with the outlines that this clip's camera sees."""
        mask = self.masks.get(recording.mask_name)
        return mask.gripper if mask else self.design

    def with_camera(self, recording: Recording, camera: Camera) -> "Equipment":
        """Takes what one clip shows of its camera for that camera's calibration, unless it has one."""
        own = {recording.clip.camera_name: (recording, camera.resized(recording.clip.size))}
        return self if self.is_calibrated(recording) else replace(self, calibrated=self.calibrated | own)

    @property
    def calibration(self) -> Calibration:
        cameras = {name: as_stored(camera, clip.probe) for name, (clip, camera) in self.calibrated.items()}
        return Calibration(cameras, self.rails)

    def find_drift(self) -> list[Finding]:
        """A finding for each camera that no longer matches its calibration file."""
        drifts = ((clip.name, self.priors.drift(camera, clip.probe)) for clip, camera in self.calibrated.values())
        return [finding for name, findings in drifts for finding in all_about(name, findings)]
