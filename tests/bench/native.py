"""Benchmarks of the portable code, in the optimised Linux build.

Each yields rows of (what, target, figure, whether it is met or None without a target).
"""

import json
import resource
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from support.target import ROOT

PROGRAMS = ROOT / "build" / "native" / "tests"
SCALE_TURNS = 21

SCENES = [
    ("processes", 500, "processes, one of them watched"),
    ("watched", 500, "processes, all watched, with `top`"),
    ("suspects", 500, "processes, in `suspects`"),
    ("threads", 5000, "threads, at `full` detail"),
    ("instances", 1000, "counter instances"),
    ("series", 1000, "series"),
]


def measure(program, *arguments):
    return json.loads(subprocess.check_output([PROGRAMS / program, *map(str, arguments)]))


def walk():
    result = measure("bench_speed", "walk")
    ratio = result["ours_ns"] / result["baseline_ns"]
    yield (
        f"Reading 2,000 instances by 28 counters ({result['bytes'] / 1e6:.2f} MB)",
        "at most 10 × `memcpy`, no allocation",
        f"**{ratio:.1f} ×** ({result['ours_ns'] / 1e3:.0f} µs against "
        f"{result['baseline_ns'] / 1e3:.0f} µs), {result['allocations']} allocations",
        ratio <= 10 and result["allocations"] == 0,
    )


def encode():
    for sharing, what in ((8, "eight in a row with the same tags"), (1, "each with other tags")):
        result = measure("bench_speed", "json", sharing)
        ratio = result["baseline_ns"] / result["ours_ns"]
        yield (
            f"Encoding a metric as JSON, {what}",
            "at least 8 × as fast as cJSON",
            f"**{ratio:.1f} ×** ({result['ours_ns']:.0f} ns against "
            f"{result['baseline_ns']:,.0f} ns)",
            ratio >= 8,
        )


def scrape():
    result = measure("bench_speed", "scrape")
    for key, what, limit in (
        ("scrape", "A scrape of 10,000 series", 2),
        ("with_update", "The same, with storing the tick's values first", None),
    ):
        ours, baseline = result[key]
        yield (
            what,
            f"at most {limit} × encoding them as JSON" if limit else "",
            f"**{ours / baseline:.1f} ×** ({ours / 1e6:.2f} ms against {baseline / 1e6:.2f} ms)",
            limit and ours / baseline <= limit,
        )


def scale():
    for scene, size, what in SCENES:
        turns = [
            [measure("bench_scale", scene, count) for count in (size, 10 * size)]
            for _ in range(SCALE_TURNS)
        ]
        cold, warm, heap = (
            statistics.median(large[key] / small[key] for small, large in turns)
            for key in ("cold_ns", "warm_ns", "heap")
        )
        large_ms = statistics.median(large["cold_ns"] for _, large in turns) / 1e6
        yield (
            f"{size:,} to {10 * size:,} {what}",
            "at most 12 × CPU and memory",
            f"CPU **{cold:.1f} ×** (to {large_ms:.1f} ms), back to back **{warm:.1f} ×**; "
            f"heap **{heap:.1f} ×** (to {turns[0][1]['heap'] / 1e6:.1f} MB)",
            max(cold, warm, heap) <= 12,
        )


def cpu_seconds_of(*command: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def why() -> Iterator[tuple[str, str, str, bool]]:
    with tempfile.TemporaryDirectory() as folder:
        history, page = Path(folder, "00000001.wvh"), Path(folder, "why.html")
        subprocess.run([PROGRAMS / "write_history", history, "168"], check=True)
        command = (PROGRAMS.parent / "winvitals", "why", "--history", folder, "--since", "7d")
        seconds = statistics.median(cpu_seconds_of(*command, "--html", page) for _ in range(5))
        yield (
            f"`why --html` over a full week ({history.stat().st_size / 1e6:.0f} MB)",
            "under 1 s",
            f"**{seconds:.2f} s** of CPU, for a page of {page.stat().st_size / 1e3:.0f} KB",
            seconds < 1,
        )


def buffer() -> Iterator[tuple[str, str, str, bool]]:
    for name in ("json", "ndjson", "remote_write", "otlp", "influx"):
        result = measure("bench_buffer", name)
        yield (
            f"Keeping 15 minutes of 1,500 series, as `{name}`",
            "at most 8 MB, nothing lost",
            f"**{result['heap'] / 1e6:.1f} MB**, {result['dropped']:,} lost",
            result["heap"] <= 8e6 and result["dropped"] == 0,
        )


def sets():
    turns = [
        [measure("bench_scale", scene, 5000) for scene in ("absent", "no_sets")]
        for _ in range(SCALE_TURNS)
    ]
    more_us = statistics.median(on["mean_ns"] - off["mean_ns"] for on, off in turns) / 1e3
    tick_us = statistics.median(off["mean_ns"] for _, off in turns) / 1e3
    yield (
        "A tick with every role absent, against `\"auto_sets\": false`",
        "no measurable change",
        f"**{more_us:+.0f} µs** (on {tick_us:.0f} µs); "
        f"heap **{(turns[0][0]['heap'] - turns[0][1]['heap']) / 1e3:+.0f} kB**",
        None,
    )
    for scene, size, what in (("databases", 200, "databases"), ("vms", 100, "VMs")):
        turns = [
            [measure("bench_scale", scene, count) for count in (size, 10 * size)]
            for _ in range(SCALE_TURNS)
        ]
        over = statistics.median(small["cold_ns"] / small["floor_ns"] for small, _ in turns)
        small_ms = statistics.median(small["cold_ns"] for small, _ in turns) / 1e6
        yield (
            f"A set with {size} {what}",
            "at most 2 × reading its blocks and encoding",
            f"**{over:.1f} ×** ({small_ms:.2f} ms)",
            over <= 2,
        )
        cpu, heap = (
            statistics.median(large[key] / small[key] for small, large in turns)
            for key in ("cold_ns", "heap")
        )
        yield (
            f"{size} to {10 * size:,} {what}",
            "at most 12 × CPU and memory",
            f"CPU **{cpu:.1f} ×**, heap **{heap:.1f} ×**",
            max(cpu, heap) <= 12,
        )


def logs() -> Iterator[tuple[str, str, str, bool]]:
    small, large = (measure("bench_logs", megabytes) for megabytes in (1, 100))
    ratio = large["ours_ns"] / large["baseline_ns"]
    yield (
        "Counting a line of an IIS log",
        "at most 10 × finding its end with `memchr`",
        f"**{ratio:.1f} ×** ({large['ours_ns']:.0f} ns against {large['baseline_ns']:.0f} ns)",
        ratio <= 10,
    )
    yield (
        "Heap for reading 100 MB of a log",
        "no more than for 1 MB",
        f"**{large['heap'] / 1e3:.0f} KB** against {small['heap'] / 1e3:.0f} KB",
        large["heap"] <= small["heap"],
    )
