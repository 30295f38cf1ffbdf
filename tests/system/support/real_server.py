"""The base class of tests that change a real Windows Server, and Windows' own view of a counter."""

import json
import os
import unittest
from pathlib import Path

from .packages import MsiTest
from .process import PATIENCE, run, wait_until
from .service import FOLDER
from .shells import powershell
from .target import host_path, target_path

PACKAGES = os.environ.get("WINVITALS_PACKAGES")


def raw_counter(path, seconds=1):
    """The raw values that Get-Counter reads, one for each second."""
    script = f"(Get-Counter '{path}' -MaxSamples {seconds}).CounterSamples.RawValue"
    return [int(value) for value in powershell(script).stdout.split()]


@unittest.skipUnless(PACKAGES, "needs a throw-away Windows Server with IIS: see ci.yml")
class ServerTest(MsiTest):
    def setUp(self):
        # What a failed test left behind must not make the others skip themselves.
        self.installed = host_path(FOLDER)
        self.remove_installation()
        self.addCleanup(self.remove_installation)

    def deploy(self, collectors=None, watch=("w3wp",), **properties):
        self.metrics = self.receiver()
        settings = {"interval": "2s", "detail": "full", "log": {"file": True}, "watch": watch}
        settings |= {"collectors": collectors or {}, "sinks": [self.metrics.sink()]}
        config = target_path(self.write_config(settings))
        self.install_quoting(Path(PACKAGES, "winvitals.msi"), CONFIG=config, **properties)
        self.addCleanup(lambda: print(self.service_log()))
        self.settle()

    def settle(self):
        """Waits for three more ticks."""
        seen = len(self.metrics.find("winvitals.running"))
        self.metrics.wait_for("winvitals.running", count=seen + 3)

    def command(self, *arguments, **options):
        return run(self.installed / "winvitals.exe", *arguments, **options)

    def result(self, *arguments, **options):
        return json.loads(self.command(*arguments, "--format", "json", **options).stdout)

    def wait_for_change(self, kind, subject, timeout=PATIENCE):
        """Returns the detail of that entry in the timeline of `why`."""

        def told():
            return {(each["kind"], each["subject"]): each for each in self.result("why")["changes"]}

        change = wait_until(lambda: self.settle() or told().get((kind, subject)), told, timeout)
        return change["detail"]

    def wait_for_at_least(self, least, name, **labels):
        def values():
            return self.metrics.values(name, **labels)

        wait_until(lambda: max(values(), default=0) >= least, lambda: f"{name}: {values()}")

    def forget_earlier(self, name, **labels):
        """Lets a count take in what has happened so far, and then begins anew."""
        self.metrics.clear()
        self.metrics.wait_for(name, count=6, **labels)
        self.metrics.clear()

    def assert_counted(self, expected, name, **labels):
        def total():
            return sum(self.metrics.values(name, **labels))

        wait_until(lambda: total() >= expected, lambda: f"{expected} of {name}, not {total()}")
        self.settle()
        self.assertEqual(total(), expected, name)
