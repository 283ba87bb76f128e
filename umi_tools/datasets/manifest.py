"""What umi stores with every dataset: what its numbers mean, and where each episode came from."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from umi_tools.config import Images
from umi_tools.core import shipped
from umi_tools.core.captions import Caption
from umi_tools.core.convention import Convention, parse
from umi_tools.core.episode import (
    DEFAULT_TASK,
    UNSCALED,
    Aligned,
    Base,
    Episode,
    Fingerprint,
    HandsUsed,
    Layout,
    NativeForm,
    Provenance,
    Status,
)
from umi_tools.core.findings import Finding, UmiError
from umi_tools.core.gripper import Gripper
from umi_tools.core.streams import Resampling, Stream, Streams
from umi_tools.core.tracks import World
from umi_tools.core.versions import Version
from umi_tools.core.vision.lens import Lens
from umi_tools.core.vision.views import ImageOptions, View

from .entries import Entries, parse_with_entries
from .mixes.embodiments import NOTE, Embodiment

SCHEMA = 1
NATIVE = "native"  # In place of a convention: the source's own columns, unchanged.


def finding_from_code(code: str) -> Finding:
    """For a dataset that kept only the code."""
    if code == UNSCALED.code:
        return UNSCALED
    return Finding(code, "This was found when it was processed.", "See that run's report.")


@dataclass(frozen=True)
class ListedEpisode:
    id: str
    demonstration: str
    sources: tuple[str, ...] = ()
    digests: tuple[str, ...] = ()
    tasks: tuple[str, ...] = (DEFAULT_TASK,)
    status: Status | None = None
    score: float | None = None
    score_parts: dict[str, float] = field(default_factory=dict)
    findings: tuple[str, ...] = ()  # Their codes.
    metadata: dict[str, str] = field(default_factory=dict)
    split: str | None = None
    world: World | None = None
    bases: tuple[Base, ...] = ()
    lenses: tuple[Lens, ...] = ()
    calibration: str | None = None
    rows: int = 0
    digest: str = ""  # Of the rows.
    metric: bool = True
    # Older manifests lack the rest.
    finding_details: tuple[Finding, ...] = ()
    reviewed: tuple[str, ...] = ("decision",)  # The keys of `metadata` that a review gave.
    offset_s: float = 0.0
    filmed_s: float = 0.0
    split_on_purpose: bool = False
    sync_sigma_s: float | None = None
    hands: HandsUsed | None = None
    joints_recorded: bool = False
    end_poses: tuple[tuple[float, ...], ...] = ()
    aligned: dict[str, Aligned] = field(default_factory=dict)
    map: str | None = None
    session: str = ""
    image_lenses: tuple[Lens, ...] = ()
    first_joints: tuple[tuple[float, ...], ...] = ()  # For each arm.
    extents: tuple[tuple[float, ...], ...] = ()  # For each arm: its tool's least and greatest x, y and z from its base.
    task_by: str = ""
    phrasings: tuple[str, ...] = ()
    captions: tuple[Caption, ...] = ()
    fingerprint: Fingerprint | None = None
    lacks: tuple[str, ...] = ()

    @classmethod
    def of(cls, episode: Episode) -> "ListedEpisode":
        known = {each.name: getattr(part, each.name) for part in (episode, episode.provenance) for each in fields(part)}
        same = {each.name: known[each.name] for each in fields(cls) if each.name in known and each.name != "findings"}
        return cls(
            **same,
            findings=episode.codes,
            finding_details=episode.findings,
            metadata=episode.metadata,
            reviewed=tuple(episode.review),
        )

    def episode(self, layout: Layout, shared: Provenance, load_streams: Callable[[], Streams] | None) -> Episode:
        """The inverse of `of`. `shared` has what the whole dataset has in common."""
        own = vars(self)
        provenance = replace(shared, **{each.name: own[each.name] for each in fields(shared) if each.name in own})
        same = {each.name: own[each.name] for each in fields(Episode) if each.name in own and each.name != "findings"}
        return Episode(
            **same,
            layout=layout,
            provenance=provenance,
            load_streams=load_streams,
            findings=self.finding_details or tuple(map(finding_from_code, self.findings)),
            notes={key: value for key, value in self.metadata.items() if key not in self.reviewed},
            review={key: value for key, value in self.metadata.items() if key in self.reviewed},
        )


def drop_repeat(listed: ListedEpisode, before: ListedEpisode | None) -> ListedEpisode:
    """A take's findings are told in full only by its first episode. A long take has thousands of both."""
    if before and before.demonstration == listed.demonstration and before.finding_details == listed.finding_details:
        return replace(listed, finding_details=())
    return listed


def drop_repeats(listing: list[ListedEpisode]) -> list[ListedEpisode]:
    return list(map(drop_repeat, listing, [None, *listing]))


class Listing(Sequence[ListedEpisode]):
    """A manifest's episodes. Each stays plain JSON until it is asked for, so adding to a large dataset is quick."""

    def __init__(self, plain: Entries) -> None:
        self.plain = plain
        self._last: tuple[int, ListedEpisode] | None = None

    def __len__(self) -> int:
        return len(self.plain)

    def _parse(self, index: int) -> ListedEpisode:
        try:
            return shipped.validated(ListedEpisode, self.plain[index], None)
        except UmiError as error:
            message = f"umi cannot read it: its manifest is spoilt, at episode {index}."
            raise UmiError("bad_dataset", message, "Compare it with its origin, and copy it again.") from error

    def __getitem__(self, index: Any) -> Any:
        """With the findings that `drop_repeat` left to an earlier episode of its take."""
        if isinstance(index, slice):
            return Listing(self.plain[index])
        index = range(len(self))[index]
        listed = self._parse(index)
        before = index - 1
        while listed.findings and not listed.finding_details and before >= 0:
            last = self._last[1] if self._last and self._last[0] == before else None
            if (earlier := last or self._parse(before)).demonstration != listed.demonstration:
                break
            listed = replace(listed, finding_details=earlier.finding_details)
            before = -1 if last else before - 1
        self._last = index, listed
        return listed

    def __deepcopy__(self, memo: object) -> list[dict[str, Any]]:
        """This is what `asdict` makes of it."""
        return list(self.plain)


@dataclass(frozen=True)
class ListedStream:
    """A carried stream, as it was before any format had its way with it."""

    dtype: str
    shape: tuple[int, ...]  # Of a row.
    unit: str = ""
    resampling: Resampling = Resampling.NEAREST
    feature: dict[str, Any] = field(default_factory=dict)
    observed: bool = False

    @classmethod
    def of(cls, stream: Stream) -> "ListedStream":
        dtype = "str" if stream.values.dtype.kind == "U" else stream.values.dtype.name
        return cls(dtype, stream.values.shape[1:], stream.unit, stream.resampling, stream.feature, stream.observed)

    def stream(self, values: np.ndarray) -> Stream:
        values = np.array(values.tolist(), str) if self.dtype == "str" else values  # As wide as its own longest text.
        values = values.astype(self.dtype).reshape(-1, *self.shape)
        return Stream(values, self.unit, self.resampling, self.feature, self.observed)


@dataclass(frozen=True)
class ExportOptions:
    images: dict[str, Any]
    codec: str
    action: str | None = None  # That was asked for. The trainer of a Zarr dataset makes such actions itself.


@dataclass(frozen=True, kw_only=True)
class Manifest:
    schema: int = SCHEMA
    umi_version: str
    format: str
    action: str
    cameras: dict[str, tuple[int, int]]
    fps: float
    robots: int
    robot: str
    joint_names: tuple[str, ...]
    stroke: float | None
    names: dict[str, Any]
    native: NativeForm = field(default_factory=NativeForm)
    views: dict[str, View] = field(default_factory=dict)
    robot_model: dict[str, Any] = field(default_factory=dict)
    body_joint_names: tuple[str, ...] = ()
    finger_joint_names: tuple[str, ...] = ()  # Of the first hand. Each stream's feature has its own.
    embodiments: tuple[Embodiment, ...] = ()  # Of a mix, by their embodiment_index.
    commanded: bool  # Whether the actions are what a teleoperator commanded.
    columns: dict[str, str]  # Each one's type.
    streams: dict[str, ListedStream] = field(default_factory=dict)
    eval_share: float
    statistics: dict[str, dict[str, list]]
    export: ExportOptions
    settings: dict[str, Any]
    calibrations: dict[str, Any]
    maps: dict[str, str] = field(default_factory=dict)
    rejected: tuple[str, ...] = ()  # The demonstrations that a review kept out.
    eval_by: str | None = None
    held_out: tuple[str, ...] = ()  # The demonstrations and the clips that are for evaluation, here or elsewhere.
    eval_episodes_beside: int = 0  # In a dataset of their own.
    licence: str | None = None
    private_id: str = ""  # The key of the whole of this manifest, in the private file beside the dataset.
    versions: tuple[Version, ...] = ()  # Of both splits together, the latest last.
    episodes: Any  # A Listing.

    @property
    def layout(self) -> Layout:
        return Layout(**{each.name: getattr(self, each.name) for each in fields(Layout)})

    @property
    def convention(self) -> Convention | None:
        return None if self.action == NATIVE else parse(self.action)

    def embodiment_of(self, listed: ListedEpisode) -> Embodiment | None:
        return next((each for each in self.embodiments if each.name == listed.metadata.get(NOTE)), None)

    def head(self) -> dict[str, Any]:
        """All but its episodes, as plain JSON."""
        return asdict(replace(self, episodes=[]))

    def json_parts(self) -> Iterator[str]:
        """Its JSON, with a part and a line for each episode."""
        yield json.dumps(self.head(), indent=1).removesuffix("]\n}")
        for index, text in enumerate(self.episodes.plain.texts()):
            yield f"{',' if index else ''}\n  {text}"
        yield "\n ]\n}"

    def as_json(self) -> str:
        return "".join(self.json_parts())

    def write(self, path: Path) -> None:
        with path.open("w") as file:
            file.writelines(self.json_parts())


def _views_by_its_settings(manifest: Manifest) -> dict[str, View]:
    """The views of a manifest that lists none, from the settings of its run and of its last export."""
    if not manifest.settings or not manifest.episodes:
        return {}
    used = next(iter(manifest.settings.values()))
    images = shipped.validated(Images, used["images"], None)
    gripper = shipped.validated(Gripper, used["gripper"], None) if used["tool"] == "gripper" else None
    last = manifest.export.images
    lenses = dict(enumerate(manifest.episodes[0].lenses))
    views = {}
    for camera, (name, (height, width)) in enumerate(manifest.cameras.items()):
        view = View(images.stored_size, "scene" if gripper else "head", lenses.get(camera))
        view = replace(view, hides_person=images.mask_hands or images.blur_faces)
        steps = [ImageOptions(images.output_size, images.fov, images.mirrors)]
        steps.append(ImageOptions((width, height), last["fov"], last["mirrors"]))
        if gripper and camera < manifest.robots:
            view = replace(view, role="wrist", gripper=gripper)
        else:
            steps = [replace(step, mirrors="keep") for step in steps]
        views[name] = replace(view, treatments=tuple(dict.fromkeys(steps)))
    return views


def read_manifest(content: Any) -> Manifest | None:
    """None for a dataset from elsewhere, or from before manifests listed episodes."""
    if not isinstance(content, dict) or content.get("schema", SCHEMA) != SCHEMA:
        raise UmiError("bad_dataset", "It was written by a later umi.", "Upgrade umi.")
    if "episodes" not in content:
        return None
    try:
        manifest = shipped.validated(Manifest, content, None)
        entries = Entries(manifest.episodes)
        if not all(isinstance(each, dict) and {"id", "demonstration"} <= each.keys() for each in entries):
            raise ValueError("its manifest is spoilt: an episode has no id")
        manifest = replace(manifest, episodes=Listing(entries))
        return manifest if "views" in content else replace(manifest, views=_views_by_its_settings(manifest))
    except UmiError as error:
        raise ValueError(f"its manifest is spoilt: {error.finding.message}") from error


def parse_manifest(data: str | bytes) -> Manifest | None:
    return read_manifest(parse_with_entries(data))
