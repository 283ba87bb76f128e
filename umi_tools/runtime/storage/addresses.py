"""URLs, and the paths that stand for them. A mirror's path spells out its URL, so any process can tell which it is."""

import os
import re

from umi_tools.core.findings import UmiError

SCHEMES = "s3", "gs", "az"
MIRROR = "umi-mirror-"
_URL = re.compile(r"([A-Za-z][\w+.-]+)://(.*)", re.DOTALL)
_MIRRORED = re.compile(rf"/{MIRROR}\w{{8}}/({'|'.join(SCHEMES)})/")
_WITH_ITS_FOLDERS = re.compile(rf"(?:/[^/\s\"']+)*{_MIRRORED.pattern}")


def address_of(place: str | os.PathLike) -> str | None:
    """The URL that a text gives or that a mirror's path stands for, or None for a local path."""
    text = os.fspath(place)
    if mirrored := _MIRRORED.search(text):
        return f"{mirrored[1]}://{text[mirrored.end() :]}"
    # A Path has lost one of its slashes, and would be taken for a folder called `s3:`.
    if not (url := _URL.fullmatch(re.sub(rf"^({'|'.join(SCHEMES)}):/(?!/)", r"\1://", text))):
        return None
    if url[1].lower() not in SCHEMES:
        remedy = f"Give a local path, or a URL that starts with {', '.join(f'{each}://' for each in SCHEMES)}."
        raise UmiError("bad_setting", f"umi does not read or write {url[1]}:// addresses.", remedy, text)
    parts = [part for part in url[2].split("/") if part]
    if not parts or {".", ".."} & {*parts}:
        raise UmiError("bad_setting", "It names no bucket, or has dots for a folder.", "Write s3://BUCKET/NAME.", text)
    return f"{url[1].lower()}://{'/'.join(parts)}"


def with_urls(text: str) -> str:
    """The text with a URL in place of each path in a mirror."""
    return _WITH_ITS_FOLDERS.sub(r"\1://", text) if MIRROR in text else text


def is_storage_error(error: BaseException) -> bool:
    """Such an error is an OSError, as a full disk's is, so that no cache takes it for a clip's fault."""
    return isinstance(error, OSError) and bool(_URL.fullmatch(str(error.filename)))
