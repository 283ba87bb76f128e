"""The Python API. `umi_tools` exports these names, and docs/python.md describes them."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import Annotated, Any, ParamSpec, TypeVar

import numpy as np
from pydantic import ConfigDict, Field, InstanceOf, ValidationError, validate_call

from umi_tools.config import Settings, load_settings
from umi_tools.core.episode import Standing
from umi_tools.core.findings import UmiError
from umi_tools.core.versions import split_version
from umi_tools.datasets.curation.edits import apply_edits
from umi_tools.datasets.curation.selection import Filter
from umi_tools.datasets.curation.words import apply_words
from umi_tools.datasets.loader import Dataset
from umi_tools.datasets.writers import WRITERS
from umi_tools.deploy.controller import Controller as Controller
from umi_tools.deploy.deployment import Deployment as Deployment
from umi_tools.ingest.metadata import Notes, notes_of
from umi_tools.pipeline import export as exporting
from umi_tools.pipeline import process as processing
from umi_tools.pipeline import retarget as retargeting
from umi_tools.pipeline.output_folder import open_source
from umi_tools.pipeline.request import ProcessRequest
from umi_tools.qa.scores import score
from umi_tools.runtime.cache import Cache
from umi_tools.runtime.storage.addresses import MIRROR, with_urls
from umi_tools.runtime.storage.mirror import current_mirror, local, mirroring
from umi_tools.runtime.workers import Workers, cores, quiet

from .episode import Episode, at_most, dataset_of, public_episode

PathLike = str | os.PathLike
_Count = Annotated[int, Field(ge=1)]
_Words = str | Iterable[str] | None
_P = ParamSpec("_P")
_R = TypeVar("_R")


def _checked(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Holds the arguments to their annotations, as the commands' options are held to their types and ranges."""
    validated = validate_call(config=ConfigDict(arbitrary_types_allowed=True))(function)

    @wraps(function)
    def checking(*arguments: _P.args, **named: _P.kwargs) -> _R:
        bound = signature(function).bind(*arguments, **named)
        try:
            with mirroring():
                result = validated(**bound.arguments)  # type: ignore[call-arg]
            return json.loads(with_urls(json.dumps(result))) if MIRROR in str(result) else result
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0]) if error.title == function.__name__ else None
            message = f"It cannot be {problem['input']!r:.80}: {problem['msg'].lower()}."
            raise UmiError("bad_setting", message, "Correct it; docs/python.md has the forms.", name) from error

    return checking


def _existing(path: Any) -> Path:
    if not isinstance(path, PathLike):
        raise UmiError("bad_setting", f"A source cannot be {path!r:.80}.", "Give a path, or an Episode.")
    if not split_version(found := local(path))[0].exists():
        raise UmiError("bad_setting", "It does not exist.", "Check the path.", path)
    return found


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise UmiError("bad_setting", f"A setting cannot be {value!r:.80}.", "Give text, a number or a list.", "settings")


def _settings(given: Mapping[str, Any] | None, pipeline: PathLike = "umi", **more: Any) -> Settings:
    named = {key.replace("__", "."): value for key, value in more.items() if value is not None}
    assignments = [f"{key}={json.dumps(value, default=_plain)}" for key, value in {**(given or {}), **named}.items()]
    return load_settings(os.fspath(pipeline), assignments)


def _words(given: _Words) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(dict.fromkeys(given or ()))


def _formats(given: _Words) -> tuple[str, ...]:
    names = tuple(name.lower() for name in _words(given))
    for name in names:
        if name not in WRITERS:
            raise UmiError("bad_setting", "There is no such format.", f"Use one of: {', '.join(WRITERS)}.", name)
    return names


def _notes(task: _Words, metadata: Mapping[Any, object] | None) -> Notes:
    given: dict[str, Any] = {key: str(value) for key, value in (metadata or {}).items() if value is not None}
    return notes_of(given | {"task": _words(task)} if task else given, "metadata")


@_checked
def process(
    session: PathLike,
    output: PathLike | None = None,
    *,
    pipeline: PathLike = "umi",
    formats: _Words = None,
    robot: PathLike | None = None,
    calibration: PathLike | None = None,
    task: _Words = (),
    metadata: Mapping[Any, object] | None = None,
    fps: _Count | None = None,
    jobs: _Count | None = None,
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """As `umi process`. Gives the content of summary.json."""
    folder = _existing(session)
    if not folder.is_dir():
        raise UmiError("bad_setting", "It is a file.", "Name the folder that holds the session's clips.", folder)
    request = ProcessRequest(
        session=folder,
        output=local(output or folder / "umi_output"),
        settings=_settings(settings, pipeline, robot=robot),
        calibration=_existing(calibration) if calibration else None,
        formats=_formats(formats),
        fps=fps,
        jobs=jobs or cores(),
        notes=_notes(task, metadata),
    )
    return processing.process(request, quiet).as_plain()


@_checked
def load_episodes(
    source: PathLike, *, images: bool = True, settings: Mapping[str, Any] | None = None
) -> Iterator[Episode]:
    """Those of an output folder or a dataset, one at a time, without any that a review rejected."""
    rules = _settings(settings)
    path = _existing(source)
    current_mirror().keep()  # Rows and images are read when they are asked for.
    with Workers(Cache(borrowed=[path]), cores(), quiet) as workers:
        dataset = open_source(path, rules, workers, images)
    episodes = apply_words(apply_edits(dataset.episodes), dataset.annotations)
    wanted = (each for each in episodes if each.has_rows and each.standing != Standing.REJECTED)
    wanted = (score([each], rules.quality)[0] if each.status else each for each in wanted)
    return (public_episode(at_most(each, dataset.most_fps)) for each in wanted)


@_checked
def retarget_dataset(
    source: PathLike,
    robot: PathLike = "ur5e",
    output: PathLike | None = None,
    *,
    formats: _Words = None,
    retime: bool = False,
    jobs: _Count | None = None,
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """As `umi retarget`, for one arm. Gives its summary."""
    request = retargeting.RetargetRequest(
        source=_existing(source),
        robots=(os.fspath(robot),),
        settings=_settings(settings, arm__retime=retime or None),
        output=local(output) if output else None,
        formats=_formats(formats),
        jobs=jobs or cores(),
    )
    (summary,) = retargeting.retarget_dataset(request, quiet).values()
    return summary.as_plain()


@_checked
def export(
    sources: PathLike | InstanceOf[Episode] | Iterable[Any],
    destination: PathLike,
    format: str | None = None,
    *,
    action: str | None = None,
    fps: _Count | None = None,
    robot: PathLike | None = None,
    task: _Words = (),
    images: bool = True,
    append: bool = False,
    eval_share: Annotated[float, Field(ge=0, lt=1)] | None = None,
    only_accepted: bool = False,
    min_score: Annotated[float, Field(ge=0, le=1)] | None = None,
    where: _Words = (),
    mix: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """As `umi export`, where a source may also be an `Episode`. Gives what that prints with --json."""
    given = [sources] if isinstance(sources, str | os.PathLike | Episode) else list(sources)
    if not given:
        raise UmiError(
            "bad_setting", "There is nothing to export.", "Give a path or an Episode, or several.", "sources"
        )
    opened: list[Path | Dataset] = [_existing(each) for each in given if not isinstance(each, Episode)]
    if episodes := [each for each in given if isinstance(each, Episode)]:
        opened.append(dataset_of(episodes, images))
    request = exporting.ExportRequest(
        sources=tuple(opened),
        destination=local(destination),
        format=_formats(format)[0] if format else None,
        settings=_settings(settings, export__action=action, export__eval_share=eval_share, export__mix=mix or None),
        fps=fps,
        robot=os.fspath(robot) if robot else None,
        notes=_notes(task, None),
        rules=Filter(only_accepted, min_score, _words(where)),
        images=images,
        append=append,
    )
    return exporting.export(request, quiet)
