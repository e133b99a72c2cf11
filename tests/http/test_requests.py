import json
import re

import pytest

from tests.service import KEY, ok, problem


@pytest.mark.parametrize("header", ["", "Bearer wrong", f"Basic {KEY}", KEY, b"Bearer \xe9"])
def test_only_health_and_docs_are_open(service, header):
    headers = {"Authorization": header}
    for path, operations in ok(service.get("/openapi.json", headers=headers))["paths"].items():
        for method in operations:
            reply = service.request(method, re.sub(r"{\w+}", "partner", path), headers=headers)
            if path.startswith("/health/"):
                assert reply.status_code == 200
            elif path.startswith("/v2"):
                assert "taurho key" in ok(reply, 401)["error"]
            else:
                assert "taurho key" in problem(reply, 401, "unauthorised")
                assert reply.headers["www-authenticate"] == "Bearer"


def test_the_docs_need_no_other_host(service):
    page = service.get("/docs", headers={"Authorization": ""}).text
    links = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(links) == 3
    for link in links:
        assert link.startswith("/docs/")
        assert service.get(link, headers={"Authorization": ""}).status_code == 200


def test_every_reference_in_the_openapi_document_resolves(service):
    document = ok(service.get("/openapi.json"))
    references = set(re.findall(r'"\$ref": "([^"]+)"', json.dumps(document)))
    defined = {f"#/components/schemas/{name}" for name in document["components"]["schemas"]}
    assert references == defined


@pytest.mark.parametrize("path", ["/predict", "/transfer-jobs", "/source-models"])
@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "invalid_json"),
        (b"a,b\n1,2", "invalid_json"),
        (b'{"name": "\\ud800"}', "invalid_json"),
        (b"[" * 100_000, "invalid_json"),
        (b"[]", "invalid_request"),
        (b"{}", "invalid_request"),
    ],
    ids=range(6),
)
def test_a_bad_body_is_a_422(service, path, content, code):
    problem(service.post(path, content=content), 422, code)


def test_a_bad_form_names_its_fault(service):
    file = {"file": "a,b,c\n1,2,3\n"}
    twice = service.post("/predict", data={"model": ["a", "b"]}, files=file)
    assert "`model` is given more than once" in problem(twice, 422, "invalid_request")
    as_text = service.post("/predict", files={"model": (None, "a"), "file": (None, "lab.csv")})
    assert "`file`" in problem(as_text, 422, "invalid_request")
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    problem(service.post("/predict", content=b"garbage", headers=headers), 400, "bad_request")


def test_the_frameworks_own_errors_have_our_shape(service):
    problem(service.get("/absent"), 404, "not_found")
    problem(service.get("/predict"), 405, "method_not_allowed")
    assert "limit" in problem(service.get("/models?limit=0"), 422, "invalid_request")
    assert "wait" in problem(service.get("/transfer-jobs/a?wait=nan"), 422, "invalid_request")
