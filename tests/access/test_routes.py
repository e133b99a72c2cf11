"""Every route, those outside the OpenAPI document too, with no key and with a prediction key."""

import re

import httpx
import pytest
from fastapi.routing import iter_route_contexts

from app.main import create_api

METHODS = "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"
OPEN = {"/", "/docs", "/openapi.json", "/health/live", "/health/ready", "/docs/static/{file}"}
OPEN |= {"/v2/health/live", "/v2/health/ready", "/static/{file}"}
FOR_PREDICTION = {
    "POST /predict",
    "POST /predict/table",
    "GET /v2",
    "GET /v2/models/{name}",
    "GET /v2/models/{name}/ready",
    "POST /v2/models/{name}/infer",
    "GET /v2/models/{name}/versions/{version}",
    "GET /v2/models/{name}/versions/{version}/ready",
    "POST /v2/models/{name}/versions/{version}/infer",
    "GET /v1/models/{name}",
    "POST /v1/models/{name}:predict",
}


def walk(client):
    """The routes that let the client past the guard."""
    routes = iter_route_contexts(create_api(None).routes)
    paths = {route.path if route.methods else f"{route.path}/{{file}}" for route in routes}
    assert {"/keys/{key_id}", "/models/{ref}/export", "/v1/models/{name}"} <= paths
    return {
        f"{method} {path}"
        for path in paths
        for method in METHODS
        if client.request(method, re.sub(r"{[\w:]+}", "partner", path)).status_code
        not in (401, 403)
    }


def everything_at(paths):
    return {f"{method} {path}" for path in paths for method in METHODS}


@pytest.mark.parametrize("header", [None, "Bearer", "Bearer wrong", "Basic a-key-for-tests"])
def test_without_a_key_only_health_the_page_and_the_docs_answer(service, leaves_nothing, header):
    headers = {"Authorization": header} if header else {}
    with httpx.Client(base_url=service.base_url, headers=headers, trust_env=False) as stranger:
        assert walk(stranger) == everything_at(OPEN)


@pytest.mark.parametrize("models", [None, ["partner"]])
def test_a_prediction_key_reaches_only_predictions(service, leaves_nothing, models):
    with service.with_key(models=models) as borrower:
        # To GET, `name:predict` is no more than a reference that is not valid.
        reached = walk(borrower) - {"GET /v1/models/{name}:predict"}
    assert reached == everything_at(OPEN) | FOR_PREDICTION


def test_a_study_key_reaches_only_its_questions_and_answers(service, leaves_nothing):
    study = "/preference-studies/{study}"
    with service.with_key(study="partner") as kiosk:
        assert walk(kiosk) - everything_at(OPEN) == {
            f"POST {study}/answers",
            f"GET {study}/participants/{{participant:path}}/next",
        }
    with service.with_key(study="another") as kiosk:
        assert walk(kiosk) == everything_at(OPEN)


@pytest.mark.parametrize(
    "path",
    [
        "/docs/static/%2e%2e/%2e%2e/models",
        "/static/%2e%2e/files.py",
        "/v2/models/..%2f..%2fmodels",
        "/v2%0a",
        "//models",
    ],
)
def test_an_odd_path_leads_nowhere(service, path):
    with service.with_key() as borrower:
        assert borrower.get(f"{service.base_url}{path}").status_code in (403, 404)
