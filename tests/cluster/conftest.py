"""One cluster for the whole run. A test leaves it as it found it."""

import shutil
import signal
import tempfile
from pathlib import Path

import pytest
import standin_aws
from harness import ROOT, Cluster, Release

KEPT_LOGS = ROOT / "target/cluster-logs"


@pytest.fixture(scope="session")
def cluster(request):
    """Three nodes, with the image loaded on each."""
    # The hosts outlive this process, so being told to stop must reach the teardown too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    cluster = Cluster(Path(tempfile.mkdtemp(prefix="cluster-", dir="/tmp")))
    started = False
    try:
        cluster.script("up")
        cluster.load_image()
        started = True
        yield cluster
    finally:
        try:
            if request.session.testsfailed or not started:
                keep_logs(cluster)
        finally:
            cluster.script("down")


def keep_logs(cluster):
    shutil.rmtree(KEPT_LOGS, ignore_errors=True)
    for logs in [*cluster.directory.glob("log"), *cluster.directory.glob("hosts/*/log/pods/*")]:
        shutil.copytree(logs, KEPT_LOGS / logs.name)


@pytest.fixture(scope="session")
def ca_pem(cluster):
    """The root certificate of the stand-in AWS endpoints, which this starts."""
    return standin_aws.start(cluster)


@pytest.fixture(scope="session")
def base_values(ca_pem):
    """All that differs from the chart's defaults."""
    return {
        "image": {"registry": "localhost", "tag": "test", "pullPolicy": "Never"},
        "caBundle": {"pem": ca_pem},
        "config": {"vpcCidrs": [standin_aws.VPC_CIDR]},
    }


@pytest.fixture(scope="session")
def release(cluster, base_values):
    """The chart, in the `restricted` namespace egress-probe, with every result ok on every node."""
    cluster.create_namespace("egress-probe")
    release = Release(cluster, "egress-probe", base_values)
    release.install()
    release.wait_until_healthy()
    return release
