"""Pretrained models, by their names on the Hugging Face Hub or from folders."""

import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from umi_tools.core.findings import UmiError, cause_of


def check_installed() -> None:
    if missing := [name for name in ("torch", "transformers", "silero_vad", "ctranslate2") if not find_spec(name)]:
        message = f"Running a model here needs {', '.join(missing)}."
        raise UmiError("not_installed", message, "From umi's checkout, run `pip install '.[annotate]'`.")


def is_folder(model: str) -> bool:
    return Path(model).exists() or model.startswith((".", "/", "~"))


def public_name(model: str) -> str:
    """What a dataset calls a model. A folder's path is private."""
    return Path(model).resolve().name if Path(model).is_absolute() or Path(model).exists() else model


def model_state(model: str) -> object:
    """Changes when a model's folder is given other weights."""
    files = sorted(Path(model).glob("*")) if Path(model).is_dir() else []
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]


def load_model(model: str, kind: str) -> tuple[Any, Any]:
    """A model's processor, and its network as this class of transformers. One that is here is not fetched again."""
    import torch
    import transformers

    transformers.logging.set_verbosity_error()

    def load(is_local: bool) -> tuple[Any, Any]:
        processor = transformers.AutoProcessor.from_pretrained(model, local_files_only=is_local)
        network = getattr(transformers, kind).from_pretrained(model, dtype=torch.float32, local_files_only=is_local)
        return processor, network.eval()

    try:
        if is_folder(model):
            return load(is_local=True)
        with suppress(OSError):
            return load(is_local=True)
        print(f"Fetching {model} from the Hugging Face Hub, once.", file=sys.stderr)
        return load(is_local=False)
    except (OSError, ValueError, ImportError) as error:
        message = f"It cannot be loaded: {cause_of(error)[:300]}"
        remedy = "Give the Hub's name of a model of that kind or, with no network, a folder that holds one."
        raise UmiError("no_model", message, remedy, model) from error
