"""Adding to a dataset changes nothing that it has. So it sets the options, and one that contradicts it is refused."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from umi_tools.config import Settings
from umi_tools.core.convention import Convention, find_preset, parse, preset_name
from umi_tools.core.episode import Episode
from umi_tools.core.findings import UmiError
from umi_tools.datasets.actions.states import decoder_for
from umi_tools.datasets.kinds import one_of_each_kind, origin_of
from umi_tools.datasets.manifest import NATIVE, ExportOptions
from umi_tools.datasets.mixes.mix import factors_of
from umi_tools.datasets.plan import is_too_fast
from umi_tools.datasets.reader import Reader


def contradiction(path: Path, option: str, own: object) -> UmiError:
    message = f"The dataset has {option} {own}, and --append changes nothing that it has."
    return UmiError("bad_setting", message, "Leave that option out, or export both to a new dataset.", path)


@dataclass(frozen=True)
class Inherited:
    settings: Settings
    fps: float | None
    images: bool


def inherit(reader: Reader, settings: Settings, fps: float | None, images: bool) -> Inherited:
    """The options with which new episodes come out like those of the dataset that `reader` has open."""
    manifest = reader.manifest
    if settings.export.mix and not (manifest and manifest.embodiments):
        raise contradiction(reader.path, "no", "--mix")
    layout = decoder_for(reader).layout
    convention = manifest.convention if manifest else Convention()
    sizes = {shape[::-1] for shape in layout.cameras.values()}
    stored = manifest.export if manifest else ExportOptions({"fov": None, "mirrors": "keep"}, "jpegxl")

    if layout.cameras and not images:
        raise contradiction(reader.path, "images from", " and ".join(layout.cameras))
    if fps and abs(fps / layout.fps - 1) > 0.002:
        raise contradiction(reader.path, "--fps", f"{layout.fps:.4g}")
    alike = (convention, parse("umi")) if reader.format.startswith("zarr") else (convention,)
    preset = find_preset(settings.export.action, layout.robot)
    if settings.export.action and parse(preset.action if preset else settings.export.action) not in alike:
        raise contradiction(reader.path, "--action", convention or NATIVE)
    if settings.asked_image_size and sizes != {settings.asked_image_size}:
        raise contradiction(reader.path, "--size", ", ".join(f"{w}x{h}" for w, h in sizes) or "none")
    kept: dict[str, dict[str, Any]] = {
        "export": {"codec": stored.codec, "stroke": layout.stroke},
        "images": {key: stored.images[key] for key in ("fov", "mirrors", "level") if key in stored.images},
    }
    for section, values in kept.items():
        for key, own in values.items():
            if f"{section}.{key}" in settings.given and getattr(getattr(settings, section), key) != own:
                raise contradiction(reader.path, f"{section}.{key}", own)

    # A preset's name stays, since it also stands for its trainer's own files.
    action = preset_name(stored.action) or (str(convention) if convention else None)
    export = replace(settings.export, action=action, **kept["export"])
    if manifest and manifest.embodiments:
        export = replace(export, mix=True, weights=factors_of(manifest.embodiments) | export.weights)
    treatment = replace(settings.images, size=sizes.pop() if len(sizes) == 1 else None, **kept["images"])
    settings = replace(settings, export=export, images=treatment)
    return Inherited(settings, layout.fps if convention else None, bool(layout.cameras))


def check_keeps_up(episodes: Iterable[Episode], fps: float | None) -> None:
    for episode in one_of_each_kind(episodes):
        if fps and is_too_fast(fps, episode.layout.fps):
            message = f"It was filmed at {episode.layout.fps:.2f} fps, and the dataset has {fps:.4g} rows a second."
            raise UmiError("bad_setting", message, "Export both to a new dataset.", origin_of(episode))
