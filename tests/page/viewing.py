"""The binary and a browser, for the page's tests and for its picture."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

ROOT = Path(__file__).resolve().parents[2]
PATIENCE_SECONDS = 90


def demo(scenario: str) -> AbstractContextManager[str]:
    """The page's URL, once the demo has printed what it found."""
    return _serving(["demo", "--scenario", scenario], {}, "FAILED: |DEGRADED: |OK: ")


def agent(config: Mapping[str, object], variables: Mapping[str, str]) -> AbstractContextManager[str]:
    """The page's URL, once the agent has logged an untrusted certificate."""
    return _serving(["run", "--config-text", json.dumps(config)], variables, "untrusted_certificate")


@contextmanager
def _serving(arguments: list[str], variables: Mapping[str, str], awaited: str) -> Iterator[str]:
    binary = os.environ.get("EGRESS_PROBE_BIN", ROOT / "target/debug/egress-probe")
    command = [binary, *arguments, "--listen", "127.0.0.1:0"]
    with tempfile.NamedTemporaryFile() as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, env=variables)
        try:
            yield _announced_url(process, Path(output.name), awaited)
        finally:
            process.kill()
            process.wait()


def _announced_url(process: subprocess.Popen[bytes], output: Path, awaited: str) -> str:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        text = output.read_text()
        address = re.search(r"127\.0\.0\.1:\d+", text)
        if address and re.search(awaited, text):
            return f"http://{address[0]}/"
        time.sleep(0.1)
    raise RuntimeError(f"the first probes did not finish:\n{output.read_text()}")


@contextmanager
def chromium() -> Iterator[Browser]:
    """It can reach nothing but loopback."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        raise RuntimeError("chromium is not on PATH; tests/run installs it")
    isolation = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=isolation)
        try:
            yield browser
        finally:
            browser.close()
