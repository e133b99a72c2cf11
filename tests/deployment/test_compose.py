"""The compose file's own commands and settings, as local processes in place of containers."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.servers import eventually, free_port, program
from tests.service import COMMAND, Service, ok, started

ROOT = Path(__file__).parents[2]
WORKERS = 3


def test_the_dockerfile_passes_hadolint():
    hadolint = Path(sys.executable).with_name("hadolint")
    result = subprocess.run([hadolint, ROOT / "Dockerfile"], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")


@pytest.fixture(scope="module")
def services():
    argv = [program("docker-compose"), "config", "--format", "json"]
    return json.loads(subprocess.check_output(argv, cwd=ROOT, env={"HOME": "/"}))["services"]


@pytest.mark.servers
def test_only_the_api_can_be_reached_and_workers_can_be_scaled(services):
    assert [port["host_ip"] for port in services["api"]["ports"]] == ["127.0.0.1"]
    assert services["db"]["network_mode"] == "none"
    assert not {"ports", "container_name", "hostname"} & services["worker"].keys()


@pytest.mark.servers
def test_the_services_do_the_main_job(services, own_postgresql, tmp_path):
    own_postgresql.new_database(services["db"]["environment"]["POSTGRES_USER"])
    image, port = (ROOT / "Dockerfile").read_text(), free_port()
    store = re.search(r"TAURHO_STORE=(\S+)", image)[1]
    volumes = {"store": tmp_path / "store", "socket": own_postgresql.folder}
    # What differs from a container: where volumes are, and the ports, which are on loopback.
    places = {volume["target"]: volumes[volume["source"]] for volume in services["api"]["volumes"]}
    places |= {"0.0.0.0": "127.0.0.1", ":8000": f":{port}"}

    def here(text, container=0):
        local = places | {"/tmp/": f"{tmp_path}/{container}-"}
        return re.sub("|".join(map(re.escape, local)), lambda found: str(local[found[0]]), text)

    def env(service):
        variables = services[service]["environment"] | {"TAURHO_STORE": store}
        path = f"{Path(COMMAND).parent}:{os.environ['PATH']}"
        ours = {"PATH": path, "PGPORT": str(own_postgresql.port), "HOME": str(tmp_path)}
        return {name: here(value) for name, value in variables.items()} | ours

    def run(*argv):
        return subprocess.run(argv, env=env("api"), cwd=tmp_path, capture_output=True, text=True)

    with ExitStack() as stack:
        commands = [("api", [*map(here, services["api"]["command"]), "--port", str(port)])]
        commands += [
            ("worker", [here(word, n) for word in services["worker"]["command"]])
            for n in range(WORKERS)
        ]
        processes = [stack.enter_context(started(tmp_path, argv, env(s))) for s, argv in commands]
        checks = [list(map(here, json.loads(re.search(r"HEALTHCHECK[^\[]*(.*)", image)[1])))]
        test = services["worker"]["healthcheck"]["test"][1]
        checks += [["sh", "-c", here(test, n)] for n in range(WORKERS)]
        for check in checks:
            eventually(lambda check=check: run(*check).returncode == 0, 120)

        api = stack.enter_context(Service(port, tmp_path, processes[0]))
        api.headers["Authorization"] = f"Bearer {run('taurho', 'key').stdout.strip()}"
        model, lab, new = (tmp_path / name for name in run("taurho", "example").stdout.split())
        ok(api.upload("partner", model.read_bytes()), 201)
        fields = {"name": "lab", "sources": "partner", "target": "yield"}
        errors = ok(api.post_file("/transfer-jobs", lab.read_bytes(), **fields), 202)["report"][
            "rmse"
        ]
        assert errors["transferred"] < min(errors["source_only"], errors["target_only"])
        ours, demo = (
            ok(api.post_file("/predict", new.read_bytes(), model=name))["predictions"]
            for name in ("lab", "demo-lab")
        )
        assert ours == pytest.approx(demo)
        assert not (tmp_path / "store/taurho.db").exists()
        for process in processes:
            process.terminate()
        assert [process.wait(30) for process in processes] == [0] * len(processes)
