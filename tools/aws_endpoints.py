#!/usr/bin/env python3
"""Writes the AWS endpoint tables, and the cases that test them, from botocore.

    pip install -r tools/requirements.txt
    pip download --no-deps --no-binary botocore -r tools/requirements.txt -d /tmp
    tools/aws_endpoints.py /tmp/botocore-*.tar.gz

Hosts come from botocore's rule engine, which needs no network or credentials. Only the source
archive has the official cases. src/aws/service.rs describes the format of the table.
"""

import argparse
import gzip
import importlib
import json
import re
import sys
import tarfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
# (FIPS, dual-stack), in the order of a row's cells.
VARIANTS = ((False, False), (True, False), (False, True), (True, True))
USUAL = ("{p}.{r}.{s}", "{p}-fips.{r}.{s}", "{p}.{r}.{d}", "{p}-fips.{r}.{d}")
UNSUPPORTED = "!"
# Without these, the service's rules fail in every region.
EXTRA_PARAMETERS = {"acm": {"ServiceType": "ACM"}, "neptune-graph": {"ApiType": "ControlPlane"}}
# The first needs an ARN, and the second is on localhost.
WITHOUT_HOST = {"cloudfront-keyvaluestore", "appconfigcloudextension"}
WANTED = re.compile(
    r"[^/]+/(botocore/data/.*(partitions|endpoints|service-2|endpoint-rule-set-1)\.json"
    r"|tests/functional/endpoint-rules/.*\.json)"
)

Row = tuple[str, ...]


@dataclass(frozen=True)
class Partition:
    """A group of regions that share DNS suffixes."""

    name: str
    region_prefixes: list[str]
    suffix: str
    dual_stack_suffix: str
    regions: list[str]
    # Such as aws-global, which selects a service's global host.
    pseudo_regions: list[str]


class Archive:
    """The JSON files of botocore's source archive."""

    def __init__(self, path: Path) -> None:
        self.files: dict[str, bytes] = {}
        with tarfile.open(path) as archive:
            for member in archive:
                self.version = member.name.split("/")[0].removeprefix("botocore-")
                match = WANTED.fullmatch(member.name)
                if match and (file := archive.extractfile(member)):
                    self.files[match[1].removeprefix("botocore/data/")] = file.read()

    def load(self, name: str) -> dict[str, Any]:
        """One file, parsed."""
        parsed: dict[str, Any] = json.loads(self.files[name])
        return parsed

    def services(self) -> dict[str, str]:
        """Each service's name, and the directory of its newest API version."""
        models = sorted(name.split("/") for name in self.files if name.endswith("/service-2.json"))
        newest = {name: f"{name}/{version}" for name, version, _ in models}
        return {name: path for name, path in newest.items() if name not in WITHOUT_HOST}


def read_partitions(archive: Archive) -> list[Partition]:
    """Every partition. Its region pattern must be one of some prefixes, a word and a number."""
    partitions = []
    for entry in archive.load("partitions.json")["partitions"]:
        pattern = entry["regionRegex"].replace("\\-", "-")
        match = re.fullmatch(r"\^([a-z-]*)(?:\(([a-z|]+)\))?-\\w\+-\\d\+\$", pattern)
        if not match:
            sys.exit(f"src/aws/partition.rs cannot match the region pattern {pattern}")
        partitions.append(
            Partition(
                name=entry["id"],
                region_prefixes=[match[1] + choice for choice in (match[2] or "").split("|")],
                suffix=entry["outputs"]["dnsSuffix"],
                dual_stack_suffix=entry["outputs"]["dualStackDnsSuffix"],
                regions=[name for name in entry["regions"] if not name.endswith("-global")],
                pseudo_regions=[name for name in entry["regions"] if name.endswith("-global")],
            )
        )
    return partitions


class Service:
    """One service's names and rules."""

    def __init__(self, archive: Archive, name: str, directory: str) -> None:
        metadata = archive.load(f"{directory}/service-2.json")["metadata"]
        rules = archive.load(f"{directory}/endpoint-rule-set-1.json")
        engine = importlib.import_module("botocore.endpoint_provider")
        self.name = name
        self.prefix: str = metadata["endpointPrefix"]
        self.sdk_id: str = metadata["serviceId"]
        self._declared = set(rules["parameters"])
        self._provider = engine.EndpointProvider(rules, archive.load("partitions.json"))
        self._refusal: type[Exception] = engine.EndpointResolutionError

    def template(self, partition: Partition, region: str, variant: tuple[bool, bool]) -> str:
        """The host that the rules give, with placeholders for the parts that vary."""
        given = {"Region": region, "UseFIPS": variant[0], "UseDualStack": variant[1]}
        parameters = {key: value for key, value in given.items() if key in self._declared}
        try:
            url: str = self._provider.resolve_endpoint(
                **parameters, **EXTRA_PARAMETERS.get(self.name, {})
            ).url
        except self._refusal:
            return UNSUPPORTED
        host = url.removeprefix("https://")
        if not re.fullmatch(r"[a-z0-9.-]+", host):
            sys.exit(f"{self.name} in {region}: {url} is not a plain HTTPS host")
        host = host.replace(region, "{r}")
        host = re.sub(rf"(?<=\.){re.escape(partition.dual_stack_suffix)}$", "{d}", host)
        host = re.sub(rf"(?<=\.){re.escape(partition.suffix)}$", "{s}", host)
        return re.sub(rf"^{re.escape(self.prefix)}(?=[.-])", "{p}", host)

    def row(self, partition: Partition, region: str) -> Row:
        """The templates of the four variants."""
        return tuple(self.template(partition, region, variant) for variant in VARIANTS)

    def rows(self, partitions: list[Partition]) -> Iterator[tuple[str, Row]]:
        """The rows that depart from the more general ones, most specific first."""
        # An invented region shows what the rules do for one that they have never heard of.
        general = {p.name: self.row(p, f"{p.region_prefixes[0]}-zz-9") for p in partitions}
        for partition in partitions:
            for region in partition.regions + partition.pseudo_regions:
                row = self.row(partition, region)
                if filled(row, region) != filled(general[partition.name], region):
                    yield region, row
        commonest = Counter(general.values()).most_common(1)[0][0]
        yield from ((name, row) for name, row in general.items() if row != commonest)
        if commonest != USUAL:
            yield "*", commonest


def filled(row: Row, region: str) -> Row:
    """The row with the region written out."""
    return tuple(cell.replace("{r}", region) for cell in row)


def listed_regions(legacy: dict[str, Any], prefix: str, partitions: list[Partition]) -> list[str]:
    """Where endpoints.json lists the service, and where a FIPS host: a bit a region, in hex."""
    listings = {entry["partition"]: entry["services"] for entry in legacy["partitions"]}
    regions = [(p.name, region) for p in partitions for region in p.regions]
    plain = fips = 0
    for bit, (partition, region) in enumerate(regions):
        listing = listings.get(partition, {}).get(prefix, {})
        endpoints = listing.get("endpoints", {})
        key = region if region in endpoints else listing.get("partitionEndpoint")
        if key not in endpoints:
            continue
        plain |= 1 << bit
        if any("fips" in variant["tags"] for variant in endpoints[key].get("variants", [])):
            fips |= 1 << bit
    return [f"{plain:x}", f"{fips:x}"]


def service_lines(archive: Archive, partitions: list[Partition]) -> Iterator[str]:
    """The lines of services.tsv."""
    legacy = archive.load("endpoints.json")
    for name, directory in archive.services().items():
        service = Service(archive, name, directory)
        fields = [name, service.prefix, service.sdk_id]
        fields += listed_regions(legacy, service.prefix, partitions)
        for selector, row in service.rows(partitions):
            cells = ("" if cell == usual else cell for cell, usual in zip(row, USUAL, strict=True))
            fields.append(f"{selector}={','.join(cells)}")
        yield "\t".join(fields)


def partition_lines(partitions: list[Partition]) -> Iterator[str]:
    """The lines of partitions.tsv."""
    for p in partitions:
        prefixes, regions = " ".join(p.region_prefixes), " ".join(p.regions)
        yield f"{p.name}\t{prefixes}\t{p.suffix}\t{p.dual_stack_suffix}\t{regions}"


def case_lines(archive: Archive, partitions: list[Partition]) -> Iterator[str]:
    """The official cases that use only a region, FIPS and dual-stack, with their own answers."""
    regions = {region for p in partitions for region in p.regions + p.pseudo_regions}
    for name in archive.services():
        path = f"tests/functional/endpoint-rules/{name}/endpoint-tests-1.json"
        extra = EXTRA_PARAMETERS.get(name, {}).items()
        for case in archive.load(path)["testCases"]:
            given = case.get("params", {})
            others = given.keys() - {"Region", "UseFIPS", "UseDualStack"}
            if given.get("Region") not in regions or {(k, str(given[k])) for k in others} != extra:
                continue
            url = case["expect"].get("endpoint", {}).get("url", UNSUPPORTED)
            flags = [str(int(given.get(flag, False))) for flag in ("UseFIPS", "UseDualStack")]
            yield "\t".join([name, given["Region"], *flags, url.removeprefix("https://")])


def main() -> None:
    """Writes the three files."""
    parser = argparse.ArgumentParser(description="Writes the AWS endpoint tables from botocore.")
    parser.add_argument("archive", type=Path, help="botocore's source archive (.tar.gz)")
    archive = Archive(parser.parse_args().archive)
    installed = importlib.import_module("botocore").__version__
    if installed != archive.version:
        sys.exit(f"botocore {installed} is installed, but the archive is of {archive.version}")

    def text(lines: Iterator[str]) -> bytes:
        header = f"# Made by tools/aws_endpoints.py from botocore {installed} (see NOTICE)."
        return "\n".join([header, *lines, ""]).encode()

    partitions = read_partitions(archive)
    (ROOT / "src/aws/partitions.tsv").write_bytes(text(partition_lines(partitions)))
    cases = gzip.compress(text(case_lines(archive, partitions)), mtime=0)
    (ROOT / "tests/config/official_cases.tsv.gz").write_bytes(cases)
    (ROOT / "src/aws/services.tsv").write_bytes(text(service_lines(archive, partitions)))


if __name__ == "__main__":
    main()
