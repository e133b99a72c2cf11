"""Serving the page, under a policy that lets it run nothing but its own files."""

from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles

from app.http.guard import PAGE_FILES

PAGE, STATIC = Path(__file__).with_name("index.html"), Path(__file__).with_name("static")
CHARTS = "plotly/package_data/plotly.min.js"
# Plotly adds its rules by script to an empty style element, and this is the digest of nothing.
EMPTY = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {EMPTY}; img-src 'self' data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    # Else a browser could mix the files of two releases.
    "Cache-Control": "no-cache",
}


class _Files(StaticFiles):
    def lookup_path(self, path: str) -> tuple[str, Any]:
        if path == "plotly.js":
            charts = Path(str(distribution("plotly").locate_file(CHARTS)))
            return str(charts), charts.stat()
        return super().lookup_path(path)

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(HEADERS)
        return response


def install(app: FastAPI) -> None:
    app.add_api_route("/", lambda: FileResponse(PAGE, headers=HEADERS), include_in_schema=False)
    app.mount(PAGE_FILES, _Files(directory=STATIC))
