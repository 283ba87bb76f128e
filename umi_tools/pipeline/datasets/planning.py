"""What a dataset will be, given its sources and what was asked for."""

from dataclasses import dataclass, replace

from umi_tools.core.convention import PRESETS, Convention, parse
from umi_tools.core.findings import UmiError
from umi_tools.core.records import Layout, Source
from umi_tools.formats import FORMATS
from umi_tools.formats.columns import USUAL_STROKE_M, part_names

from ..settings import Settings

_SAME_RATE = 0.002
_DESCRIBE = "Say what its state is, as in --set source.state=joints,degrees,percent --set source.robot=so101."


@dataclass(frozen=True)
class Plan:
    format: str
    layout: Layout
    convention: Convention | None  # None for native columns.
    fps: float | None  # To resample to.
    size: tuple[int, int] | None  # Of the images, where they are treated.
    settings: Settings
    eval_share: float


def _one(sources: list[Source], what: str, values: list[object], remedy: str) -> None:
    for source, value in zip(sources, values, strict=True):
        if value != values[0]:
            message = f"Its {what} ({value}) are not those of {sources[0].name} ({values[0]})."
            raise UmiError("unlike_the_rest", message, remedy, source.name)


def _rate(sources: list[Source], format: str, fps: float | None, at_most: float | None) -> float | None:
    slowest = min(sources, key=lambda source: source.layout.fps)
    rate, fastest = slowest.layout.fps, max(source.layout.fps for source in sources)
    if fps and fps > 1.05 * rate:
        message = f"It was filmed at {rate:.2f} fps, so {fps:g} fps would repeat its frames."
        raise UmiError("bad_setting", message, f"Use --fps {round(rate)} or lower.", slowest.name)
    if not slowest.layout.robots:
        if abs((fps or rate) / fastest - 1) > _SAME_RATE or (
            FORMATS[format].fps and abs(round(rate) / rate - 1) > _SAME_RATE
        ):
            raise UmiError("bad_setting", "Actions of unknown meaning cannot be resampled.", _DESCRIBE, slowest.name)
        return None
    most = at_most or FORMATS[format].fps
    return fps or (min(most, max(round(rate), 1)) if most else rate if fastest / rate - 1 > _SAME_RATE else None)


def _convention(first: Source, format: str, action: str | None) -> Convention | None:
    if not first.layout.robots:
        if action or format == "zarr":
            raise UmiError(
                "bad_setting",
                "What its state means is not known, so it has no poses to convert.",
                _DESCRIBE,
                first.name,
            )
        return None
    convention = parse(action or "")
    if format != "zarr":
        return convention
    if convention not in (Convention(), parse("umi")):
        message = "A UMI Zarr dataset holds poses, and its trainer makes the actions itself."
        raise UmiError("bad_setting", message, "Use another --format, or leave the action out.", action)
    return Convention()


def _shared_arm(sources: list[Source]) -> tuple[str, tuple[str, ...]]:
    """Its name and its joints' names. A source with only unscaled takes has no arm, and costs the others nothing."""
    layouts = [source.layout for source in sources if any(card.metric for card in source.cards)]
    if len({layout.robot for layout in layouts}) != 1:
        return "none", ()
    return layouts[0].robot, layouts[0].joint_names


def plan(
    sources: list[Source],
    format: str,
    fps: float | None,
    settings: Settings,
    size: tuple[int, int] | None,
    eval_share: float,
) -> Plan:
    """`size` is for images that are to have another than they do."""
    layouts, images, export = [source.layout for source in sources], settings.images, settings.export
    first, apart = layouts[0], "Export them apart."
    _one(sources, "robots", [layout.robots for layout in layouts], apart)
    _one(sources, "cameras", [len(layout.cameras) for layout in layouts], f"{apart} Or use --no-images.")
    if all(set(layout.cameras) == set(first.cameras) for layout in layouts):
        _one(sources, "cameras' places", [list(layout.cameras) for layout in layouts], apart)
    if not size:
        _one(
            sources, "images' sizes", [list(layout.cameras.values()) for layout in layouts], "Give --size WIDTHxHEIGHT."
        )
    convention = _convention(sources[0], format, export.action)
    if convention is None or convention.space == "joints":
        _one(
            sources,
            "joints",
            [(each.robot, each.joint_names if convention else each.names) for each in layouts],
            f"{apart} Or use --robot.",
        )
    preset = PRESETS.get((export.action or "").lower())
    rate = _rate(sources, format, fps, preset.fps if preset else None)
    robot, joint_names = _shared_arm(sources)
    cameras = {name: size[::-1] if size else shape for name, shape in first.cameras.items()}
    stroke = export.stroke or max(layout.stroke or 0 for layout in layouts) or (USUAL_STROKE_M if convention else None)
    layout = Layout(cameras, rate or first.fps, first.robots, robot, joint_names, stroke)
    layout = replace(layout, names=part_names(layout, convention) if convention else first.names)
    if cameras and not size and (images.fov or images.mirrors != "keep"):
        size = next(iter(cameras.values()))[::-1]
        _one(sources[:1] * len(cameras), "cameras' sizes", list(cameras.values()), "Give --size WIDTHxHEIGHT.")
    return Plan(format, layout, convention, rate, size, settings, eval_share)
