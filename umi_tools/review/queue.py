"""What `umi review` shows, and what it stores."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

from umi_tools.core import shipped
from umi_tools.core.episode import Status
from umi_tools.core.findings import UmiError
from umi_tools.datasets.curation.decisions import Step, changing, read_steps
from umi_tools.datasets.outputs import outdated
from umi_tools.report.folders import find_outputs
from umi_tools.runtime.cache import key_of
from umi_tools.runtime.storage.addresses import address_of
from umi_tools.runtime.storage.mirror import current_mirror

from .changes import Edit, step_for, take_back, values_in
from .folder import READING, Folder

_MOST_TAKES_FOR_A_LIVE_REPORT = 500  # A larger report takes too long to write, and follows with the datasets.


@dataclass(frozen=True)
class Change:
    """One thing that a reviewer did, to one take or to many. One Undo takes it back."""

    edits: list[Edit]
    name: str | None = None  # So that one which is sent twice is made once.
    amends: str | None = None  # The change that this one completes, as more letters do a step's name.


@cache
def _lot(id: str) -> str:
    return key_of("review", id)


class Review:
    """A folder is known by its place among the outputs."""

    def __init__(self, folders: Iterable[Path], sample: float) -> None:
        outputs, self.left_out = find_outputs(folders)
        self.folders = [Folder(each.path, each.name, number) for number, each in enumerate(outputs)]
        self._sample = sample
        self.is_in_a_bucket = any(address_of(each.path) for each in outputs)
        self._mirror = current_mirror() if self.is_in_a_bucket else None
        self._deciding = Lock()
        self._tabs = set[str]()
        self._made: dict[str, list[dict[str, Any]]] = {}  # What was refused of each change, by its name.
        self._latest: dict[str | None, tuple[str | None, float]] = {}  # The name and time of each tab's last change.
        self._started_at = time.time()
        self.changed_s = time.monotonic()
        for folder in self.folders:
            folder.set_datasets_aside()
            folder.update_report()

    def meet(self, tab: str | None) -> None:
        if tab:
            self._tabs.add(tab)

    def takes(self) -> list[dict[str, Any]]:
        """First the queue: the flagged, worst first, and a sample of the accepted that is the same each time."""
        entries = self.news(0)
        flagged, accepted, failed = (
            [entry for entry in entries if entry["status"] == status]
            for status in (Status.FLAGGED, Status.ACCEPTED, Status.FAILED)
        )
        flagged.sort(key=lambda entry: entry["score"])
        accepted.sort(key=lambda entry: _lot(entry["id"]))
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

    def news(self, since: int) -> list[dict[str, Any]]:
        """The takes that have changed after that version."""
        with READING:
            return [each for own in self.folders for each in own.refresh().entries.values() if each["version"] > since]

    @property
    def behind(self) -> list[Path]:
        """The folders whose datasets have yet to be made again."""
        return [each.path for each in self.folders if outdated.is_behind(each.path)]

    def _follow_up(self, folders: Iterable[Folder]) -> None:
        self.changed_s = time.monotonic()
        for folder in folders:
            folder.set_datasets_aside()
            if len(folder.takes) <= _MOST_TAKES_FOR_A_LIVE_REPORT:
                folder.update_report()
        if self._mirror:
            self._mirror.push()

    def _store(self, folder: Folder, edits: list[Edit], tab: str | None, at: float) -> list[dict[str, Any]]:
        """Gives those that are refused. A step with the same tab and time as the take's last takes its place."""
        refused = []
        with changing(folder.path) as log:
            values = values_in(log.steps)
            lasts = {step.id: index for index, step in enumerate(log.steps)}
            for edit in edits:
                id = edit.step.id
                try:
                    step = step_for(folder, edit, values[id])
                except UmiError as error:
                    refused.append({"folder": folder.number, "id": id, "why": str(error).strip()})
                    continue
                if step is None:
                    continue
                last = log.steps[lasts[id]] if id in lasts else None
                if last and (last.by, last.at) == (tab, at):
                    log.steps[lasts[id]] = replace(last, **step.values)
                else:
                    log.steps.append(replace(step, by=tab, at=at))
        return refused

    def change(self, change: Change, tab: str | None) -> list[dict[str, Any]]:
        """Gives the edits that are refused, each with why. The others are on the disk when it returns."""
        by_folder = defaultdict(list)
        for edit in change.edits:
            by_folder[folder := self.folders[edit.folder].refresh()].append(edit)
            if edit.step.id not in folder.takes:
                raise LookupError(edit.step.id)
        with self._deciding:
            if change.name in self._made:
                return self._made[change.name]
            name, at = self._latest.get(tab, (None, 0.0))
            at = at if change.amends and change.amends == name else max(time.time(), math.nextafter(at, math.inf))
            refused = [each for folder, edits in by_folder.items() for each in self._store(folder, edits, tab, at)]
            self._follow_up(by_folder)
            self._latest[tab] = change.name, at
            if change.name:
                self._made[change.name] = refused
            return refused

    def decide(self, folder: int, said: Any, tab: str | None) -> dict[str, Any]:
        """One step, whatever stood before. Raises UmiError where it is refused."""
        step = shipped.validated(Step, said, "the decision")
        for refusal in self.change(Change([Edit(folder, step)]), tab):
            raise UmiError("bad_edit", refusal["why"], "")
        return self.folders[folder].refresh().entries[step.id]

    def undo(self, tab: str | None) -> list[dict[str, Any]]:
        """Takes back the last change. A tab takes back its own, and those from before a restart."""

        def is_own(step: Step) -> bool:
            """What is newer than this server, and by no tab of it, is another reviewer's."""
            return not tab or step.by == tab or (step.by not in self._tabs and (step.at or 0) < self._started_at)

        with self._deciding:
            folders = [each.refresh() for each in self.folders]
            own = [(each, step) for each in folders for step in read_steps(each.path) if is_own(step)]
            own = [(each, step) for each, step in own if step.id in each.takes]
            if not own:
                return []
            last_folder, last = max(reversed(own), key=lambda pair: pair[1].at or 0)  # One with no time is the oldest.
            change = last.by, last.at
            together = [(each, step) for each, step in own if (step.by, step.at) == change]
            together = together if last.at else [(last_folder, last)]
            touched = dict.fromkeys(each for each, _ in together)
            for each in touched:
                with changing(each.path) as log:
                    places = [
                        n for n, step in enumerate(log.steps) if (step.by, step.at) == change and step.id in each.takes
                    ]
                    for index in places[::-1] if last.at else places[-1:]:
                        take_back(each, log, index)
            self._latest.pop(tab, None)
            self._follow_up(touched)
            return [{"folder": each.number, "id": step.id, "said": step.values} for each, step in together]
