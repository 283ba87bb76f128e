"""An episode's labels as columns. They are made afresh at every export, and are not read back."""

import numpy as np

from umi_tools.core.captions import caption_numbers
from umi_tools.core.episode import Episode
from umi_tools.core.streams import Stream, Streams
from umi_tools.datasets.writers import _language

from .words import steps_of

OF_THE_REVIEW = "from_review"  # In the feature of such a column.
_UNLABELLED = -1


def labels_of(episode: Episode, has_language_columns: bool) -> set[str]:
    """The columns that its labels call for."""
    is_judged = "success" in episode.metadata or episode.review.get("decision") == "recovery"
    has_words = episode.captions or episode.phrasings or (episode.task_by and episode.tasks[1:])
    return {
        *(("success", "recovery") if is_judged else ()),
        *(["subtask"] if episode.captions else ()),
        *([_language.PERSISTENT] if has_words and has_language_columns else ()),
    }


def _language_stream(episode: Episode, streams: Streams) -> Stream:
    times = np.r_[streams.times - streams.times[0], np.inf]
    steps = steps_of(episode, streams)
    starts = {float(times[span.stop]): "" for span, _ in steps if span.stop < len(streams)}
    starts |= {float(times[span.start]): caption.text for span, caption in steps}
    phrasings = (*episode.tasks, *episode.phrasings)
    return _language.persistent_stream(starts, phrasings if len(phrasings) > 1 else (), len(streams))


def label_streams(episode: Episode, streams: Streams, names: tuple[str, ...]) -> dict[str, Stream]:
    """Where the source has a column of that name, ours goes beside it. Its own language column stands."""
    texts = np.array([*(each.text for each in episode.captions), ""])
    columns = {
        "success": np.full(len(streams), {"true": 1, "false": 0}.get(episode.metadata.get("success", ""), _UNLABELLED)),
        "recovery": np.full(len(streams), episode.review.get("decision") == "recovery"),
        "subtask": texts[caption_numbers(episode.captions, streams.source_frames[:, 0])],
    }
    found = {
        f"review_{name}" if name in streams else name: Stream(columns[name], feature={OF_THE_REVIEW: True})
        for name in names
        if name in columns
    }
    if _language.PERSISTENT in names and _language.PERSISTENT not in streams:
        own = _language_stream(episode, streams)
        found[_language.PERSISTENT] = Stream(own.values, feature=own.feature | {OF_THE_REVIEW: True})
    return found
