"""What went wrong, and what to do about it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Finding:
    code: str
    message: str
    remedy: str
    start_s: float | None = None  # From the clip's first frame; None where it concerns the whole clip.
    end_s: float | None = None
    source: str | None = None

    def about(self, source: object) -> "Finding":
        return replace(self, source=str(source))

    def __str__(self) -> str:
        source = f"{self.source}: " if self.source else ""
        span = "" if self.start_s is None else f"{self.start_s:.2f} to {self.end_s:.2f} s: "
        return f"{source}{span}{self.message} {self.remedy}"


class UmiError(Exception):
    """An expected failure. The user sees its finding, and no traceback."""

    def __init__(self, code: str, message: str, remedy: str, source: object = None) -> None:
        super().__init__(code, message, remedy, source)
        self.finding = Finding(code, message, remedy, source=None if source is None else str(source))

    @classmethod
    def of(cls, finding: Finding) -> "UmiError":
        return cls(finding.code, finding.message, finding.remedy, finding.source)

    def __str__(self) -> str:
        return str(self.finding)


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Errors that name no file are about this one."""
    try:
        yield
    except UmiError as error:
        raise UmiError.of(error.finding.about(error.finding.source or source)) from error


def cause_of(error: Exception) -> str:
    """Another library's message, on one line and with no full stop, to be part of ours."""
    return " ".join(str(error).split()).rstrip(".")


def codes_of(findings: Iterable[Finding]) -> tuple[str, ...]:
    """Each code once, in order."""
    return tuple(dict.fromkeys(finding.code for finding in findings))


def all_about(source: object, findings: Iterable[Finding]) -> list[Finding]:
    return [finding.about(source) for finding in findings]
