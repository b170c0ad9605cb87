"""The archive that tests/image/build wrote, named by EGRESS_PROBE_IMAGE."""

import json
import os
import subprocess
import tarfile
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def archive():
    assert "EGRESS_PROBE_IMAGE" in os.environ, "there is no image to test: use `tests/run image`"
    with tarfile.open(os.environ["EGRESS_PROBE_IMAGE"]) as archive:
        yield archive


@pytest.fixture(scope="module")
def manifest(archive):
    [manifest] = json.load(archive.extractfile("manifest.json"))
    return manifest


@pytest.fixture(scope="module")
def root(archive, manifest, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    for layer in manifest["Layers"]:
        subprocess.run(["tar", "-xpC", root], input=archive.extractfile(layer).read(), check=True)
    return root


def test_it_is_under_15_mb_uncompressed(archive, manifest):
    assert sum(archive.getmember(layer).size for layer in manifest["Layers"]) < 15_000_000


def test_it_starts_the_agent_as_a_numeric_user_other_than_root(archive, manifest):
    config = json.load(archive.extractfile(manifest["Config"]))["config"]
    assert config["User"] == "65532:65532"
    assert config["Entrypoint"] == ["/egress-probe"]
    assert config["Cmd"] == ["run"]


def test_it_holds_only_the_binary_and_the_licence(root):
    files = {str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()}
    assert files == {"egress-probe", "LICENSE", "NOTICE"}
    assert (root / "egress-probe").stat().st_mode & 0o7777 == 0o755


def test_the_binary_is_static(root):
    command = ["readelf", "--program-headers", "--dynamic", root / "egress-probe"]
    headers = subprocess.check_output(command, text=True)
    assert "LOAD" in headers
    assert "INTERP" not in headers
    assert "NEEDED" not in headers


def test_the_binary_is_this_version(root):
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]
    printed = subprocess.check_output([root / "egress-probe", "--version"], text=True, env={})
    assert printed.split() == ["egress-probe", version]
