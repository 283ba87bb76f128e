"""A demonstration on its way through the pipeline."""

from dataclasses import dataclass, field, replace

from umi_tools.core.episode import Demonstration
from umi_tools.core.findings import Finding
from umi_tools.core.lens import Lens
from umi_tools.qa.verdict import Verdict
from umi_tools.report.summary import Row

from .store import Job
from .watching import Watched


@dataclass(frozen=True)
class Filmed:
    """What a dataset is to know of one clip."""

    digest: str
    lens: Lens
    serial: str = ""
    start_s: float | None = None


@dataclass(frozen=True)
class Entry:
    id: str
    sources: tuple[str, ...]  # A clip for each camera.
    result: Demonstration
    watched: tuple[Job[Watched], ...] = ()
    clips: tuple[Filmed, ...] = ()
    tasks: tuple[str, ...] = ()
    metadata: dict[str, str] = field(default_factory=dict)
    noted_success: str | None = None  # Before any review.
    verdict: Verdict | None = None

    @classmethod
    def of_clip(
        cls, id: str, source: str, result: Demonstration, *watched: Job[Watched], clip: Filmed | None = None
    ) -> "Entry":
        findings = tuple(finding.about(source) for finding in result.findings)
        return cls(id, (source,), replace(result, findings=findings), watched, (clip,) if clip else ())

    def failing(self, finding: Finding) -> "Entry":
        return replace(self, result=replace(self.result, episodes=(), findings=(*self.result.findings, finding)))

    def row(self, exported: bool) -> Row:
        assert self.verdict
        notes = {
            "score_parts": self.verdict.parts,
            "tasks": list(self.tasks),
            "metadata": self.metadata,
            "noted_success": self.noted_success,
        }
        return Row(self.id, self.sources, self.result, self.verdict.status, self.verdict.score, exported, notes)
