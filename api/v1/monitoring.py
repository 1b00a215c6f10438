"""Health probes and metrics. They are served at the root, where load balancers and monitors expect them."""

from apiflask import APIBlueprint, FileSchema
from apiflask.fields import Boolean
from flask import Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from kelma.api.v1.auth import require_permission
from kelma.api.v1.schemas import ResponseSchema
from kelma.services.system.health import check_database_connection
from kelma.services.system.monitoring import MetricsCollector, require_readiness

blueprint = APIBlueprint("health", __name__)
OK_RESPONSE = {"ok": True}


class Health(ResponseSchema):
    ok = Boolean()


@blueprint.get("/livez", endpoint="check_life")
@blueprint.output(Health)
def check_liveness() -> dict[str, bool]:
    """Check that the web process responds.

    It queries no other service, so a restart can fix a failure.
    """
    return OK_RESPONSE


@blueprint.get("/healthz")
@blueprint.output(Health)
@blueprint.doc(responses={503: "The database is unavailable"})
def check_health() -> dict[str, bool]:
    """Check that posts can be accepted.

    This requires only Postgres.
    """
    check_database_connection()
    return OK_RESPONSE


@blueprint.get("/readyz")
@blueprint.output(Health)
@blueprint.doc(responses={503: "The message names each unavailable component"})
def check_readiness() -> dict[str, bool]:
    """Check that posts can be accepted and labelled.

    This requires Postgres, Redis, and a worker that reports no problem.
    """
    require_readiness()
    return OK_RESPONSE


@blueprint.get("/metrics")
@require_permission("read")
@blueprint.output(FileSchema(), content_type="text/plain", description="In Prometheus' text format")
def get_metrics() -> Response:
    """Read the backlog, its age, the rate and the failures."""
    return Response(generate_latest(MetricsCollector()), content_type=CONTENT_TYPE_PLAIN_0_0_4)
