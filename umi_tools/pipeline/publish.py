"""`umi publish`: the copy of a dataset that leaves the building."""

import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import HfApi
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id

from umi_tools.config import Settings
from umi_tools.core.episode import Episode
from umi_tools.core.findings import Finding, UmiError, cause_of
from umi_tools.core.streams import Streams
from umi_tools.core.vision.images import as_rgb
from umi_tools.datasets.companions import files_with
from umi_tools.datasets.outputs.summary import summary_in
from umi_tools.datasets.privacy import ENDING
from umi_tools.datasets.readers import open_reader
from umi_tools.hands.detection.model import FACES, find_model
from umi_tools.hands.images.faces import FaceDetector, blur
from umi_tools.report.contact_sheet import ContactSheet
from umi_tools.runtime.workers import Progress

from .export import ExportRequest, export

# The Hub's names for the licences that datasets usually have.
LICENCES = (
    *("cc0-1.0", "cc-by-4.0", "cc-by-sa-4.0", "cc-by-nc-4.0", "cc-by-nd-4.0", "cc-by-nc-sa-4.0", "cc-by-nc-nd-4.0"),
    *("apache-2.0", "mit", "bsd-3-clause"),
    *("odc-by", "odbl", "pddl", "cdla-permissive-2.0", "cdla-sharing-1.0", "other"),
)
_SOUND = re.compile(r"sound|audio|speech|voice|microphone|(?<![a-z])mic(?![a-z])", re.IGNORECASE)


class _Anonymiser:
    def __init__(self) -> None:
        self._detector = FaceDetector(find_model(FACES))
        self.sheet = ContactSheet()
        self.sounds = set[str]()

    def _blurred(self, images: Iterator[np.ndarray], label: str) -> Iterator[np.ndarray]:
        for rgb, faces in self._detector.follow(images):
            blurred = blur(rgb, faces)
            self.sheet.add(blurred, [(face.centre, face.side) for face in faces], label)
            yield blurred

    def _images(self, episode: Episode, camera: int, frames: np.ndarray) -> Iterator[np.ndarray]:
        return self._blurred(map(as_rgb, episode.pictures(camera, frames)), episode.id)

    def _streams(self, episode: Episode) -> Streams:
        """Its rows without sound, and with faces blurred in any colour images that a sensor gave."""
        streams = episode.streams()
        sounds = {name for name, each in streams.carried.items() if "full scale" in each.unit or _SOUND.search(name)}
        self.sounds |= sounds
        blurred = {}
        for name, each in streams.carried.items():
            if each.values.ndim == 4 and each.values.shape[3] == 3 and each.values.dtype == np.uint8:
                blurred[name] = replace(each, values=np.array(list(self._blurred(iter(each.values), episode.id))))
        return streams.without(*sounds, *(f"{name}_missing" for name in sounds)).with_streams(blurred)

    def __call__(self, episode: Episode) -> Episode:
        images = partial(self._images, episode) if episode.images else None
        return replace(episode, images=images, packets=None, load_streams=partial(self._streams, episode))


def _upload(dataset: Path, repository: str, is_public: bool) -> str:
    """Sends a dataset's own files, and nothing else that lies with them."""
    hub = HfApi()
    folder, files = (
        (dataset, None) if dataset.is_dir() else (dataset.parent, [each.name for each in files_with(dataset)])
    )
    try:
        address = hub.create_repo(repository, repo_type="dataset", private=not is_public, exist_ok=True)
        where: dict[str, Any] = {"repo_id": address.repo_id, "repo_type": "dataset"}
        hub.upload_folder(folder_path=folder, allow_patterns=files, ignore_patterns=[f"*{ENDING}"], **where)
        if files:
            hub.upload_file(path_or_fileobj=f"{dataset}.md", path_in_repo="README.md", **where)
    except Exception as error:  # The client's own, and those of whichever HTTP library it uses.
        remedy = "Check the network and `hf auth login`, and run it again. The copy on this machine is whole."
        raise UmiError("upload_failed", f"The Hub did not take it: {cause_of(error)}", remedy, repository) from error
    return str(address)


def request_like(
    sources: tuple[Path, ...], output: Path, format: str | None, settings: Settings, licence: str
) -> ExportRequest:
    """A copy of one dataset of umi's has its format, its rate and its actions."""
    request = ExportRequest(sources, output, format or "lerobot", settings, licence=licence)
    is_one_dataset = len(sources) == 1 and not summary_in(sources[0])
    manifest = open_reader(sources[0].absolute(), settings).manifest if is_one_dataset and not format else None
    if not manifest:
        return request
    export = replace(settings.export, action=settings.export.action or manifest.export.action)
    return replace(
        request,
        format=manifest.format,
        settings=replace(settings, export=export),
        fps=manifest.fps if manifest.convention else None,
    )


def publish(request: ExportRequest, repository: str | None, is_public: bool, progress: Progress) -> dict[str, Any]:
    """Exports with faces blurred and sound left out, and uploads the result if a repository is named."""
    if request.licence not in LICENCES:
        raise UmiError(
            "bad_setting", "The Hub has no such licence.", f"Use one of: {', '.join(LICENCES)}.", request.licence
        )
    try:
        validate_repo_id(repository or "unnamed")
    except HFValidationError as error:
        raise UmiError("bad_setting", "It is no repository's name.", "Write it as OWNER/NAME.", repository) from error
    anonymiser = _Anonymiser()
    report = export(replace(request, treat=anonymiser), progress)
    destination = request.destination.resolve()
    sheet = destination.with_name(f"{destination.name}.faces.jpg")
    anonymiser.sheet.write(sheet)
    report |= {
        "images": anonymiser.sheet.images,
        "images_blurred": anonymiser.sheet.blurred,
        "contact_sheet": str(sheet),
    }
    if anonymiser.sounds:
        message = f"Sound is left out: {', '.join(sorted(anonymiser.sounds))}."
        report["findings"].append(asdict(Finding("columns_left_out", message, "Nothing need be done.")))
    if repository:
        report["uploaded"] = [_upload(Path(report["dataset"]), repository, is_public)]
        if "eval_dataset" in report and Path(report["eval_dataset"]).is_dir():
            report["uploaded"].append(_upload(Path(report["eval_dataset"]), f"{repository}_eval", is_public))
    return report
