"""`umi annotate`: gives an output folder's takes their words, and makes its datasets again."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from umi_tools.config import load_settings
from umi_tools.core.captions import (
    LOOKS_UNFINISHED,
    REVIEW,
    SCRATCHED,
    SHEET,
    SPEECH,
    VISION,
    Annotation,
    describe_origin,
)
from umi_tools.core.episode import DEFAULT_TASK, Episode, Standing, by_demonstration
from umi_tools.core.findings import Finding, UmiError
from umi_tools.datasets.curation.annotations import Annotations, read_annotations, write_annotations
from umi_tools.datasets.curation.decisions import read_decisions
from umi_tools.datasets.curation.edits import apply_edits
from umi_tools.datasets.curation.labels import apply_notes, note_decisions
from umi_tools.datasets.curation.words import apply_words
from umi_tools.datasets.loader import open_dataset, original_dataset
from umi_tools.datasets.outputs import outdated, store
from umi_tools.datasets.outputs.summary import summary_in
from umi_tools.ingest.chapters import join_chapters
from umi_tools.ingest.footage import find_footage
from umi_tools.ingest.recorders import list_devices
from umi_tools.ingest.recordings import read_recordings
from umi_tools.language import models, speech, vision_models
from umi_tools.language.narration import annotate_from_speech
from umi_tools.language.sheet import annotate_from_sheet, read_steps
from umi_tools.language.timeline import Timeline
from umi_tools.language.vision import Captioner
from umi_tools.runtime.cache import Cache, Job
from umi_tools.runtime.locks import locked_folder
from umi_tools.runtime.storage.mirror import local
from umi_tools.runtime.workers import Progress, Workers, cores

from .output_folder import apply_review, load_run

_Takes = dict[str, list[Episode]]
_Found = tuple[dict[str, Annotation], list[Finding]]
_REQUESTS_AT_ONCE = 4


@dataclass(frozen=True)
class AnnotateRequest:
    output: Path
    sheet: Path | None = None
    speech: str | None = None  # A model, as `vision` is.
    language: str | None = None
    footage: Path | None = None
    vision: str | None = None
    server: str | None = None
    forget: tuple[str, ...] = ()


def _check(request: AnnotateRequest) -> None:
    if not summary_in(request.output):
        remedy = "Name the folder that `umi process` or `umi retarget` wrote."
        raise UmiError("bad_setting", "It is no output folder.", remedy, request.output)
    if not (request.sheet or request.speech or request.vision or request.forget):
        raise UmiError(
            "bad_setting", "There is nothing to take words from.", "Add --steps SHEET, --speech or --vision."
        )
    if request.server:
        vision_models.check_server(request.server)
    if request.speech or (request.vision and not request.server):
        models.check_installed()


def _measured(output: Path) -> list[Episode]:
    """Those with rows, whole, with their notes and their review."""
    if not store.has_store(output):
        return open_dataset(original_dataset(output), load_settings()).episodes
    episodes, _ = apply_notes(store.load_measured(output).episodes, load_run(output).recipe.notes)
    return [each for each in note_decisions(episodes, read_decisions(output)) if each.has_rows]


def _from_speech(request: AnnotateRequest, model: str, takes: _Takes, workers: Workers) -> _Found:
    run = load_run(request.output) if store.has_store(request.output) else None
    settings = run.recipe.settings if run else load_settings()
    remembered = local(run.footage) if run and run.footage and not request.footage else None
    folder = request.footage or (remembered if remembered and remembered.is_dir() else request.output.absolute().parent)
    elsewhere = UmiError("no_footage", "Its takes' clips are not there.", "Name their folder with --footage.", folder)
    try:
        footage = find_footage(folder, list_devices(settings.tool))
    except UmiError as error:
        raise elsewhere from error
    recordings = {each.file.digest: each for each in join_chapters(read_recordings(footage, settings, workers)[0])}
    clips = {id: recordings.get(next(iter(take[0].provenance.digests), "")) for id, take in takes.items()}
    if not any(clips.values()):
        raise elsewhere
    speech.check_model(model, request.language)

    annotations = {}
    silent: dict[str, list[str]] = {
        "are not in that folder": [],
        "have no sound": [],
        "have speech that is unclear": [],
    }
    missing, mute, unclear = silent.values()
    for done, (id, recording) in enumerate(clips.items()):
        workers.progress("Listening", done, len(clips))
        name = takes[id][0].name
        if not recording or not (file := recording.file_with_sound()):
            (mute if recording else missing).append(name)
            continue
        said = workers.cache.result(
            Job(speech.transcribe_clip, file, model, request.language, models.model_state(model))
        )
        annotations[id] = annotate_from_speech(said, Timeline.of(takes[id]), f"{SPEECH}:{models.public_name(model)}")
        unclear += [name] if any(not each.text for each in said) else []
    workers.progress("Listening", len(clips), len(clips))
    remedy = "Give them words with --steps or --vision, or in `umi review`."
    return annotations, [
        Finding("no_words", f"{len(names)} clip(s) {cause}, such as {names[0]}.", remedy)
        for cause, names in silent.items()
        if names
    ]


def _known_task(take: Sequence[Episode]) -> str:
    """The one instruction that the whole take has, if it has one."""
    tasks = {each.tasks[0] for each in take}
    return tasks.pop() if len(tasks) == 1 and DEFAULT_TASK not in tasks else ""


def _from_pictures(request: AnnotateRequest, name: str, takes: _Takes, workers: Workers) -> _Found:
    """The takes have the words that outrank a model's captions. Those that a review rejected are not looked at."""
    wanted = {
        id: take for id, take in takes.items() if take[0].layout.cameras and take[0].standing != Standing.REJECTED
    }
    if not any(take[0].layout.cameras for take in takes.values()):
        raise UmiError("bad_setting", "Its episodes have no images.", "Use --steps or --speech.", request.output)
    if not request.server:
        vision_models.local_model(name)
    model = vision_models.VisionModel(name, request.server, None if request.server else models.model_state(name))
    captioner = Captioner(model, f"{VISION}:{models.public_name(name)}", workers.cache)

    def annotate_take(take: list[Episode]) -> tuple[Annotation, int]:
        has_steps = any(each.by != REVIEW for episode in take for each in episode.captions)
        return captioner.annotate(take, _known_task(take), needs_steps=not has_steps)

    annotations = {}
    uncaptioned = 0
    pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE if request.server else 1)
    try:
        workers.progress("Looking", 0, len(wanted))
        for id, (annotation, count) in zip(wanted, pool.map(annotate_take, wanted.values()), strict=True):
            annotations[id] = annotation
            workers.progress("Looking", len(annotations), len(wanted))
            uncaptioned += count
    except vision_models.Unanswered as error:
        raise UmiError("server_failed", *error.args) from error
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    message = f"The model gave no usable caption for {uncaptioned} action(s)."
    remark = Finding("no_words", message, "Run it again, try a larger model, or name them in `umi review`.")
    return annotations, [remark] if uncaptioned else []


def _with_found(annotations: Annotations, kind: str, found: dict[str, Annotation]) -> Annotations:
    """A take for which nothing is found this time keeps what it had."""
    useful = {id: each for id, each in found.items() if each != Annotation(each.by)}
    return annotations | {id: annotations.get(id, {}) | {kind: each} for id, each in useful.items()}


def _without(annotations: Annotations, kinds: Sequence[str]) -> Annotations:
    return {id: {kind: each for kind, each in own.items() if kind not in kinds} for id, own in annotations.items()}


def annotate(request: AnnotateRequest, progress: Progress) -> dict[str, Any]:
    _check(request)
    output = request.output
    steps = read_steps(request.sheet) if request.sheet else []
    findings = list[Finding]()
    with locked_folder(output), Workers(Cache(output), cores(), progress) as workers:
        annotations = _without(read_annotations(output), request.forget)
        episodes = _measured(output)
        takes = by_demonstration(episodes)
        if steps:
            found, findings = annotate_from_sheet(steps, takes)
            if not found:
                raise UmiError.of(findings[0])
            annotations = _with_found(annotations, SHEET, found)
        if request.speech:
            found, remarks = _from_speech(request, request.speech, takes, workers)
            annotations = _with_found(annotations, SPEECH, found)
            findings += remarks
        if request.vision:
            worded = apply_words(apply_edits(episodes), _without(annotations, [VISION]))
            usable = by_demonstration(each for each in worded if each.has_rows)
            found, remarks = _from_pictures(request, request.vision, usable, workers)
            annotations = _with_found(annotations, VISION, found)
            findings += remarks
        write_annotations(output, annotations)
        outdated.settle(output)
    summary = apply_review(output, progress)

    counts = sum((Counter(take.steps) for take in summary.episodes), Counter[str]())
    flags = [each for take in summary.episodes for each in take.findings if each.code in (SCRATCHED, LOOKS_UNFINISHED)]
    return {
        "schema": 1,
        "takes": len(takes),
        "takes_with_words": sum(bool(take.steps or take.task_by) for take in summary.episodes),
        "steps": {describe_origin(by): count for by, count in counts.items()},
        "findings": list(map(asdict, [*findings, *flags])),
    }
