"""Which columns and streams all of a dataset's episodes have, and what is lost of the others."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from umi_tools.core.episode import Episode
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.streams import JOINTS, Stream
from umi_tools.core.tracks import World
from umi_tools.core.vision.framing import find_cropped_out

from .actions.columns import JOINT_STATE, METRIC
from .kinds import one_of_each_kind
from .manifest import ListedStream
from .plan import Plan
from .records import image_lenses_as_written, record_of
from .writer import Record, Writer


@dataclass(frozen=True)
class Contents:
    columns: tuple[str, ...]
    streams: dict[str, str]  # The name that each is stored under, by the name that it came with.
    findings: tuple[Finding, ...]

    def of(self, record: Record) -> Record:
        columns = {name: record.columns[name] for name in self.columns}
        streams = {stored: record.streams[name] for name, stored in self.streams.items()}
        return replace(record, columns=columns, streams=streams)


def _forms(episode: Episode, plan: Plan) -> tuple[dict[str, object], dict[str, Stream]]:
    """The type and shape of a row of everything that an episode has, and an empty sample of each carried stream."""
    record = record_of(episode, replace(plan, commanded=True))  # So that goals which are lost are named.
    samples = {name: replace(each, values=each.values[:0].copy()) for name, each in record.streams.items()}
    forms: dict[str, object] = {f"column {name}": values.shape[1:] for name, values in record.columns.items()}
    for name, sample in samples.items():
        listed = ListedStream.of(sample)
        forms[f"stream {name}"] = listed.dtype, listed.shape, listed.unit
    if episode.metric and JOINTS in episode.streams() and JOINT_STATE not in record.columns:
        forms[f"column {JOINT_STATE}"] = episode.layout.robot
    return forms, samples


def _names(keys: Iterable[str]) -> str:
    return ", ".join(sorted(key.partition(" ")[2] for key in keys))


def _free_name(name: str, writer: Writer, others: Container[str]) -> str:
    stored = name.replace("/", "_")
    while writer.is_taken(stored) or stored in others:
        stored = f"source_{stored.replace('.', '_')}"
    return stored


def _other_bases(episodes: Sequence[Episode], plan: Plan) -> Iterator[Finding]:
    convention = plan.convention
    if not convention or (convention.space != "joints" and convention.frame != "base"):
        return
    if plan.layout.is_mobile:
        if convention.frame == "base":
            message = "Its poses are from where the base starts, and the base's own motion is in no action."
            yield Finding("actions_partial", message, "Use joint actions, which have the base's speeds.")
        return
    bases = {each.bases for each in episodes if each.bases and each.world != World.OWN}
    if len(bases) > 1:
        places = "; ".join(",".join(f"{value:.2f}" for value in each[0]) for each in sorted(bases)[:3])
        message = f"Its arm stands in {len(bases)} places ({places}), so one path has different actions in each."
        yield Finding("bases_differ", message, f"For one base, add --robot {plan.layout.robot} --base X,Y,Z,YAW.")


def _cropped_out(episodes: Sequence[Episode], plan: Plan) -> Iterator[Finding]:
    """Of the first episode whose work this export's own crop loses."""
    for episode in (each for each in episodes if each.provenance.hands and each.provenance.image_lenses):
        before = episode.provenance.image_lenses[0]
        for after in image_lenses_as_written(episode, plan)[:1]:
            remedy = "Give a --size of the stored images' shape, and no --fov."
            for finding in find_cropped_out(episode.streams(), before, after, remedy) if after != before else ():
                yield finding.about(f"episode {episode.id}")
                return


def shared_contents(episodes: Sequence[Episode], plan: Plan, writer: Writer) -> Contents:
    kinds = one_of_each_kind(episodes)
    forms, samples = zip(*(_forms(episode, plan) for episode in kinds), strict=True)
    shared = [key for key, form in forms[0].items() if all(key in each and each[key] == form for each in forms)]
    for episode, own in zip(kinds, forms, strict=True):
        if plan.leaves_alone(episode) and (lost := own.keys() - shared):
            message = f"The new episodes do not have its {_names(lost)}, or not in the same form."
            remedy = f"For joints, add --robot {episode.layout.robot}. Otherwise export both to a new dataset."
            raise UmiError("unlike_the_rest", message, remedy, plan.as_they_are)
    findings = [*_other_bases(episodes, plan), *_cropped_out(episodes, plan)]
    if lost := set().union(*forms) - set(shared):
        message = f"Not every source has {_names(lost)} in the same form, so that is left out."
        findings.append(Finding("columns_left_out", message, "Export them apart to keep it."))
    columns = [key.removeprefix("column ") for key in shared if key.startswith("column ")]
    if all(each.metric for each in episodes) and METRIC in columns:
        columns.remove(METRIC)
    streams = {}
    for name, sample in samples[0].items():
        if f"stream {name}" not in shared:
            continue
        values = sample.values
        if values.dtype.kind not in "biuf" and not (values.dtype.kind == "U" and values.ndim == 1):
            message = f"{name} is neither numbers nor one text for each row, so it is left out."
            findings.append(Finding("columns_left_out", message, "Keep the source if you need it."))
            continue
        wanted = writer.observations + name if sample.observed else name
        streams[name] = _free_name(wanted, writer, samples[0].keys() - {name})
        if streams[name] != wanted:
            message = f"This format cannot have a column called {name}, so it is stored as {streams[name]}."
            findings.append(Finding("column_renamed", message, "Nothing need be done."))
        if writer.rounds(sample):
            message = f"This format holds {name} in 32 bits, and it had more."
            findings.append(Finding("column_rounded", message, "Use another format to keep every bit."))
    return Contents(tuple(columns), streams, tuple(findings))
