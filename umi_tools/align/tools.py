"""What `measure` needs of a tool. A gripper and bare hands each provide it in their own way."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from umi_tools.calibration.equipment import Equipment
from umi_tools.config import Settings
from umi_tools.core.clip import Role
from umi_tools.core.findings import Finding
from umi_tools.core.vision.lens import Lens
from umi_tools.ingest.decoding import Sections
from umi_tools.ingest.recordings import Recording, Unusable
from umi_tools.ingest.roles import with_role
from umi_tools.runtime.cache import Job
from umi_tools.runtime.workers import Workers
from umi_tools.slam.session import Localiser
from umi_tools.slam.trajectory import Trajectory

from .contacts import Grips
from .cutting import Cuts
from .log_clocks import LogClocks
from .rig import Rig

Trajectories = Mapping[str, Job[Trajectory] | Trajectory]  # By section.


@dataclass(frozen=True)
class Tools:
    """The tools' motion in each demonstration's clip. The mappings are by the recordings' ids."""

    cuts: Mapping[str, Cuts]
    grips: Mapping[str, Callable[[], Grips]]
    equipment: Equipment
    clocks: LogClocks
    findings: list[Finding] = field(default_factory=list)
    images: Mapping[str, Sections] = field(default_factory=dict)  # Where they are not the first pass's.
    lenses: Mapping[str, Lens] = field(default_factory=dict)  # Likewise, where they are not the equipment's.


@dataclass(frozen=True)
class FirstPass(ABC):
    """A session whose clips have each been decoded, and given a role."""

    recordings: list[Recording]
    unusable: list[Unusable]
    rig: Rig
    equipment: Equipment
    localiser: Localiser
    findings: list[Finding]
    used: list[Path]  # Files beside the footage.

    @property
    def takes(self) -> list[Recording]:
        return with_role(self.recordings, Role.DEMONSTRATION)

    @property
    def decoded(self) -> Mapping[str, Job]:
        return self.localiser.decoded

    @property
    def settings(self) -> Settings:
        return self.localiser.settings

    @property
    def workers(self) -> Workers:
        return self.localiser.workers

    def sections_of(self, recording: Recording) -> Sections:
        """The pass over each of a recording's sections. It has none if it has no images."""
        return tuple((each.first, self.decoded[part]) for part, each in recording.parts.items() if part in self.decoded)

    @abstractmethod
    def find_tools(self, trajectories: Trajectories, equipment: Equipment, clocks: LogClocks) -> Tools:
        """Finds the tool in every frame, and cuts out what cannot be trusted."""
