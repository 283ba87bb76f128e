"""Asks a vision-language model about pictures: one that runs here, or one behind an OpenAI-compatible server."""

import base64
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from umi_tools.core.findings import UmiError
from umi_tools.core.vision.images import as_jpeg

from .models import load_model

_MOST_TOKENS = 80
_MOST_SERVER_TOKENS = 2000  # Some models think first, and that counts.
TIMEOUT_S = 120.0
_RETRIES = 5  # The client waits twice as long each time, or as long as the server asks.
_KEPT = "The answers so far are kept, so run it again to go on."


class Unanswered(Exception):
    """There is no answer this time. Unlike an UmiError, it is never cached."""


@dataclass(frozen=True)
class VisionModel:
    name: str
    server: str | None = None
    state: object = None  # For the cache's key.

    def ask(self, images: Sequence[np.ndarray], question: str) -> str:
        if self.server:
            return _ask_server(self.server, self.name, images, question)
        return _ask_here(self.name, images, question)


@cache
def local_model(model: str) -> tuple[Any, Any]:
    processor, network = load_model(model, "AutoModelForImageTextToText")
    processor.image_processor.do_image_splitting = False  # SmolVLM would enlarge each frame into 17 tiles.
    return processor, network


def _ask_here(model: str, images: Sequence[np.ndarray], question: str) -> str:
    processor, network = local_model(model)
    content = [*({"type": "image"} for _ in images), {"type": "text", "text": question}]
    prompt = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
    inputs = processor(text=[prompt], images=[list(images)] if images else None, return_tensors="pt")
    tokens = network.generate(**inputs, max_new_tokens=_MOST_TOKENS, do_sample=False)
    return processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)


def check_server(server: str) -> None:
    if not server.startswith(("http://", "https://")) or not urlsplit(server).hostname:
        raise UmiError("bad_setting", "It is no address.", "Write it as in http://localhost:8000/v1.", "--server")


@cache
def _client(server: str) -> Any:
    import openai

    address = urlsplit(server)
    # OpenAI's key goes to nobody else.
    key = os.environ.get("UMI_API_KEY") or (address.hostname == "api.openai.com" and os.environ.get("OPENAI_API_KEY"))
    root = server.rstrip("/")
    base = root.removesuffix("/chat/completions") if address.path.strip("/") else f"{root}/v1"
    return openai.OpenAI(base_url=base, api_key=key or "none", timeout=TIMEOUT_S, max_retries=_RETRIES)


def _ask_server(server: str, model: str, images: Sequence[np.ndarray], question: str) -> str:
    import openai

    addresses = (f"data:image/jpeg;base64,{base64.b64encode(as_jpeg(image)).decode()}" for image in images)
    content = [
        *({"type": "image_url", "image_url": {"url": each}} for each in addresses),
        {"type": "text", "text": question},
    ]
    try:
        answer = _client(server).chat.completions.create(
            model=model, messages=[{"role": "user", "content": content}], max_completion_tokens=_MOST_SERVER_TOKENS
        )
        choice = answer.choices[0]
        return choice.message.content.strip() if choice.finish_reason != "length" else ""
    except openai.APIStatusError as error:
        remedies = {401: "Put its key in UMI_API_KEY.", 404: "Check the address, and the model's name there."}
        said = " ".join(error.message.split())[:200]
        raise Unanswered(
            f"The server refused: {said}", f"{remedies.get(error.status_code, '')} {_KEPT}".strip()
        ) from error
    except openai.APIConnectionError as error:
        cause = (
            f"gave no answer in {TIMEOUT_S:g} s" if isinstance(error, openai.APITimeoutError) else "cannot be reached"
        )
        raise Unanswered(f"The server {cause}, in {_RETRIES + 1} tries.", f"Check that it runs. {_KEPT}") from error
    except (openai.APIError, ValueError, AttributeError, LookupError, TypeError):  # Its answer is not the API's.
        return ""
