"""`umi calibrate`: calibrations made on purpose. Each gives a report of how good it is."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from umi_tools.calibration.boards import BoardView
from umi_tools.calibration.files import ANY_CAMERA, Calibration, completed, shipped_camera
from umi_tools.calibration.lens_fit import fit_lens
from umi_tools.calibration.pivot import fit_pivot
from umi_tools.calibration.priors import Priors
from umi_tools.config import Settings
from umi_tools.core.findings import Finding, UmiError, naming
from umi_tools.core.maths.spans import runs, spread
from umi_tools.gripper.encoder_fusion import fuse
from umi_tools.gripper.single_clip import rail_of, widths_of
from umi_tools.gripper.stages import find_widths
from umi_tools.ingest import video
from umi_tools.ingest.encoder.health import health
from umi_tools.ingest.encoder.log import read_log
from umi_tools.ingest.recorders import read_clip

from .single_clip import poses_of

_MOST_VIEWS = 40
_IMAGES = ".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"
Report = dict[str, Any]


def _report(findings: list[Finding], **figures: Any) -> Report:
    return {
        "schema": 1,
        **{name: np.round(value, 4).tolist() for name, value in figures.items()},
        "findings": list(map(asdict, findings)),
    }


def _images(source: Path) -> Iterator[np.ndarray]:
    if not source.is_dir():
        if (clip := read_clip(source)).stabilised:
            raise UmiError.of(clip.stabilised)
        stride = -(-clip.frames // _MOST_VIEWS)
        yield from (np.array(frame.luma) for frame in islice(video.frames(source), 0, None, stride))
        return
    paths = sorted(path for path in source.iterdir() if path.suffix.lower() in _IMAGES and path.name[0] != ".")
    for path in (paths[index] for index in spread(len(paths), _MOST_VIEWS)):
        # As the sensor took it, however the camera was held.
        if (image := cv2.imread(str(path), cv2.IMREAD_GRAYSCALE | cv2.IMREAD_IGNORE_ORIENTATION)) is None:
            raise UmiError("unreadable", "It is not an image that can be read.", "Take it out of the folder.", path)
        yield image


def lens(
    source: Path, find: Callable[[np.ndarray], BoardView | None], settings: Settings
) -> tuple[Report, Calibration]:
    seen = [(image.shape[1::-1], find(image)) for image in _images(source)]
    if len({size for size, _ in seen}) != 1:
        raise UmiError(
            "no_board", "It holds no images, or images of several sizes.", "Give one camera's images in one mode."
        )
    fit = fit_lens([view for _, view in seen if view], seen[0][0])
    findings = []
    if fit.rms_px > max(fit.lens.size) / 2000 + 0.25:
        remedy = "Use a flat board, in good light, with stabilisation off."
        findings.append(Finding("poor_fit", "The corners fit poorly.", remedy))
    if fit.coverage < 0.4 or max(fit.focal_sigma_px, fit.centre_sigma_px) > 0.005 * fit.lens.focal[0]:
        remedy = "Tilt the board, and take it to every edge."
        findings.append(Finding("poor_coverage", "These views leave the lens uncertain.", remedy))
    figures = {"views_used": fit.views, "views": len(seen), "rms_px": fit.rms_px, "coverage": fit.coverage}
    figures |= {"focal_sigma_px": fit.focal_sigma_px, "centre_sigma_px": fit.centre_sigma_px}
    camera = completed({"lens": fit.lens}, shipped_camera(settings.default_camera))
    report = _report(findings, **figures, focal_px=fit.lens.focal, centre_px=fit.lens.centre)
    return report, Calibration({ANY_CAMERA: camera})


def gripper(path: Path, settings: Settings, calibration: Path | None) -> tuple[Report, Calibration]:
    priors = Priors.load(settings.default_camera, calibration)
    probe, decoded, rail = rail_of(path, settings, priors)
    track = find_widths(decoded, decoded.lens, settings.gripper, replace(rail, closed=0.0))
    width = track.width - rail.closed
    findings = []
    shut = [np.nanmin(width[run]) for run in runs(width < 0.3 * np.nanmax(width))]
    if len(shut) < 2 or np.ptp(shut) > 0.001:
        findings.append(
            Finding("poor_fit", "The fingers do not shut twice at one place.", "Shut them fully, five times.")
        )
    figures = {"open_mm": 1e3 * np.nanmax(width), "closed_separation_mm": 1e3 * rail.closed, "closings": len(shut)}
    figures |= {"closing_spread_mm": 1e3 * np.ptp(shut), "share_with_both_tags": np.mean(track.tags == 2)}
    return _report(findings, **figures), replace(priors.filed, rails=priors.filed.rails | {probe.gripper_name: rail})


def tip(path: Path, settings: Settings, calibration: Path | None) -> Report:
    poses = poses_of(path, settings, calibration, upright=True)
    if (~poses.lost).sum() < 10:
        raise UmiError.of(poses.findings[-1])
    pivot = fit_pivot(poses.T_world_cam[~poses.lost])
    moved = np.linalg.norm(pivot.tip - settings.gripper.tool_in_camera)
    figures = {
        "rms_mm": 1e3 * pivot.rms_m,
        "sigma_mm": 1e3 * pivot.sigma_m,
        "share_used": pivot.share,
        "from_design_mm": 1e3 * moved,
    }
    return _report(list(poses.findings), tool_in_camera=pivot.tip, **figures)


def encoder(path: Path, log_path: Path, settings: Settings, calibration: Path | None) -> Report:
    log = read_log(log_path)
    track = widths_of(path, settings, Priors.load(settings.default_camera, calibration))[2]
    measured = replace(track, width=np.where(track.tags > 0, track.width, np.nan), findings=())
    with naming(log_path):
        fusion = fuse(log, [measured], np.full(1, np.nan))
    counts = (fusion.turns - np.floor(fusion.turns[0])) * log.counts_a_turn
    figures = {"rms_mm": 1e3 * fusion.rms_m, "mm_a_count": 1e3 * np.abs(np.diff(fusion.widths) / np.diff(counts)).max()}
    return _report(
        [*health(log), *fusion.tracks[0].findings], **figures, counts=counts[::2].round(), widths_m=fusion.widths[::2]
    )
