"""What `dotnet_runtime` costs the agent and the applications. It yields rows as product.py does."""

import re
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from product import BASELINE, MB, Stage
from support.dotnet import Shop, assembly
from support.process import wait_until

APPLICATIONS = 20
CONTROLS = 3
INTERVAL_SECONDS = 10
WARM_TICKS = 3  # Sooner, the applications still work off their start.
TICKS = 3
WATCH = [{"label": "shop", "name": "dotnet", "command_line": "*Shop.dll*watched*"}]


def use_of(shop: Shop) -> tuple[int, ...]:
    """CPU time in nanoseconds, private KiB, and threads."""
    status = Path(f"/proc/{shop.process.pid}/status").read_text()
    kib, threads = re.findall(r"(?:RssAnon|Threads):\s*(\d+)", status)
    return time.clock_gettime_ns(~shop.process.pid << 3 | 2), int(kib), int(threads)


def start_serving(stage: Stage, role: str) -> Shop:
    shop: Shop = stage.enter_context(Shop(arguments=[role]))
    shop.serve()
    shop.request(10)
    return shop


def dotnet() -> Iterator[tuple[str, str, str, bool | None]]:
    with Stage() as stage:
        roles = ["watched"] * APPLICATIONS + ["control"] * CONTROLS
        assembly()
        with ThreadPoolExecutor(4) as starters:
            shops = list(starters.map(lambda role: start_serving(stage, role), roles))
        off, on = stage.receiver(), stage.receiver()
        settings = {"interval": f"{INTERVAL_SECONDS}s", "watch": WATCH}
        # One after the other: first ticks that meet are slow, and leave a spare worker behind.
        control = stage.agent([off], **settings)
        off.wait_for("winvitals.running")
        families = [
            control,
            stage.agent([on], collectors={"dotnet_runtime": True}, **settings),
            stage.start(BASELINE, "pair"),
        ]
        wait_until(lambda: on.find("windows.dotnet.requests"), "the first counters")
        for index, shop in enumerate(shops):
            assert ("System.Runtime" in shop.state()["enabled"]) == (index < APPLICATIONS)
        time.sleep(WARM_TICKS * INTERVAL_SECONDS)
        began, before = time.monotonic(), [use_of(shop) for shop in shops]
        readings = []
        while time.monotonic() - began < TICKS * INTERVAL_SECONDS:
            readings.append([each.private_bytes() for each in families])
            time.sleep(1)
        ticks, after = (time.monotonic() - began) / INTERVAL_SECONDS, list(map(use_of, shops))

    # The middle reading, since some sources have a worker for a moment.
    without, with_it, idle = (sorted(each, key=sum)[len(each) // 2] for each in zip(*readings))
    assert len(without) >= 2 and len(idle) == 2, (without, idle)
    added = (sum(with_it) - sum(without)) / MB
    beyond = added - min(idle) / MB
    workers = len(with_it) - len(without)
    yield (
        f"Private memory and workers that reading {APPLICATIONS} .NET applications adds",
        "at most 3 MB and one worker",
        f"**{added:.1f} MB** and **{workers}** ({beyond:.1f} MB beyond an idle libuv worker)",
        added <= 3 and workers <= 1,
    )
    uses = [((b[0] - a[0]) / ticks / 1e6, b[1] * 1024 / MB, b[2]) for a, b in zip(before, after)]
    for column, (what, unit) in enumerate(
        [("CPU for a tick", " ms"), ("Private memory", " MB"), ("Threads", "")]
    ):
        read = statistics.median(use[column] for use in uses[:APPLICATIONS])
        unread = statistics.median(use[column] for use in uses[APPLICATIONS:])
        yield (
            f"{what} that being read adds to an idle web application",
            "",
            f"**{read - unread:.1f}{unit}** ({read:.1f} against {unread:.1f})",
            None,
        )
