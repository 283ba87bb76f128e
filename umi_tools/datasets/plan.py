"""What a dataset will be, given its episodes and what was asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from umi_tools.config import Settings
from umi_tools.core.convention import Convention, find_preset, parse, preset_name
from umi_tools.core.episode import DEFAULT_TASK, DESCRIBE, Episode, Layout, NativeForm, no_task
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.streams import GOAL_POSE, ROW_TASK

from .actions.columns import STATE, USUAL_STROKE_M, part_names
from .curation.label_columns import labels_of
from .curation.splits import Splitting
from .kinds import one_of_each_kind, origin_of
from .mixes.mix import Mix, is_mix, mix_of
from .writers import WRITERS
from .writers._trainer_files import groot_modality

_SAME_RATE = 0.002
_APART = "Export them apart."
_MIX = "Export them apart, or add --mix."
_RESIZE = "Give --size WIDTHxHEIGHT."


@dataclass(frozen=True)
class Plan:
    format: str
    layout: Layout
    convention: Convention | None  # None for native columns.
    fps: float | None  # To resample to.
    size: tuple[int, int] | None  # Of the images, where they are treated.
    settings: Settings
    commanded: bool  # Whether every episode has a teleoperator's goals, which are then the actions.
    row_tasks: bool  # Whether any has a task for each row.
    mix: Mix | None = None
    findings: tuple[Finding, ...] = ()
    labels: tuple[str, ...] = ()  # The columns that any episode's review calls for.
    splitting: Splitting = field(default_factory=Splitting)
    licence: str | None = None  # Of a copy that is to be published, which has no private file.
    rejected: tuple[str, ...] = ()  # For the manifest to remember.
    as_they_are: str | None = None  # A dataset that is being added to, whose rows and images must not change.

    def leaves_alone(self, episode: Episode) -> bool:
        return episode.provenance.dataset == self.as_they_are


def _check_alike(kinds: list[Episode], what: str, of: Callable[[Layout], object], remedy: str) -> None:
    first, *others = kinds
    for other in others:
        if of(other.layout) != of(first.layout):
            message = f"Its {what} ({of(other.layout)}) are not those of {origin_of(first)} ({of(first.layout)})."
            raise UmiError("unlike_the_rest", message, remedy, origin_of(other))


def is_too_fast(fps: float, filmed_fps: float) -> bool:
    return fps > max(round(filmed_fps), (1 + _SAME_RATE) * filmed_fps)


def _rate(
    kinds: list[Episode], fps: float | None, format_most: int | None, preset_most: int | None, source_most: float | None
) -> float | None:
    slowest = min(kinds, key=lambda each: each.layout.fps)
    rate = slowest.layout.fps
    fastest = max(each.layout.fps for each in kinds)
    if fps and is_too_fast(fps, rate):
        message = f"It was filmed at {rate:.2f} fps, so {fps:g} fps would repeat its frames."
        raise UmiError("bad_setting", message, f"Use --fps {round(rate)} or lower.", origin_of(slowest))
    if not slowest.layout.robots:
        needs_whole_rate = format_most and abs(round(rate) / rate - 1) > _SAME_RATE
        if abs((fps or rate) / fastest - 1) > _SAME_RATE or needs_whole_rate:
            raise UmiError(
                "bad_setting", "Actions of unknown meaning cannot be resampled.", DESCRIBE, origin_of(slowest)
            )
        return None
    if fps:
        return fps
    if most := min(filter(None, (preset_most or format_most, source_most)), default=None):
        return min(most, max(round(rate), 1))
    return rate if fastest / rate - 1 > _SAME_RATE else None


def _convention(first: Episode, format: str, action: str | None) -> Convention | None:
    if not first.layout.robots:
        if action or format.startswith("zarr"):
            message = "What its state means is not known, so it has no poses to convert."
            raise UmiError("bad_setting", message, DESCRIBE, origin_of(first))
        return None
    convention = parse(action or "")
    if convention.angles == "range":
        message = "Shares of a joint's range hold only for the one arm that was calibrated, so they are not written."
        raise UmiError("bad_setting", message, "Use radians or degrees.", action)
    if not format.startswith("zarr"):
        return convention
    if convention not in (Convention(), parse("umi")):
        message = "A UMI Zarr dataset holds poses, and its trainer makes the actions itself."
        raise UmiError("bad_setting", message, "Use another --format, or leave the action out.", action)
    return Convention()


def _arm_of(layout: Layout) -> tuple[object, ...]:
    """On wheels, or with a hand, the same arm's joints mean something else."""
    hands = [hand["source"] for hand in layout.robot_model.get("hands", ())]
    return layout.robot, layout.joint_names, *(["mobile"] if layout.is_mobile else []), *hands


def _shared_arm(kinds: list[Episode]) -> Layout:
    """One that has the arm which all have, or none. An unscaled take has no arm, and costs the others nothing."""
    arms = {_arm_of(each.layout): each.layout for each in kinds if each.metric}
    return next(iter(arms.values())) if len(arms) == 1 else Layout({}, 0.0)


def _image_size(kinds: list[Episode], settings: Settings, size: tuple[int, int] | None) -> tuple[int, int] | None:
    cameras = kinds[0].layout.cameras
    _check_alike(kinds, "cameras", lambda layout: len(layout.cameras), f"{_MIX} Or use --no-images.")
    if all(set(each.layout.cameras) == set(cameras) for each in kinds):
        _check_alike(kinds, "cameras' places", lambda layout: list(layout.cameras), _MIX)
    if size:
        return size
    _check_alike(kinds, "images' sizes", lambda layout: list(layout.cameras.values()), _RESIZE)
    if not cameras or (not settings.images.fov and settings.images.mirrors == "keep"):
        return None
    if len(set(cameras.values())) > 1:
        raise UmiError("unlike_the_rest", "Its cameras differ in size.", _RESIZE, origin_of(kinds[0]))
    return next(iter(cameras.values()))[::-1]


def _chunked_twice(format: str, convention: Convention | None) -> list[Finding]:
    if not (format.startswith("lerobot") and convention and convention.chunk > 1):
        return []
    message = f"Each action is a chunk of {convention.chunk} rows, so LeRobot's own policies will stop with an error."
    remedy = "Train with the policy type umi_act or umi_diffusion, on --format lerobot; see docs/training.md."
    return [Finding("chunked_twice", message, remedy)]


def _check_fits(layout: Layout, most: int | None) -> None:
    if most and (numbers := len(layout.names[STATE])) > most:
        message = f"The state of {layout.robots} tools has {numbers} numbers, and that trainer takes {most}."
        raise UmiError("bad_setting", message, "Use a convention with no history.", "--preset")


def _without_task(episodes: Sequence[Episode], action: str | None) -> list[Finding]:
    if not (count := sum(each.tasks == (DEFAULT_TASK,) for each in episodes)):
        return []
    finding = no_task(count)
    if (preset := find_preset(action)) and preset.needs_language:
        raise UmiError(finding.code, f"{finding.message} {action} learns from instructions.", finding.remedy)
    return [finding]


def plan(
    episodes: Sequence[Episode],
    format: str,
    settings: Settings,
    fps: float | None,
    size: tuple[int, int] | None,
    most_fps: float | None = None,
) -> Plan:
    """What a dataset of these episodes will be. `size` is for images that are to have another than they do."""
    kinds = one_of_each_kind(episodes)
    mix = mix_of(kinds, settings, size) if is_mix(kinds, settings) else None
    kinds = mix.padded(kinds) if mix else kinds
    first = kinds[0].layout
    _check_alike(kinds, "robots", lambda layout: layout.robots, _MIX)
    size = _image_size(kinds, settings, mix.size if mix else size)
    preset = find_preset(settings.export.action, first.robot) if not format.startswith("zarr") else None
    convention = _convention(kinds[0], format, preset.action if preset else settings.export.action)
    if convention is None:
        _check_alike(kinds, "joints", lambda layout: (layout.robot, layout.names.get(STATE)), _APART)
        _check_alike(kinds, "states' parts", lambda layout: layout.native.joined, _APART)
    elif convention.space == "joints":
        _check_alike(kinds, "joints", _arm_of, f"{_APART} Or use --robot.")
        if mix and (first.is_mobile or first.robot_model.get("hands")):
            message = "A mix's joint actions have no room for fingers or a base."
            raise UmiError("bad_setting", message, "Mix with actions that are poses.", "--action")
    streams = [each.streams() for each in kinds]
    if convention is None and not WRITERS[format].needs_no_state and any(STATE not in each for each in streams):
        message = f"It has no state, and the format {format} needs one."
        raise UmiError("bad_setting", message, "Use --format lerobot.", origin_of(kinds[0]))
    rate = _rate(kinds, fps, WRITERS[format].most_fps, preset.fps if preset else None, most_fps)
    cameras = {name: size[::-1] if size else shape for name, shape in first.cameras.items()}
    stroke = settings.export.stroke or max(each.layout.stroke or 0 for each in kinds)
    usual_stroke = USUAL_STROKE_M if convention else None
    arm = _shared_arm(kinds)
    layout = Layout(cameras, rate or first.fps, first.robots, arm.robot, arm.joint_names, stroke or usual_stroke)
    layout = replace(layout, robot_model=arm.robot_model)
    if convention:
        layout = replace(layout, names=part_names(layout, convention))
        _check_fits(layout, preset.most_numbers if preset else None)
        if preset_name(settings.export.action) == "groot" and format.startswith("lerobot"):
            layout = replace(layout, native=NativeForm(modality=groot_modality(layout)))
    else:
        layout = replace(layout, names=first.names, native=first.native)
    commanded = all(GOAL_POSE in each for each in streams)
    row_tasks = any(ROW_TASK in each for each in streams)
    findings = (
        *(mix.findings if mix else ()),
        *_chunked_twice(format, convention),
        *_without_task(episodes, settings.export.action),
    )
    labels = tuple(sorted(set().union(*(labels_of(each, format == "lerobot") for each in episodes))))
    return Plan(format, layout, convention, rate, size, settings, commanded, row_tasks, mix, findings, labels)
