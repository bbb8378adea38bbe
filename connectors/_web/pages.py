"""The routes of the review page."""

from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

import jinja2
from fastapi import APIRouter, Body, Query, Response
from fastapi.responses import FileResponse, HTMLResponse

from streamsim._resolving.label_book import Pair, pair_of
from streamsim._tables.columns.kinds import KINDS, checked_kinds

from .._matching.results import as_arrays
from .._views.table_output import check_formats, table_bytes
from .findings import Findings
from .marking import marked
from .review import Review

Text = Annotated[str, Body()]
Answer = Annotated[bool | None, Body()]
Start = Annotated[int, Query(ge=0)]

_FOLDER = Path(__file__).parent
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_FOLDER / "templates"), autoescape=True
)
_TEMPLATES.globals |= {"marked": marked, "KINDS": sorted(KINDS)}
_PAGE = 20  # Entities or answers.


def rendered(template: str, status: int = 200, **values: Any) -> Response:
    page = _TEMPLATES.get_template(f"{template}.html").render(**values)
    return HTMLResponse(page.encode("utf-8", "replace"), status)


def _checked(found: Findings, left: str, right: str) -> Pair:
    if not found.table.may_pair(*found.rows([left, right])):
        raise ValueError("both records are of one table, and a link is between two")
    return pair_of(left, right)


def page_routes(review: Review) -> APIRouter:
    routes, subject = APIRouter(include_in_schema=False), review.subject

    def page(template: str, tab: str, **values: Any) -> Response:
        return rendered(template, tab=tab, title=subject.title(), **values)

    def ask(tab: str, pair: Pair | None, **values: Any) -> Response:
        rows = pair and review.about(*pair).side_by_side(pair)
        return page("pair", tab, pair=pair, rows=rows, **values)

    @routes.get("/review/static/{name}")
    def static(name: Literal["review.js", "review.css"]) -> Response:
        return FileResponse(_FOLDER / "static" / name)

    @routes.get("/")
    def label(left: str = "", right: str = "") -> Response:
        pair = pair_of(left, right) if left else review.question()
        answers = subject.answers()
        return ask("Label", pair, answer=pair and answers.get(pair), count=len(answers))

    @routes.post("/review/label")
    def answer(left: Text, right: Text, label: Answer = None) -> None:
        review.answer({_checked(review.about(left, right), left, right): label})

    @routes.get("/review/answers")
    def answers(start: Start = 0) -> Response:
        every = [own for own in reversed(subject.answers().items()) if subject.has(own[0])]
        shown = every[start : start + _PAGE]
        found = review.about(*(name for pair, _ in shown for name in pair))
        rows = [(p, label, found.side_by_side(p)) for p, label in shown]
        return page("answers", "Answers", rows=rows, start=start, step=_PAGE, total=len(every))

    @routes.get("/review/entities")
    def entities(q: str = "", start: Start = 0, joining: str = "") -> Response:
        found = subject.about(review.learn().result(), query=q)
        rows, stats = found.search(q), found.explainer.scorer.stats
        values = {"q": q, "joining": joining, "start": start, "step": _PAGE, "total": len(rows)}
        shown, fields = found.described(rows[start : start + _PAGE]), stats.texts if stats else []
        return page("entities", "Entities", entities=shown, fields=fields, **values)

    @routes.get("/review/why")
    def why(left: str, right: str) -> Response:
        pair = pair_of(left, right)
        found = subject.about(review.learn().result(), pair)
        said, answer = found.explainer(*found.rows(pair)), subject.answers().get(pair)
        return page("pair", "Entities", pair=pair, rows=said.evidence, why=said, answer=answer)

    @routes.post("/review/take-out")
    def take_out(name: Annotated[str, Body(embed=True)]) -> None:
        """It is labelled as no match of any other member."""
        found = subject.about(review.learn().result(), [name])
        (row,) = found.rows([name])
        others = (own for own in found.mates(row) if own != row and found.table.may_pair(row, own))
        review.answer({pair_of(name, found.names[own]): False for own in others})

    @routes.post("/review/join")
    def join(left: Text, right: Text) -> None:
        """Each member of two entities is labelled a match of the other entity's surest."""
        found = subject.about(review.learn().result(), [left, right])
        ours, theirs = (
            sorted(found.mates(r), key=lambda own: -found.confidence[own])
            for r in found.rows([left, right])
        )
        rows = [*product(ours[:1], theirs), *product(ours, theirs[:1])]
        rows = [own for own in rows if found.table.may_pair(*own)]
        pairs = [pair_of(found.names[a], found.names[b]) for a, b in rows if a != b]
        review.answer(dict.fromkeys(pairs or [_checked(found, left, right)], True))

    @routes.post("/review/kind")
    def kind(field: Text, kind: Text) -> None:
        stats = review.about().explainer.scorer.stats
        columns = [
            n for own in (stats.texts if stats else ()) if own.name == field for n in own.columns
        ]
        if not columns:
            raise LookupError(f"there is no field {field}")
        subject.correct_kinds(checked_kinds(dict.fromkeys(columns, kind)))

    @routes.get("/review/quality")
    def quality() -> Response:
        figures, audit = review.quality(review.learn().result()), review.audited()
        done = sum(answer is not None for answer in audit.values())
        values = {"done": done, "drawn": len(audit), "change": review.recent_change()}
        return page("quality", "Quality", figures=figures, subject=subject, **values)

    @routes.get("/review/audit")
    def audit(left: str = "", right: str = "", passed: Start = 0) -> Response:
        """So many pairs have been `passed` over in this tab."""
        every = review.audited()
        waiting = [pair for pair, answer in every.items() if answer is None and subject.has(pair)]
        pair = pair_of(left, right) if left else next(iter(waiting[passed:]), None)
        values = {"count": len(every) - len(waiting), "drawn": len(every), "passed": passed}
        return ask("Quality", pair, answer=pair and every.get(pair), **values)

    @routes.post("/review/audit")
    def answer_audit(left: Text, right: Text, label: Answer = None) -> None:
        review.answer_audit(pair_of(left, right), label)

    @routes.post("/review/draw")
    def draw() -> None:
        review.draw_audit()

    @routes.get("/review/result.{suffix}")
    def result(suffix: Literal["csv", "xlsx", "jsonl", "parquet"], full: bool = False) -> Response:
        check_formats([name := Path(f"result.{suffix}")])
        columns = {n: own.tolist() for n, own in as_arrays(review.result(full)).items()}
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(table_bytes(columns, name.suffix), 200, headers, "application/octet-stream")

    return routes
