"""What a dataset holds that is not safe to train on, or to pass on."""

from collections.abc import Iterator

from umi_tools.core.divergence import find_divergence
from umi_tools.core.episode import DEFAULT_TASK, no_task
from umi_tools.core.findings import Finding
from umi_tools.core.streams import FEASIBLE, JOINTS, POSE, Streams
from umi_tools.datasets.curation.safety import can_follow
from umi_tools.datasets.manifest import ListedEpisode, Manifest
from umi_tools.datasets.privacy import PUBLIC_KEYS
from umi_tools.datasets.reader import Reader
from umi_tools.datasets.writers import WRITERS

_EXPORT = "Pass it through `umi export`, which"


def find_runaways(streams: Streams, listed: ListedEpisode) -> Iterator[Finding]:
    for path in () if "decision" in listed.metadata else streams[POSE][..., :3, 3].swapaxes(0, 1):
        yield from filter(None, [find_divergence(streams.times, path)])


def find_infeasible(streams: Streams, manifest: Manifest | None) -> Iterator[Finding]:
    are_targets = manifest and manifest.convention and manifest.convention.space == "joints"
    if are_targets and FEASIBLE in streams and JOINTS in streams and (count := (~can_follow(streams)).sum()):
        yield Finding("infeasible", f"The robot cannot follow {count} of its joint targets.", f"{_EXPORT} cuts them.")


def of_the_whole(reader: Reader) -> Iterator[Finding]:
    manifest = reader.manifest
    listing = manifest.episodes if manifest else []
    splits = {each.split or "train" for each in listing} | {s for n in range(reader.count) for s in reader.splits(n)}
    if "train" in splits and len(splits) > 1 and reader.format in WRITERS and WRITERS[reader.format].ignores_splits:
        message = "It holds evaluation episodes, and this format's stock trainer would train on them."
        yield Finding("eval_in_training", message, f"{_EXPORT} puts them in a dataset of their own.")
    tasks = [each.tasks for each in listing] or [reader.tasks(index) for index in range(reader.count)]
    if count := tasks.count((DEFAULT_TASK,)):
        yield no_task(count)
    if count := sum(each.metadata.get("success") == "false" for each in listing):
        yield Finding("unsuccessful", f"{count} episode(s) are labelled as failures.", f"{_EXPORT} leaves them out.")
    if manifest and not manifest.private_id:
        keys = sorted({key for each in listing for key in each.metadata if key not in (*PUBLIC_KEYS, "dataset")})
        held = [*keys, *(["serial numbers"] if manifest.calibrations else []), *(["a map"] if manifest.maps else [])]
        if held:
            message = f"Its manifest may name people or places: it has {', '.join(held)}."
            yield Finding("private_data", message, f"{_EXPORT} moves those to a private file beside it.")
