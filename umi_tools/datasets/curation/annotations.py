"""What `umi annotate` found: OUT/annotations.json. No other command rewrites it."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from umi_tools.core import shipped
from umi_tools.core.captions import Annotation
from umi_tools.core.findings import UmiError
from umi_tools.core.text.documents import parse_json
from umi_tools.runtime.atomic import write_text

FILE = "annotations.json"
Annotations = dict[str, dict[str, Annotation]]  # By demonstration, and then by kind.


@dataclass(frozen=True)
class _Stored:
    schema: Literal[1]
    takes: dict[str, dict[str, Annotation]]


def read_annotations(output: Path) -> Annotations:
    if not (path := output / FILE).exists():
        return {}
    try:
        return shipped.validated(_Stored, parse_json(path.read_bytes()), path).takes
    except (ValueError, UmiError) as error:
        remedy = "Restore it, upgrade umi, or move it away and run `umi annotate` again."
        raise UmiError("bad_annotations", "It is damaged, or from a later umi.", remedy, path) from error


def write_annotations(output: Path, annotations: Annotations) -> None:
    takes = {id: dict(sorted(kinds.items())) for id, kinds in sorted(annotations.items()) if kinds}
    write_text(output / FILE, json.dumps(asdict(_Stored(1, takes)), indent=1, ensure_ascii=False))


def annotations_digest(output: Path) -> str:
    """Tells whether a folder's datasets were made with the annotations that it has now. Empty where it has none."""
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16] if (path := output / FILE).exists() else ""
