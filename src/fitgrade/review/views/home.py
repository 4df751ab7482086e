"""The overview, the downloads, and a marker's own settings."""

import io

from flask import Blueprint, abort, redirect, request, send_file
from werkzeug import Response

from fitgrade.errors import Refusal
from fitgrade.files import zipped
from fitgrade.reports.pages import Overview
from fitgrade.review.context import context, own_page, page, typed_text

YEAR = 365 * 24 * 3600
views = Blueprint("home", __name__)


@views.get("/")
def index() -> str:
    notices = context().notices
    results = [entry.result for entry in context().snapshot.entries.values()]
    return page(
        "home.html",
        overview=Overview(results, notices),
        has_feedback_zip=any(result.origin.feedback_path for result in results),
    )


@views.get("/download/<any('gradebook.csv', 'grades.csv', 'feedback.zip', 'pages.zip'):name>")
def download(name: str) -> Response:
    """Written first, so that it holds every decision up to now."""
    publisher = context().shared.publisher
    publisher.now()
    if publisher.problem:
        raise Refusal(publisher.problem)
    if name == "pages.zip":
        paths = sorted(publisher.folder.glob("feedback/*.html"))
        return attachment(name, zipped((path.name, path.read_bytes()) for path in paths))
    if not (publisher.folder / name).exists():
        abort(404, f"These results have no {name}.")
    return attachment(name, (publisher.folder / name).read_bytes())


def attachment(name: str, data: bytes) -> Response:
    """For saving, never for the browser to show."""
    return send_file(
        io.BytesIO(data), "application/octet-stream", as_attachment=True, download_name=name
    )


@views.post("/settings")
def settings() -> Response:
    response = redirect(own_page(request.form.get("back", "")), 303)
    for name in "marker", "names":
        if name in request.form:
            remember(response, name, typed_text(name)[:60])
    return response


def remember(response: Response, name: str, value: str) -> None:
    response.set_cookie(f"fitgrade-{name}", value, YEAR, httponly=True, samesite="Lax")
