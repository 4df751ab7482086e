"""Puts the app together: its pages, its guard, and what it says when it cannot save."""

from pathlib import Path

from flask import Flask, g, request, send_from_directory
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from fitgrade.errors import Refusal
from fitgrade.reports import pages
from fitgrade.results.decisions import describe, short_id, topic
from fitgrade.review import markup
from fitgrade.review.context import Clash, Context, Shared, context, own_page, page
from fitgrade.review.guard import guarded
from fitgrade.review.publisher import Publisher
from fitgrade.review.views import history, home, marking, mistakes, students

HERE = Path(__file__).parent
LARGEST_FORM = 2**21
ASSETS = {
    "page.css": pages.TEMPLATES,
    "table.js": pages.TEMPLATES,
    "review.css": HERE / "static",
    "review.js": HERE / "static",
}


def create_app(folder: Path, secret: str, publisher: Publisher) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_FORM_MEMORY_SIZE"] = LARGEST_FORM
    app.jinja_env = pages.environment(HERE / "templates")  # type: ignore[assignment]
    app.jinja_env.filters.update(
        describe=describe, markdown=markup.markdown, python=markup.python, short_id=short_id
    )
    app.jinja_env.globals.update(
        url_for=app.url_for,
        request=request,
        context=context,
        topic=topic,
        just_saved=history.just_saved,
    )
    for module in home, history, marking, mistakes, students:
        app.register_blueprint(module.views)
    shared = Shared(folder, publisher)

    @app.before_request
    def begin() -> None:
        if request.endpoint != "asset":
            g.context = Context(shared)

    @app.teardown_request
    def end(error: BaseException | None) -> None:
        if "context" in g:
            context().store.database.close()

    @app.get(f"/assets/<any({', '.join(map(repr, ASSETS))}):name>")
    def asset(name: str) -> Response:
        # The secret is in the address, so a new start never meets an old copy.
        return send_from_directory(ASSETS[name], name, max_age=86_400)

    app.register_error_handler(Clash, _clash)
    for kind in Refusal, OSError, HTTPException:
        app.register_error_handler(kind, _refusal)
    app.wsgi_app = guarded(app.wsgi_app, secret)  # type: ignore[method-assign, assignment]
    return app


def _clash(clash: Clash) -> tuple[str, int]:
    onward = own_page(request.referrer or "")
    return page("clash.html", mine=clash.mine, theirs=clash.theirs, onward=onward), 409


def _refusal(error: Exception) -> tuple[str, int]:
    if isinstance(error, HTTPException):
        return page("refusal.html", cause=error.description, typed=""), error.code or 400
    status = 400 if isinstance(error, Refusal) else 503
    return page("refusal.html", cause=str(error), typed=request.form.get("comment")), status
