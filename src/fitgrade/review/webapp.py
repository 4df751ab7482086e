"""Puts the app together: its pages, its guard, and what it says when it cannot save."""

from pathlib import Path
from typing import get_args

from flask import Flask, g, request, send_from_directory
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from fitgrade.errors import Refusal
from fitgrade.reports import markup, pages
from fitgrade.results.decisions import Unit, amount_of, describe, short_id, topic
from fitgrade.review.context import Context, Shared, context, own_page, page
from fitgrade.review.guard import guarded
from fitgrade.review.notebooks import answer_cells
from fitgrade.review.publisher import Publisher
from fitgrade.review.saving import Clash, Unconfirmed
from fitgrade.review.views import adjustments, history, home, marking, mistakes, rubric, students

HERE = Path(__file__).parent
LARGEST_FORM = 2**21


def create_app(folder: Path, secret: str, publisher: Publisher) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_FORM_MEMORY_SIZE"] = LARGEST_FORM
    app.jinja_env = pages.environment(HERE / "templates")  # type: ignore[assignment]
    app.jinja_env.filters.update(
        amount_of=amount_of, describe=describe, python=markup.python, short_id=short_id
    )
    app.jinja_env.globals.update(
        answer_cells=answer_cells,
        context=context,
        just_saved=history.just_saved,
        request=request,
        topic=topic,
        units=get_args(Unit),
        url_for=app.url_for,
    )
    for module in adjustments, history, home, marking, mistakes, rubric, students:
        app.register_blueprint(module.views)
    shared = Shared(folder, publisher)

    @app.before_request
    def begin() -> None:
        if request.endpoint != "asset":
            g.context = Context(shared)

    @app.after_request
    def finish(response: Response) -> Response:
        if "context" in g and "fitgrade-browser" not in request.cookies:
            home.remember(response, "browser", context().browser)
        if response.status_code == 303:  # a form has been taken
            publisher.is_due = True
            if "X-Fetch" in request.headers:
                response.status_code = 200  # forms.js goes there itself, so the page is made once
        return response

    @app.teardown_request
    def end(error: BaseException | None) -> None:
        if "context" in g:
            context().store.database.close()

    @app.get("/assets/<name>")
    def asset(name: str) -> Response:
        source = pages.TEMPLATES if name in ("page.css", "table.js") else HERE / "static"
        # The secret is in the address, so a new start never meets an old copy.
        return send_from_directory(source, name, max_age=86_400)

    app.register_error_handler(Clash, _clash)
    app.register_error_handler(Unconfirmed, _confirm)
    for kind in Refusal, OSError, HTTPException:
        app.register_error_handler(kind, _refusal)
    app.wsgi_app = guarded(app.wsgi_app, secret)  # type: ignore[method-assign, assignment]
    return app


def _clash(clash: Clash) -> tuple[str, int]:
    entry = context().snapshot.entries.get(clash.mine.student)
    return page("clash.html", mine=clash.mine, theirs=clash.theirs, entry=entry), 409


def _confirm(asked: Unconfirmed) -> tuple[str, int]:
    onward = own_page(request.form.get("onward") or request.referrer or "")
    changes = sorted(asked.changes, key=lambda change: context().name(change[0].result))
    return page("confirm.html", asked=asked, changes=changes, onward=onward), 409


def _refusal(error: Exception) -> tuple[str, int]:
    cause, status = str(error), 400 if isinstance(error, Refusal) else 503
    if isinstance(error, HTTPException):
        cause, status = error.description or "", error.code or 400
    return page("refusal.html", cause=cause, typed=request.form.get("comment")), status
