"""Who may ask, and what a page may do.

The secret is the first part of every path. It is not a cookie, which a browser would send to
any other program on this host, and with any request that another site forges.
"""

import hmac
import re
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug import Request, Response

# On any port, since an SSH tunnel may give another.
LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def guarded(app: WSGIApplication, secret: str) -> WSGIApplication:
    def guard(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        given, slash, rest = environ.get("PATH_INFO", "").removeprefix("/").partition("/")
        if refusal := _refusal(Request(environ), given, secret):
            return Response(refusal, 403, HEADERS)(environ, start_response)
        environ["SCRIPT_NAME"], environ["PATH_INFO"] = f"/{secret}", slash + rest
        response = Response.from_app(app, environ)
        response.headers.update(HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response(environ, start_response)

    return guard


def _refusal(request: Request, given: str, secret: str) -> str | None:
    host = request.headers.get("Host", "")
    if not LOOPBACK.fullmatch(host):
        return "The app answers only as 127.0.0.1 or localhost. From elsewhere, use an SSH tunnel."
    if not hmac.compare_digest(given.encode(), secret.encode()):
        return "Open the whole link that `fitgrade review` printed. It is new at each start."
    is_own = request.headers.get("Origin", f"http://{host}") == f"http://{host}"
    if request.method not in ("GET", "HEAD") and not is_own:
        return "That form was sent by another site, so nothing was saved."
    return None
