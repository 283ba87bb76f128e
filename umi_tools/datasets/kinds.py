"""Episodes that share a layout come from one source, and have the same streams. One of them can stand for all."""

from collections.abc import Iterable

from umi_tools.core.episode import Episode

Kind = tuple[object, ...]


def kind_of(episode: Episode) -> Kind:
    hands = episode.provenance.hands
    return id(episode.layout), episode.metric, hands and hands.sides, episode.notes.get("embodiment")


def one_of_each_kind(episodes: Iterable[Episode]) -> list[Episode]:
    firsts: dict[Kind, Episode] = {}
    for episode in episodes:
        firsts.setdefault(kind_of(episode), episode)
    return list(firsts.values())


def origin_of(episode: Episode) -> str:
    return episode.provenance.dataset or episode.name
