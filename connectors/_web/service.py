"""The routes of a running resolver."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import StrictInt, StrictStr

from streamsim._base.checks import brief
from streamsim._resolving.fields import checked_id, fields_of
from streamsim._resolving.label_book import pair_of
from streamsim._resolving.lookups import matches
from streamsim._tables.columns.cells import columns_of

from .._files.sheets import Sheet
from .._kafka.health import Health
from .._kafka.metrics_server import registry_of, resolver_figures
from .._matching.consolidating import consolidated
from .._matching.results import as_arrays
from .._running.resolving import Resolving
from .pages import page_routes
from .resolver_subject import ResolverSubject
from .review import Review

Id = Annotated[StrictStr | StrictInt, Body()]


def routes_of(run: Resolving, health: Health, state: Path | None) -> APIRouter:
    """With those of the page, whose audit is kept in any `state` folder."""
    routes, subject, resolution = APIRouter(), ResolverSubject(run), run.resolution
    index, groups = resolution.index, resolution.membership
    registry = registry_of(health, lambda: resolver_figures(run.summary))

    @routes.post("/match", response_model=None)
    def match(
        record: dict[str, Any], k: Annotated[int, Query(ge=1, le=100)] = 3
    ) -> list[dict[str, Any]]:
        """The likeliest entities for a record's fields, best first. Nothing is stored."""
        found = matches(resolution, fields_of(record, run.left_out), k)
        return [{"entity": entity, "probability": round(own, 6)} for entity, own in found]

    @routes.get("/records/{id:path}", response_model=None)
    def record(id: str) -> dict[str, Any]:
        """A record's `id`, its `entity`, and its `fields` as they are stored."""
        with resolution.lock:
            if (place := index.places.get(id, -1)) not in groups.entity:
                raise LookupError(f"no record has the id {brief(id)}")
            name, entity = index.records[place].id, groups.entity[place]
            return {"id": name, "entity": entity, "fields": index.fields(place)}

    @routes.get("/entities/{id}", response_model=None)
    def entity(id: int) -> dict[str, Any]:
        """The `entity` or its successor, its `members`, and its consolidated `record`."""
        with resolution.lock:
            if not (places := sorted(groups.members.get(own := run.successor(id), ()))):
                raise LookupError(f"there is no entity {id}")
            names, records = [index.records[p].id for p in places], list(map(index.fields, places))
        # The mark keeps a field called "entity" apart from the column of that name.
        rows = [{"entity": own} | {f":{n}": cell for n, cell in r.items()} for r in records]
        sheet = Sheet("the entity", columns_of(rows), names)
        best = as_arrays(consolidated(sheet, missing=resolution.options.missing))
        fields = {name[1:]: cells[0] for name, cells in best.items() if name[0] == ":"}
        return {"entity": own, "members": names, "record": fields}

    @routes.post("/labels", response_model=None)
    def label(left_id: Id, right_id: Id, label: Annotated[bool, Body()]) -> dict[str, Any]:
        """Say whether two records are the same thing. It is answered once it is committed."""
        pair = pair_of(checked_id(left_id), checked_id(right_id))
        subject.answer({pair: label})
        return {"waiting": not subject.has(pair)}

    @routes.get("/explain", response_model=None)
    def explain(left_id: str, right_id: str) -> dict[str, Any]:
        """Why two records share an entity, or do not."""
        found = subject.about(None, pair_of(left_id, right_id))
        return found.explainer(*found.rows([left_id, right_id])).as_dict()

    @routes.get("/health", response_class=PlainTextResponse)
    def healthy() -> Response:
        return PlainTextResponse(*health.report())

    @routes.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    routes.include_router(page_routes(Review(subject, state and state / "audit.csv")))
    return routes
