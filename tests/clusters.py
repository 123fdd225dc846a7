"""A Dask scheduler and its workers on loopback, over TLS, and a second Docker engine."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import docker

from engine_link import EngineLink
from labs import until

QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
LOOPBACK = ("--protocol", "tls", "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@contextlib.contextmanager
def running(argv, **options):
    with subprocess.Popen(list(map(str, argv)), **QUIET, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def second_engine(engine, image):
    """The address of an engine that holds `image`. Only root can start one; others get the first by another socket."""
    if os.geteuid() != 0 or not shutil.which("dockerd"):
        with EngineLink(engine) as link:
            yield link.url
        return
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        url = f"unix://{folder}/docker.sock"
        own = ("--data-root", f"{folder}/data", "--exec-root", f"{folder}/run", "--pidfile", f"{folder}/pid")
        apart = ("--bridge", "none", "--iptables=false", "--containerd-namespace", Path(folder).name.replace("_", "x"))
        # In a network and mount namespace of its own, it cannot disturb the first engine's bridge, or leave mounts.
        with running(["unshare", "--net", "--mount", "dockerd", "--host", url, *own, *apart]):

            def connect():
                with contextlib.suppress(docker.errors.DockerException):
                    return docker.APIClient(url, version="auto", timeout=600)

            with until(connect) as api:
                assert not [each for each in api.load_image(engine.api.get_image(image)) if "error" in each]
                for tag in engine.api.inspect_image(image)["RepoTags"]:  # two recipes can make one image
                    api.tag(image, tag)
            yield url


@contextlib.contextmanager
def cluster(folder, worker_environments):
    """The scheduler's address, the variables that a client needs, and the workers' processes."""
    from distributed import Client, Security

    security = Security.temporary()
    (folder / "cert.pem").write_text(security.tls_client_cert)
    (folder / "key.pem").write_text(security.tls_client_key)
    tls = ("--tls-ca-file", folder / "cert.pem", "--tls-cert", folder / "cert.pem", "--tls-key", folder / "key.pem")
    files = {"CA_FILE": "cert.pem", "CLIENT__CERT": "cert.pem", "CLIENT__KEY": "key.pem"}
    variables = {f"DASK_DISTRIBUTED__COMM__TLS__{name}": str(folder / file) for name, file in files.items()}
    dask, contact = (sys.executable, "-m", "dask"), folder / "scheduler.json"
    with contextlib.ExitStack() as stack:
        stack.enter_context(running([*dask, "scheduler", *LOOPBACK, *tls, "--port", 0, "--scheduler-file", contact]))
        address = json.loads(until(lambda: contact.exists() and contact.read_text()))["address"]
        worker = [*dask, "worker", address, *LOOPBACK, *tls, "--no-nanny"]
        workers = [stack.enter_context(running(worker, env={**os.environ, **each})) for each in worker_environments]
        with Client(address, security=security) as client:
            client.wait_for_workers(len(workers), timeout=120)
        yield address, variables, workers
