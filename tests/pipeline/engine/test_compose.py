"""The services of docker/compose.yaml as processes, with its commands, settings and health checks.

Only what a container gives them is replaced: hosts become loopback, and ports and mounted folders become free ones.
"""

import os
import re
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from iuq_pipeline import load_result
from iuq_pipeline.starter import write_starter

from .servers import environment, free_port, graphql, require, running, successful_run, wait_for, wait_until_listening

DOCKER = Path(__file__).parents[3] / "docker"
PASSWORD = "a p@ss/word"
LAUNCH = """mutation { launchRun(executionParams: {
    selector: {repositoryLocationName: "iuq", repositoryName: "__repository__", jobName: "mount_job"},
    executionMetadata: {tags: [{key: "by", value: "test"}]}}) { __typename } }"""


def test_ports_are_on_loopback_and_no_password_is_built_in():
    services = yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"].values()
    ports = [port for service in services for port in service.get("ports", ())]
    assert len(ports) == 2 and all(port.startswith("127.0.0.1:") for port in ports)
    passwords = [value for service in services for key, value in service["environment"].items() if "PASSWORD" in key]
    assert len(passwords) == len(services) and all(each.startswith("${IUQ_DB_PASSWORD:?") for each in passwords)


@pytest.fixture
def postgres():
    """The port and the programs of a server that is set up as the official image sets it up."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    programs, port = Path(require(found, "PostgreSQL")).resolve().parent, free_port()
    with tempfile.TemporaryDirectory() as folder:
        owner = {"cwd": folder, "user": "nobody" if os.geteuid() == 0 else None}  # it refuses to run as root
        if owner["user"]:
            shutil.chown(folder, owner["user"])
        Path(folder, "password").write_text(PASSWORD)
        setup = ["--username=iuq", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync", "data"]
        subprocess.run([programs / "initdb", *setup], check=True, **owner)
        server = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        with running(server, **owner):
            wait_for(lambda: subprocess.call([programs / "pg_isready", "-qh", "127.0.0.1", "-p", str(port)]) == 0, 60)

            def psql(database, *arguments):
                command = [programs / "psql", "-At", f"postgresql://iuq@127.0.0.1:{port}/{database}", *arguments]
                return subprocess.check_output(command, env=environment(PGPASSWORD=PASSWORD), text=True).split()

            psql("postgres", "-f", DOCKER / "databases.sql")
            yield port, psql


def test_a_study_runs_with_dagster_and_mlflow_on_postgresql(postgres, tmp_path):
    database_port, psql = postgres
    ports = {"5432": database_port, "5000": free_port(), "4000": free_port(), "3000": free_port()}
    folder = write_starter(tmp_path / "studies").parent
    given = {"IUQ_DB_PASSWORD": PASSWORD, "IUQ_STUDY_FOLDER": str(folder), "IUQ_STUDIES": "study.toml"}

    def local(name):
        text = (DOCKER / name).read_text()
        text = re.sub(r"\b(postgres|mlflow)(?=:\d)|(?<=host: )studies|0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub(r"\b(5432|[345]000)\b", lambda found: str(ports[found[0]]), text)
        text = re.sub(r"/var/lib/|/etc/", lambda found: f"{tmp_path}{found[0]}", text)
        return re.sub(r"\$\{(\w+):[-?]([^}]*)\}", lambda found: given.get(found[1], found[2]), text)

    services = yaml.safe_load(local("compose.yaml"))["services"]
    del services["postgres"]
    for source, target, *_ in (volume.split(":") for volume in services["daemon"]["volumes"]):
        if source.startswith("./"):
            Path(target).parent.mkdir(parents=True, exist_ok=True)
            Path(target).write_text(local(source))

    options = {name: {"cwd": folder, "env": environment(**each["environment"])} for name, each in services.items()}
    with ExitStack() as stack:
        for names, port in [(["mlflow", "studies"], "4000"), (["webserver"], "3000"), (["daemon"], "5000")]:
            started = [stack.enter_context(running(services[name]["command"], **options[name])) for name in names]
            wait_until_listening(ports[port], started)
        dagster = f"http://127.0.0.1:{ports['3000']}"
        assert graphql(dagster, LAUNCH)["launchRun"]["__typename"] == "LaunchRunSuccess"
        run = successful_run(dagster, "by", "test")
        for name, service in services.items():
            subprocess.run(service["healthcheck"]["test"][1:], check=True, **options[name])

    provenance = load_result(folder / "results" / "mount").summary["provenance"]
    assert psql("dagster", "-c", "select run_id from runs") == [run] == [provenance["dagster_run"]]
    with_nrmse = psql("mlflow", "-c", "select run_uuid from metrics where key like '%nrmse%'")
    assert provenance["steps"]["surrogates"]["mlflow_run"] in with_nrmse
    assert list(tmp_path.glob("var/lib/mlflow/**/report.html"))
    assert not list(tmp_path.rglob("*.db"))
