"""One form for sources that differ in arms, cameras and streams."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from statistics import median_low

from umi_tools.config import Settings
from umi_tools.core.episode import DESCRIBE, Episode, Layout
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.streams import (
    FEASIBLE,
    FRAME,
    GOAL_JOINTS,
    JOINTS,
    POSE,
    POSE_BRIDGED,
    ROW_TASK,
    SIGMA,
    SOURCE_FRAME,
    VISIBLE,
    WIDTH,
    WIDTH_BRIDGED,
    Stream,
)
from umi_tools.core.vision.views import View
from umi_tools.datasets.kinds import Kind, kind_of, origin_of

from . import camera_slots
from .camera_slots import Slot
from .embodiments import CAMERA_IS_PAD, INDEX, NOTE, STREAM_IS_PAD, Embodiment, Padding

_NEVER_MASKED = POSE, WIDTH, SIGMA, POSE_BRIDGED, WIDTH_BRIDGED, FRAME, SOURCE_FRAME, ROW_TASK
_OF_AN_ARM = JOINTS, FEASIBLE, GOAL_JOINTS
_OF_THE_MIX = INDEX, CAMERA_IS_PAD, STREAM_IS_PAD
# As in the pretraining of pi0 (Black et al., 2024), so that a large source does not drown the others.
_WEIGHT_POWER = 0.43


@dataclass(frozen=True)
class Mix:
    paddings: dict[Kind, Padding]
    size: tuple[int, int] | None  # That all images are brought to, where they differ or it was asked for.
    findings: tuple[Finding, ...]

    def padded(self, episodes: Iterable[Episode]) -> list[Episode]:
        return [self.paddings[kind_of(each)].apply(each) for each in episodes]


@dataclass(frozen=True)
class _Source:
    episode: Episode  # Its first.
    layout: Layout  # With every camera's role.
    robot_slots: tuple[int, ...]
    camera_slots: tuple[Slot, ...]
    samples: dict[str, Stream]  # With no rows.

    def form(self, name: str) -> object:
        """Streams of one form can share a column. Those that umi understands are padded robot by robot."""
        if name not in self.samples:
            return None
        sample = self.samples[name]
        if name.startswith("umi."):
            return self.layout.robot if name in _OF_AN_ARM else name
        dtype = "str" if sample.values.dtype.kind == "U" else sample.values.dtype.name
        return dtype, sample.values.shape, sample.unit, sample.feature.get("names")

    @property
    def body(self) -> str:
        provenance = self.episode.provenance
        robots = self.layout.robots
        if NOTE in self.episode.notes:
            return self.episode.notes[NOTE]
        if provenance.joints_recorded:
            return self.layout.robot + (f"_x{robots}" if robots > 1 else "")
        tool = "hand" if provenance.hands and provenance.hands.sides else "gripper"
        return tool if robots == 1 else f"{robots}_{tool}s"

    @property
    def identity(self) -> str:
        """Sources that agree in this are one embodiment, unless they have one stream in two forms."""
        images = [(name, view.gripper is None) for name, view in self.layout.views.items()]
        return repr((self.body, self.robot_slots, self.camera_slots, images, VISIBLE in self.samples))

    def clashes_with(self, other: "_Source") -> bool:
        return any(self.form(name) != other.form(name) for name in self.samples.keys() & other.samples.keys())

    def joined(self, other: "_Source") -> "_Source":
        """With the streams of both, and the arm of either."""
        layout = self.layout if JOINTS in self.samples or JOINTS not in other.samples else other.layout
        return replace(self, layout=layout, samples=other.samples | self.samples)


def is_mix(kinds: Sequence[Episode], settings: Settings) -> bool:
    """What is left of a mix stays one while it has two embodiments."""
    return settings.export.mix or len({each.notes.get(NOTE) for each in kinds if each.provenance.from_mix}) > 1


def _source(episode: Episode, robots: int, settings: Settings) -> tuple[_Source, list[Finding]]:
    if not episode.layout.robots:
        message = "What its state means is not known, so it has no poses to mix."
        raise UmiError("bad_setting", message, DESCRIBE, origin_of(episode))
    hands = episode.provenance.hands
    is_lone_left = hands and hands.sides == ("left",) and robots > 1
    robot_slots = (1,) if is_lone_left else tuple(range(episode.layout.robots))
    layout, findings = camera_slots.with_roles(episode.layout, settings.export.roles)
    streams = episode.streams().without(*_NEVER_MASKED)
    samples = {name: replace(each, values=each.values[:0].copy()) for name, each in streams.named.items()}
    source = _Source(episode, layout, robot_slots, camera_slots.slots_of(layout, robot_slots), samples)
    return source, [finding.about(origin_of(episode)) for finding in findings]


def _unused(name: str, used: Iterable[str]) -> str:
    taken = set(used)
    return next(each for each in chain([name], (f"{name}_{number}" for number in count(2))) if each not in taken)


def _masked_streams(sources: Mapping[str, _Source], every: Sequence[_Source]) -> dict[str, dict[str, str]]:
    """For each embodiment: the column of each stream that is not shared by all."""
    columns: dict[str, str] = {}
    found: dict[str, dict[str, str]] = {body: {} for body in sources}
    for body, source in sources.items():
        for name, sample in source.samples.items():
            if name not in _OF_THE_MIX and all(each.form(name) == source.form(name) for each in every):
                continue
            # No trainer may take what is mostly padding for one of its inputs.
            plain = name.removeprefix("umi.").removeprefix("observation.").replace("/", "_").replace(".", "_")
            form = repr((name, source.form(name), sample.values.shape))
            found[body][name] = columns.setdefault(form, _unused(f"extra.{plain}", columns.values()))
    return found


def _image_size(sources: Sequence[_Source], settings: Settings) -> tuple[tuple[int, int] | None, list[Finding]]:
    if len({shape for each in sources for shape in each.layout.cameras.values()}) < 2:
        return None, []
    width, height = settings.images.output_size
    message = f"The sources' images differ in size, so the middle of each is brought to {width}x{height}."
    return (width, height), [Finding("images_resized", message, "For another size, give --size WIDTHxHEIGHT.")]


def _padded_layout(source: _Source, robots: int, slots: list[Slot], shape: tuple[int, int], armed: bool) -> Layout:
    own = dict(zip(source.camera_slots, source.layout.cameras, strict=True))
    cameras = {}
    views = {}
    for slot in slots:
        name = f"{slot[0]}{slot[1]}"
        cameras[name] = source.layout.cameras[own[slot]] if slot in own else shape
        views[name] = source.layout.view(own[slot]) if slot in own else View(shape[::-1], slot[0])
    layout = replace(source.layout, cameras=cameras, views=views, robots=robots)
    return layout if armed else layout.without_arm()


def _check_known(setting: str, given: Iterable[str], known: Sequence[str]) -> None:
    if unknown := [name for name in given if name not in known]:
        remedy = f"Use one of: {', '.join(dict.fromkeys(known))}."
        raise UmiError("bad_setting", f"No source has `{unknown[0]}`.", remedy, f"export.{setting}")


def mix_of(kinds: Sequence[Episode], settings: Settings, size: tuple[int, int] | None) -> Mix:
    robots = max(each.layout.robots for each in kinds)
    sources, remarks = zip(*(_source(each, robots, settings) for each in kinds), strict=True)
    size, resized = (size, []) if size else _image_size(sources, settings)
    names = []
    firsts: dict[str, _Source] = {}
    for source in sources:
        alike = (
            name for name, each in firsts.items() if each.identity == source.identity and not each.clashes_with(source)
        )
        names.append(name := next(alike, None) or _unused(source.body, firsts))
        firsts[name] = firsts[name].joined(source) if name in firsts else source
    _check_known("roles", settings.export.roles, [name for each in kinds for name in each.layout.cameras])
    _check_known("weights", settings.export.weights, list(firsts))

    masked = _masked_streams(firsts, sources)
    samples = {column: firsts[body].samples[name] for body in firsts for name, column in masked[body].items()}
    slots = camera_slots.in_order(slot for each in sources for slot in each.camera_slots)
    shape = size[::-1] if size else next((shape for each in kinds for shape in each.layout.cameras.values()), (0, 0))
    paddings = {}
    for name, source in zip(names, sources, strict=True):
        places = tuple(map(slots.index, source.camera_slots))
        lacks = tuple(sorted(masked[name].keys() - source.samples.keys()))
        embodiment = Embodiment(name, firsts[name].layout, source.robot_slots, places, masked[name])
        layout = _padded_layout(source, robots, slots, shape, armed=JOINTS not in masked[name])
        paddings[kind_of(source.episode)] = Padding(embodiment, list(firsts).index(name), layout, samples, lacks)
    return Mix(paddings, size, (*chain(*remarks), *resized))


def weighted(embodiments: Sequence[Embodiment], factors: Mapping[str, float]) -> list[Embodiment]:
    shares = [factors.get(each.name, 1) * each.rows**_WEIGHT_POWER for each in embodiments]
    return [replace(each, weight=share / (sum(shares) or 1)) for each, share in zip(embodiments, shares, strict=True)]


def factors_of(embodiments: Sequence[Embodiment]) -> dict[str, float]:
    """Those that `weighted` was given, with the usual one as 1."""
    factors = {each.name: each.weight / each.rows**_WEIGHT_POWER for each in embodiments if each.rows}
    usual = median_low([each for each in factors.values() if each] or [1])
    return {name: round(each / usual, 6) for name, each in factors.items()}
