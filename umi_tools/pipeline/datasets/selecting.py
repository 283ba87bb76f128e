"""Which episodes go into a dataset, and into which split."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass, replace

from umi_tools.core.findings import UmiError
from umi_tools.core.records import Card, Source


@dataclass(frozen=True)
class Chosen:
    source: Source
    index: int
    card: Card


@dataclass(frozen=True)
class Filter:
    only_accepted: bool = False
    min_score: float | None = None
    where: tuple[str, ...] = ()
    drop_worst: float = 0.0  # A share.


def split_of(demonstration: str, eval_share: float) -> str:
    """By the id alone, so neither a filter nor new data moves anything."""
    draw = int.from_bytes(hashlib.sha256(f"split {demonstration}".encode()).digest()[:6]) / 256**6
    return "eval" if draw < eval_share else "train"


def merged(sources: list[Source], eval_share: float) -> tuple[list[Chosen], int]:
    """Each episode once, and how many copies there were. A later copy is the newer, but the first split stands."""
    found, splits = dict[str, Chosen](), dict[str, str]()
    for source in sources:
        if source.eval_share or any(card.split == "eval" for card in source.cards):
            splits = {card.demonstration: card.split for card in source.cards if card.split} | splits
    for source in sources:
        again = {card.demonstration for card in source.cards}
        found = {id: each for id, each in found.items() if each.card.demonstration not in again}
        for index, card in enumerate(source.cards):
            split = splits.get(card.demonstration) or split_of(card.demonstration, eval_share)
            found.setdefault(card.id, Chosen(source, index, replace(card, split=split)))
    return list(found.values()), sum(len(source.cards) for source in sources) - len(found)


def _facts(card: Card) -> dict[str, tuple[str | None, ...]]:
    own = {"id": (card.id, card.demonstration), "task": card.tasks, "source": card.sources, "finding": card.findings}
    return (
        {key: (value,) for key, value in card.metadata.items()}
        | own
        | {"status": (card.status,), "split": (card.split,), "metric": (str(card.metric),)}
    )


def _condition(text: str, cards: list[Card]) -> tuple[str, bool, str]:
    known = sorted({key for card in cards for key in _facts(card)})
    if not (match := re.fullmatch(r"\s*([^=!]+?)\s*(!?)=(.*)", text, re.DOTALL)) or match[1].lower() not in known:
        raise UmiError(
            "bad_setting", "It is not KEY=VALUE or KEY!=VALUE.", f"Use one of: {', '.join(known)}.", f"--where {text}"
        )
    return match[1].lower(), not match[2], match[3].strip().casefold()


def filtered(chosen: list[Chosen], rules: Filter) -> tuple[list[Chosen], Counter[str]]:
    """What is kept, the training split first, and how many episodes each rule left out."""
    conditions, dropped = (
        {text: _condition(text, [each.card for each in chosen]) for text in rules.where},
        Counter[str](),
    )

    def reason(card: Card) -> str | None:
        decision = card.metadata.get("decision")
        tests = {
            "rejected in review": decision == "reject",
            "not accepted": rules.only_accepted and card.status != "accepted" and not decision,
            "score": rules.min_score is not None and (card.score or 0) < rules.min_score and not decision,
        }
        for text, (key, wanted, value) in conditions.items():
            tests[f"not {text}"] = (
                any(value == (fact or "").casefold() for fact in _facts(card).get(key, ("",))) != wanted
            )
        return next((name for name, failed in tests.items() if failed), None)

    kept = []
    for each in chosen:
        if why := reason(each.card):
            dropped[why] += 1
        else:
            kept.append(each)
    undecided = sorted(
        (each.card for each in kept if "decision" not in each.card.metadata),
        key=lambda card: (card.score or 0, card.id),
    )
    worst = {card.id for card in undecided[: int(rules.drop_worst * len(kept) + 1e-9)]}
    dropped.update({"among the worst": len(worst)} if worst else {})
    return sorted(
        (each for each in kept if each.card.id not in worst), key=lambda each: each.card.split == "eval"
    ), dropped
