"""A demonstration on its way through the pipeline."""

from dataclasses import dataclass, replace

from umi_tools.core.episode import Demonstration
from umi_tools.core.findings import Finding

from .store import Job
from .watching import Watched


@dataclass(frozen=True)
class Entry:
    id: str
    sources: tuple[str, ...]  # A clip for each camera.
    result: Demonstration
    watched: tuple[Job[Watched], ...] = ()
    task: str = ""  # Where the recording names its own.

    @classmethod
    def of_clip(cls, id: str, source: str, result: Demonstration, *watched: Job[Watched]) -> "Entry":
        findings = tuple(finding.about(source) for finding in result.findings)
        return cls(id, (source,), replace(result, findings=findings), watched)

    def failing(self, finding: Finding) -> "Entry":
        return replace(self, result=replace(self.result, episodes=(), findings=(*self.result.findings, finding)))
