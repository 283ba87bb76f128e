"""What `umi review` shows, and what it stores."""

import math
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

from umi_tools.config import load_settings
from umi_tools.core import shipped
from umi_tools.core.episode import Episode, Status, by_demonstration
from umi_tools.core.findings import UmiError
from umi_tools.datasets import outdated, store
from umi_tools.datasets.curation import decisions
from umi_tools.datasets.curation.decisions import Step, add_step, read_decisions, read_steps, undo_step
from umi_tools.datasets.curation.edits import is_cut
from umi_tools.datasets.loader import dataset_in, open_dataset, original_dataset
from umi_tools.datasets.summary import FILE, Summary, TakeSummary, read_summary
from umi_tools.qa.insights import as_reviewed
from umi_tools.report.folders import find_outputs
from umi_tools.report.pages import update_verdict
from umi_tools.report.verdict import standing_of
from umi_tools.runtime.atomic import write_text
from umi_tools.runtime.cache import key_of
from umi_tools.runtime.locks import locked_folder
from umi_tools.runtime.storage.addresses import address_of
from umi_tools.runtime.storage.mirror import current_mirror

from . import media


def _changed(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0


@lru_cache(maxsize=256)
def _summary_as_of(output: Path, changed: int) -> Summary:
    return read_summary(output)


@lru_cache(maxsize=4)
def _takes_as_of(source: Path, changed: int) -> dict[str, list[Episode]]:
    """Those of a folder's measured episodes, or of a dataset."""
    if source.name == store.INDEX.name:
        return by_demonstration(store.load_measured(source.parents[1]).episodes)
    return by_demonstration(open_dataset(source, load_settings()).episodes)


def _source_of(output: Path, take: TakeSummary) -> Path:
    """Where a take is whole. One that was slowed is shown as it was written, since its findings have those times."""
    if not store.has_store(output):
        return original_dataset(output)
    is_slowed = take.arm and take.arm.slowing not in (1, None) and take.segments and not is_cut(take.metadata)
    return dataset_in(output, even_outdated=True) if is_slowed else output / store.INDEX


class Review:
    """A folder is known by its place among the outputs."""

    def __init__(self, folders: Iterable[Path], sample: float) -> None:
        self._outputs, self.left_out = find_outputs(folders)
        self._sample = sample
        self.is_in_a_bucket = any(address_of(each.path) for each in self._outputs)
        self._mirror = current_mirror() if self.is_in_a_bucket else None
        self._encoding = Lock()
        self._deciding = Lock()  # Never held while encoding, so that no decision waits for a video.
        self._tabs = set[str]()
        for folder in range(len(self._outputs)):
            self._tell_folder(folder)

    def _summary(self, folder: int) -> Summary:
        path = self._outputs[folder].path
        return _summary_as_of(path, _changed(path / FILE)).reviewed(read_decisions(path))

    def _take(self, folder: int, id: str) -> TakeSummary:
        """Raises LookupError for what is not there, so a request never names a file."""
        return {take.id: take for take in self._summary(folder).episodes}[id]

    def meet(self, tab: str | None) -> None:
        if tab:
            self._tabs.add(tab)

    def takes(self) -> list[dict[str, Any]]:
        """First the queue: the flagged, worst first, and a sample of the accepted that is the same each time."""
        entries: list[dict[str, Any]] = [
            asdict(take) | standing_of(take) | {"folder": folder, "session": output.name}
            for folder, output in enumerate(self._outputs)
            for take in self._summary(folder).episodes
        ]
        flagged, accepted, failed = (
            [entry for entry in entries if entry["status"] == status]
            for status in (Status.FLAGGED, Status.ACCEPTED, Status.FAILED)
        )
        flagged.sort(key=lambda entry: entry["score"])
        accepted.sort(key=lambda entry: key_of("review", entry["id"]))
        count = math.ceil(self._sample * len(accepted))
        rest = sorted(accepted[count:], key=lambda entry: (entry["folder"], entry["sources"]))
        groups = {"flagged": flagged, "sampled": accepted[:count], "accepted": rest, "failed": failed}
        return [entry | {"group": name} for name, group in groups.items() for entry in group]

    def queue(self) -> list[dict[str, Any]]:
        """The flagged, the sample, and any others that have been decided on."""
        takes = [each for each in self.takes() if each["group"] != "failed"]
        queued = [each for each in takes if each["group"] != "accepted" or "decision" in each["metadata"]]
        return [each if each["group"] == "flagged" else each | {"sampled": True} for each in queued]

    def state(self) -> dict[str, Any]:
        return {"takes": self.takes(), "left_out": list(map(str, self.left_out))}

    def media(self, folder: int, id: str, suffix: str) -> Path:
        """Its curves, as .json, or its video, as .mp4 or .webm."""
        take = self._take(folder, id)
        output = self._outputs[folder].path
        stem = media.stem_of(output, id)
        if stem.name.startswith("take"):
            source = _source_of(output, take)
            with self._encoding:
                if _changed(stem.with_suffix(".json")) <= _changed(source):
                    episodes = _takes_as_of(source, _changed(source))[id]
                    if episodes[0].has_rows or episodes[0].footage:
                        media.write_media(episodes, stem)
        path = stem.with_suffix(suffix)
        if suffix == ".webm" and _changed(path) < _changed(stem.with_suffix(".mp4")):
            media.write_webm(stem)
        if not path.is_file() or not path.resolve().is_relative_to(output / media.FOLDER):
            raise LookupError(id)
        return path

    @property
    def behind(self) -> list[Path]:
        """The folders whose datasets have yet to be made again."""
        return [each.path for each in self._outputs if outdated.is_behind(each.path)]

    def _tell_folder(self, folder: int) -> None:
        """Sets its datasets aside if they are now behind, and brings its report up to date."""
        self.changed_s = time.monotonic()
        output = self._outputs[folder].path
        with suppress(UmiError, OSError), locked_folder(output):  # A run that has the lock does this as it ends.
            outdated.settle(output)
        path = output / "report.html"
        with suppress(OSError):  # The decision is saved, and the next run writes the page anyway.
            old = path.read_text("utf-8", "replace")
            if (new := update_verdict(old, as_reviewed(self._summary(folder)))) != old:
                write_text(path, new)

    def _answer(self, folder: int, step: Step) -> dict[str, Any]:
        self._tell_folder(folder)
        if self._mirror:
            self._mirror.push()
        return {"id": step.id, "folder": folder, "said": step.said()} | standing_of(self._take(folder, step.id))

    def decide(self, folder: int, said: Any, tab: str | None) -> dict[str, Any]:
        """Saying the same again, as a double click does, is no further step."""
        step = replace(shipped.validated(Step, said, "the decision"), by=tab, at=time.time())
        output = self._outputs[folder].path
        with self._deciding:
            self._take(folder, step.id)
            if not step.said().items() <= read_decisions(output).get(step.id, {}).items():
                add_step(output, step)
            return self._answer(folder, step)

    def undo(self, folder: int | None, tab: str | None) -> dict[str, Any]:
        """The last step in that folder, or in any. A tab takes back its own, and those from before a restart."""
        others = self._tabs - {tab} if tab else set()
        with self._deciding:
            lasts = []
            for number in range(len(self._outputs)) if folder is None else [folder]:
                output = self._outputs[number].path
                known = {take.id for take in self._summary(number).episodes}
                if own := [step for step in read_steps(output) if step.by not in others and step.id in known]:
                    # A step with no time is older than any that has one.
                    lasts.append((own[-1].at or 0, _changed(output / decisions.FILE), number, own[-1]))
            if not lasts:
                return {}
            *_, number, step = max(lasts, key=lambda last: last[:3])
            undo_step(self._outputs[number].path, step)
            return self._answer(number, step)
