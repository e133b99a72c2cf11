"""Schemathesis, with requests drawn from the OpenAPI document, valid and not."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.service import measurements, ok, serve

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance"
CHECKS += ",response_schema_conformance"
# Random names would find nothing but 404s. Deletions get other names, so that these last.
CONFIG = """
[parameters]
"query.wait" = 0

[[operations]]
include-method = ["GET", "POST", "PUT"]
[operations.parameters]
"path.ref" = "demo-lab"
"path.name" = "demo-lab"
"path.job_id" = "{job}"
"path.study" = "demo-listening"

[[operations]]
include-path = "/keys/{{key_id}}"
parameters = {{ "path.key_id" = "{key}" }}

[[operations]]
include-path = "/models/{{ref}}"
include-method = "DELETE"
parameters = {{ "path.ref" = "spare" }}
"""


@pytest.mark.slow
def test_no_request_gets_a_5xx_or_a_reply_outside_the_schema(tmp_path, pytestconfig):
    with serve(tmp_path, demo="true") as service:
        service.register_callable("wave", "wave")
        job = service.fit("spare", "wave", measurements())["id"]
        key = ok(service.post("/keys", json={"name": "spare"}), 201)["id"]
        (tmp_path / "schemathesis.toml").write_text(CONFIG.format(job=job, key=key))
        argv = [Path(sys.executable).with_name("schemathesis"), "run"]
        argv += [f"{service.base_url}/openapi.json", "--checks", CHECKS, "--seed", "1"]
        argv += ["--header", f"Authorization: {service.headers['Authorization']}"]
        argv += ["--suppress-health-check", "all", "--phases", "examples,coverage,fuzzing"]
        argv += ["--max-examples", "300" if pytestconfig.getoption("--full") else "10"]
        result = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout[-20_000:]
        assert '"level":"error"' not in service.log()
        ok(service.get("/models/demo-lab"))
