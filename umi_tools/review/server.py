"""Serves the review page, on loopback and to that page alone."""

import logging
from dataclasses import dataclass
from typing import Any

from flask import Flask, Response, abort, request, send_file
from werkzeug.serving import BaseWSGIServer, make_server

from umi_tools.core import shipped
from umi_tools.core.findings import UmiError
from umi_tools.report.pages import review_page

from .queue import Change, Review


@dataclass(frozen=True)
class _Changes:
    changes: list[Change]


def _tab() -> str | None:
    """Each tab of the page names itself, so that Undo can tell whose a step is."""
    return request.headers.get("X-Tab", "")[:64] or None


def application(review: Review) -> Flask:
    app = Flask(__name__, static_folder=None)
    # Another site's name that points at this machine gets nothing.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=20_000_000)

    @app.before_request
    def refuse_other_sites() -> None:
        own = request.host_url.rstrip("/")
        from_elsewhere = (
            request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin") and request.path != "/"
        )
        if (
            from_elsewhere
            or request.headers.get("Origin", own) != own
            or (request.method == "POST" and not request.is_json)
        ):
            abort(403)

    @app.after_request
    def keep_private(response: Response) -> Response:
        response.headers.update(
            {"X-Frame-Options": "DENY", "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
        )
        return response

    @app.get("/<int:folder>/<id>.json")
    def facts(folder: int, id: str) -> dict[str, Any]:
        return review.folders[folder].facts(id)

    @app.get("/<int:folder>/<id>.<any(mp4,webm):kind>")
    def video(folder: int, id: str, kind: str) -> Response:
        return send_file(review.folders[folder].media(id, f".{kind}"))

    app.add_url_rule("/", "page", review_page)
    app.add_url_rule("/queue", "queue", review.queue)
    app.add_url_rule("/state", "state", review.state)
    app.before_request(lambda: review.meet(_tab()))

    @app.get("/news")
    def news() -> dict[str, Any]:
        return {"takes": review.news(request.headers.get("X-Since", 0, int))}

    @app.post("/changes")
    def changes() -> dict[str, Any]:
        every = shipped.validated(_Changes, request.json, "the change").changes
        return {"refused": [each for change in every for each in review.change(change, _tab())]} | news()

    @app.post("/<int:folder>/decide")
    def decide(folder: int) -> dict[str, Any]:
        return review.decide(folder, request.json, _tab())

    @app.post("/undo")
    def undo() -> dict[str, Any]:
        return {"undone": review.undo(_tab())} | news()

    app.register_error_handler(LookupError, lambda error: ({"error": "There is no such demonstration or video."}, 404))
    app.register_error_handler(UmiError, lambda error: ({"error": str(error)}, 400))
    app.register_error_handler(OSError, lambda error: ({"error": f"{error.strerror}. Check the output folder."}, 500))
    return app


def listening(review: Review, port: int) -> BaseWSGIServer:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    return make_server("127.0.0.1", port, application(review), threaded=True)
