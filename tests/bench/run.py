"""Run by scripts/bench: takes the named measurements, and prints them as a Markdown table."""

import contextlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import busy_server
import dotnet_cost
import installed_service
import native
import product
import whole_agent
from support.target import ROOT

BENCHMARKS = {
    "agent": whole_agent.agent,
    "busy": busy_server.busy,
    "tick": product.tick,
    "memory": product.memory,
    "service": installed_service.service,
    "size": product.size,
    "walk": native.walk,
    "json": native.encode,
    "scrape": native.scrape,
    "buffer": native.buffer,
    "scale": native.scale,
    "sets": native.sets,
    "delivery": product.delivery,
    "start": product.start,
    "recorder": product.recorder,
    "why": native.why,
    "logs": native.logs,
    "dotnet": dotnet_cost.dotnet,
}

# Waking Wine's server on another core is charged to its caller. In a virtual machine that price
# varies severalfold from minute to minute, so what measures CPU under Wine runs on one core.
ON_ONE_CORE = {"agent", "tick", "recorder"}

VERDICTS = {True: "met", False: "**missed**", None: ""}


def version(*command):
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return re.search(r"\d+(\.\d+)*", output)[0]


def describe_machine(load):
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    return (
        f"{os.cpu_count()} cores of {processor}, load average {load:.1f} at the start; "
        f"Wine {version('wine', '--version')}, gcc {version('gcc', '-dumpfullversion')}, "
        f"mingw-w64 gcc {version('x86_64-w64-mingw32-gcc', '-dumpversion')}."
    )


def restart_wine_on(cores: set[int]) -> None:
    """Its server and services then have those cores too, and are no benchmark's children."""
    os.sched_setaffinity(0, cores)
    for option in ("--stop", "--start"):
        subprocess.run([ROOT / "scripts" / "wine", option], check=True)


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    restart_wine_on({min(cores)})
    try:
        yield
    finally:
        restart_wine_on(cores)


def main(names):
    load = os.getloadavg()[0]
    is_missed = False
    print("| Name | What | Target | Figure | |\n| --- | --- | --- | --- | --- |", flush=True)
    for name in names or BENCHMARKS:
        with one_core() if name in ON_ONE_CORE else contextlib.nullcontext():
            rows = list(BENCHMARKS[name]())
        for what, target, figure, is_met in rows:
            print(f"| `{name}` | {what} | {target} | {figure} | {VERDICTS[is_met]} |", flush=True)
            is_missed |= is_met is False
    print(f"\n{describe_machine(load)}")
    return int(is_missed)


sys.exit(main(sys.argv[1:]))
