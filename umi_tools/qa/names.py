"""People and rigs, however their names were typed."""

import unicodedata
from collections import Counter
from collections.abc import Iterable


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """For each name, the commonest of those that differ from it only in case, spacing or how an accent is encoded."""
    counts = Counter(names)
    usual = {_key(name): name for name in sorted(counts, key=lambda name: (-counts[name], name), reverse=True)}
    return {name: usual[_key(name)] for name in counts}
