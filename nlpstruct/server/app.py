"""The routes: `POST /annotate`, `GET /health`, the OpenAPI description, and a page for people."""

import base64
import hashlib
import io
import json
import threading
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from typing import Annotated, Any, Literal

from fastapi import FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, Response
from pydantic import BaseModel, Field

from nlpstruct.api import write
from nlpstruct.batching import sentence_batches
from nlpstruct.document import Document
from nlpstruct.errors import InputError
from nlpstruct.formats.meta import writable
from nlpstruct.inference.pipeline import Pipeline
from nlpstruct.render import html, html_page
from nlpstruct.server.limits import BodyLimit, WorkQueue

OutputFormat = Literal["json", "jsonl", "conllu", "events", "csv", "allennlp", "html", "fragment"]

_MEDIA_TYPES = {
    "json": "application/json",
    "jsonl": "application/jsonl",
    "allennlp": "application/jsonl",
    "conllu": "text/plain",
    "events": "text/csv",
    "csv": "text/csv",
    "html": "text/html",
    "fragment": "text/html",
}
_USAGE = 'send {"text": "..."} with Content-Type: application/json'
_LONG_TEXT_CHARS = 5000
_MOST_SHORT_TEXTS, _MOST_LONG_TEXTS = 256, 32


class Text(BaseModel):
    text: str = Field(description="The raw text to annotate.", examples=["Kim gave Lee a book."])


class Annotation(BaseModel):
    sentences: list[dict[str, Any]] = Field(description="The sentences, each as a line of JSON Lines has it.")


class Problem(BaseModel):
    detail: str = Field(description="What is wrong with the request.")


def create_app(pipeline: Pipeline, max_bytes: int) -> FastAPI:
    pipeline(
        "Kim's dog did not see Lee. It was asleep."
    )  # The first request should not wait for the compiler.
    # FastAPI's own pages of documentation would load scripts from another site.
    app = FastAPI(title="nlpstruct", version=version("nlpstruct"), docs_url=None, redoc_url=None)
    app.add_middleware(BodyLimit, max_bytes=max_bytes)
    page, policy = _page()
    # Threads gain no speed, so one text at a time saves memory. Short texts need not wait for long ones.
    short_texts, long_texts = WorkQueue(_MOST_SHORT_TEXTS), WorkQueue(_MOST_LONG_TEXTS)

    @app.post(
        "/annotate",
        response_model=Annotation,
        responses={
            413: {"model": Problem, "description": f"The body is larger than {max_bytes:,} bytes."},
            422: {"model": Problem, "description": "The request is malformed."},
            503: {"model": Problem, "description": "Too many requests are waiting."},
        },
    )
    async def annotate(
        request: Request,
        body: Text,
        to: Annotated[OutputFormat, Query(description="The format of the answer.")] = "json",
    ) -> Response:
        """Annotate a text with tags, chunks, trees and semantic roles."""
        queue = long_texts if len(body.text) > _LONG_TEXT_CHARS else short_texts
        answer = await queue.run(request, partial(_answer, pipeline, writable(body.text), to))
        return Response(answer, media_type=_MEDIA_TYPES[to])

    @app.get("/health")
    async def health() -> dict[str, Any]:
        """Report that the server is ready, and what it predicts."""
        return {"status": "ok", "model": pipeline.model.name, "tasks": pipeline.tasks}

    @app.get("/", include_in_schema=False)
    async def home() -> HTMLResponse:
        return HTMLResponse(page, headers={"Content-Security-Policy": policy})

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        if first["loc"][0] == "query":
            return JSONResponse({"detail": f"{first['loc'][-1]}: {first['msg']}"}, 422)
        place = "text" if first["loc"][-1] == "text" else "the body"
        return JSONResponse({"detail": f"{place}: {first['msg']}; {_USAGE}"}, 422)

    @app.exception_handler(InputError)
    async def refused(request: Request, error: InputError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 422)

    return app


def _answer(pipeline: Pipeline, text: str, format: str, abandoned: threading.Event) -> str | bytes:
    document = pipeline.unannotated([text])[0]
    for batch in sentence_batches(document.sentences):
        if abandoned.is_set():
            return ""
        pipeline.annotate_batch(batch, pipeline.run())
    return _render(document, format)


def _render(document: Document, format: str) -> str | bytes:
    if format == "json":
        return json.dumps(document.to_dict(), ensure_ascii=False)
    if format == "fragment":
        return html.fragment(document.sentences)
    write(document, file := io.BytesIO(), format)
    return file.getvalue()


def _page() -> tuple[str, str]:
    """Return the page, and a policy under which only its own script runs."""
    page, script = ((files(__package__) / name).read_text("utf-8") for name in ("page.html", "page.js"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = "default-src 'none'; style-src 'unsafe-inline'; connect-src 'self'; img-src data:; "
    policy += f"script-src 'sha256-{digest}'"
    page = page.replace("<style></style>", html_page.PAGE_STYLE)
    return page.replace("<script></script>", f"<script>{script}</script>"), policy
