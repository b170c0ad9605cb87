"""One trial: a VPC of its own, the agent, perhaps blackbox_exporter beside it, and a sample every minute."""

import sched
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import network
import servers
from network import Fault
from probers import Agent, Blackbox, Prober, Sample

MINUTE = 60
SCRAPE_SECONDS = 15
# The chart's readiness and liveness probes.
READY_SECONDS, ALIVE_SECONDS = 10, 30
DEFAULT_TARGETS = 7


@dataclass(frozen=True)
class Rival:
    """One blackbox_exporter for each policy, probing every target."""

    module: str
    seconds: int
    policies: tuple[str, ...]


@dataclass(frozen=True)
class Trial:
    config: dict[str, Any] = field(default_factory=dict)
    # The default plan's come first, and URLs make up the rest.
    targets: int = DEFAULT_TARGETS
    addresses: int = 3
    # After a healthy minute, one each minute, in turn.
    faults: tuple[Fault, ...] = (Fault.NONE,)
    starts_faulty: bool = False
    times_reports: bool = False
    rival: Rival | None = None


@dataclass(frozen=True)
class Setting:
    binary: Path
    certificates: Path
    default_hosts: dict[str, str]
    minutes: int


@dataclass
class Usage:
    """One process's samples, a minute apart."""

    samples: list[Sample] = field(default_factory=list)

    def minutes(self) -> list["Usage"]:
        return [Usage([*pair]) for pair in pairwise(self.samples)]

    def onset(self) -> "Usage":
        return Usage(self.samples[: len(self.samples) // 3 + 1])

    def sustained(self) -> "Usage":
        """Without the first third, in which a fault's diagnosis spends the burst that was saved for it."""
        return Usage(self.samples[len(self.samples) // 3 :])

    @property
    def seconds(self) -> float:
        return self.samples[-1].seconds - self.samples[0].seconds

    @property
    def millicores(self) -> float:
        return 1000 * (self.samples[-1].cpu_seconds - self.samples[0].cpu_seconds) / self.seconds

    @property
    def resident_mib(self) -> float:
        return sum(sample.resident_mib for sample in self.samples) / len(self.samples)

    @property
    def peak_mib(self) -> float:
        return max(sample.peak_mib for sample in self.samples)

    def rate(self, counter: str) -> float:
        """For each second."""
        return (self.samples[-1].traffic[counter] - self.samples[0].traffic[counter]) / self.seconds


@dataclass
class Outcome:
    agent: Usage
    rivals: list[Usage]
    most_series: int = 0
    causes: Counter[str] = field(default_factory=Counter)
    # From the fault until every result had failed, and until each also had its cause.
    seconds_to_fail: float | None = None
    seconds_to_cause: float | None = None


def play(trial: Trial, setting: Setting, directory: Path) -> Outcome:
    kept = dict([*setting.default_hosts.items()][: trial.targets])
    extra = [f"t{number}.{servers.EXTRA_DOMAIN}" for number in range(trial.targets - len(kept))]
    dropped = [{"name": name, "enabled": False} for name in setting.default_hosts if name not in kept]
    config = {"presets": ["eks-node", "irsa"], "targets": [*dropped, *extra], **trial.config}
    hosts = [*kept.values(), *extra]
    root = setting.certificates / "trusted-root.pem"

    network.build()
    servers.start(directory, setting.certificates, hosts, trial.addresses)
    policies = trial.rival.policies if trial.rival else ()
    rivals = [Blackbox(directory, number, root, policy) for number, policy in enumerate(policies, 1)]
    if trial.starts_faulty:
        network.set_fault(trial.faults[0])
    started = time.monotonic()
    agent = Agent(directory, setting.binary, root, config)
    outcome = Outcome(Usage(), [Usage() for _ in rivals])
    usages: list[tuple[Prober, Usage]] = [(agent, outcome.agent), *zip(rivals, outcome.rivals, strict=True)]

    clock = sched.scheduler()
    length = (setting.minutes + 1) * MINUTE
    fault_at = 0 if trial.starts_faulty else MINUTE

    def every(seconds: int, job: Callable[[], object], first: float = 1) -> None:
        for turn in range(length // seconds):
            clock.enterabs(started + first + turn * seconds, 0, job)

    def scrape() -> None:
        outcome.most_series = max(outcome.most_series, agent.series())

    def time_reports() -> None:
        if outcome.seconds_to_cause is not None:
            return
        results, elapsed = agent.results(), time.monotonic() - started - fault_at
        if all(result["status"] == "failed" for result in results):
            outcome.seconds_to_fail = outcome.seconds_to_fail or elapsed
            if all(result["cause"] != "undiagnosed" for result in results):
                outcome.seconds_to_cause = elapsed

    def begin_minute(minute: int) -> None:
        for prober, usage in usages:
            usage.samples.append(prober.sample())
        if minute < setting.minutes and (minute == 0 or len(trial.faults) > 1):
            network.set_fault(trial.faults[minute % len(trial.faults)])

    every(SCRAPE_SECONDS, scrape, first=7)
    checked: list[Agent | Blackbox] = [agent, *rivals]
    for prober in checked:
        every(READY_SECONDS, partial(prober.check_health, prober.READY), first=3)
        every(ALIVE_SECONDS, partial(prober.check_health, prober.ALIVE), first=4)
    if rival := trial.rival:
        for blackbox in rivals:
            for index, host in enumerate(hosts):
                offset = rival.seconds * (index + 0.5) / len(hosts)
                every(rival.seconds, partial(blackbox.probe, rival.module, host), offset)
    if trial.times_reports:
        for second in range(1, MINUTE + 1):
            clock.enterabs(started + fault_at + second, 0, time_reports)
    for minute in range(setting.minutes + 1):
        clock.enterabs(started + (minute + 1) * MINUTE, 0, begin_minute, (minute,))
    clock.run()

    outcome.causes = Counter(result["cause"] or "ok" for result in agent.results())
    check_work(trial, outcome)
    return outcome


def check_work(trial: Trial, outcome: Outcome) -> None:
    """A prober that does nothing is cheap, and so is an outage that never began."""
    is_healthy = set(outcome.causes) == {"ok"}
    is_steady = len(trial.faults) == 1 and trial.faults != (Fault.LOSS,)
    if is_steady and is_healthy != (trial.faults == (Fault.NONE,)):
        raise RuntimeError(f"under '{trial.faults[0].title}' the agent reports {dict(outcome.causes)}")
