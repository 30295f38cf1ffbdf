"""The os, certificates and ports collectors, on real registry keys, certificates and sockets."""

import hashlib
import json
import random
import re
import socket
import ssl
import struct
import subprocess
import time
import unittest

from support import UNDER_WINE, program, run, wait_until
from support.bindings import bind_new_certificate
from support.service import ServiceTest, processes_only

MACHINE = "HKEY_LOCAL_MACHINE"
STORES = rf"{MACHINE}\SOFTWARE\Microsoft\SystemCertificates"
HTTP = rf"{MACHINE}\SYSTEM\CurrentControlSet\Services\HTTP\Parameters"
VERSION = rf"{MACHINE}\SOFTWARE\Microsoft\Windows NT\CurrentVersion"
UPDATE = rf"{MACHINE}\SOFTWARE\Microsoft\Windows\CurrentVersion\WindowsUpdate\Auto Update"
SESSION = rf"{MACHINE}\SYSTEM\CurrentControlSet\Control\Session Manager"
DAYS = "windows_certificate.days_remaining"
BROWSER = [r"\??\C:\Program Files\Google\Chrome\Temp\old_chrome.exe", ""]
DRIVER = [r"\??\C:\Windows\Temp\a.tmp", r"!\??\C:\Windows\System32\drivers\a.sys"]

needs_wine = unittest.skipUnless(UNDER_WINE, "writes registry keys that Windows would act on")


def binary(data, kind="hex"):
    return f"{kind}:{data.hex(',')}"


def renames(paths):
    data = "".join(f"{path}\0" for path in [*paths, ""]).encode("utf-16-le")
    return {"PendingFileRenameOperations": binary(data, "hex(7)")}


def powershell(command):
    return run("powershell", "-NoProfile", "-Command", command).stdout.strip()


class Outages(ServiceTest):
    def setUp(self):
        super().setUp()
        self.keys = self.folder / "keys.reg"  # Clean-ups write it too, so its folder goes last.

    def set_registry(self, keys):
        """`keys` has values as a .reg file writes them. A key with a leading - is removed."""
        lines = ["Windows Registry Editor Version 5.00"]
        for key, values in keys.items():
            lines += [f"[{key}]", *(f'"{name}"={value}' for name, value in values.items())]
        self.keys.write_text("\n".join([*lines, ""]), "utf-16", newline="\r\n")
        run("reg", "import", self.keys)

    def certificate(self, store, subject, days, *options):
        """Its hash, and its key in the registry with the form that Windows keeps there."""
        request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days {days}"
        words = ["openssl", *request.split(), "-utf8", "-subj", subject, "-keyout", "key", *options]
        made = subprocess.run(words, cwd=self.folder, check=True, capture_output=True, text=True)
        der = ssl.PEM_cert_to_DER_cert(made.stdout)
        digest = hashlib.sha1(der).digest()
        blob = struct.pack("<3I", 3, 1, 20) + digest + struct.pack("<3I", 32, 1, len(der)) + der
        key = rf"{STORES}\{store}\Certificates\{digest.hex().upper()}"
        return binary(digest), {key: {"Blob": binary(blob)}}

    def read(self, collector, *command, **options):
        """The collector's values, by name and then its own tags' values in the tags' order."""
        config = self.write_config({"collectors": {collector: options}, "detail": "full"})
        flags = ("--config", config, "--only", collector, "--format", "ndjson")
        self.result = self.winvitals(*(command or ["once"]), *flags)
        sent = {}
        for each in map(json.loads, self.result.stdout.splitlines()):
            tags = (value for key, value in sorted(each["labels"].items()) if key != "host")
            sent[(each["name"], *tags)] = each["value"]
        return sent

    @needs_wine
    def test_an_expiring_and_a_missing_certificate_are_told_and_a_replaced_one_is_not(self):
        began = time.time()
        soon, keys = self.certificate("MY", "/O=Shop/CN=shöp.example", 9)
        unnamed, more = self.certificate(
            "WebHosting", "/", 90, "-addext", "subjectAltName=DNS:api.example"
        )
        keys |= more
        for days in (1, 365):
            keys |= self.certificate("MY", "/CN=replaced.example", days)[1]
        bindings = {
            rf"{HTTP}\SslBindingInfo\0.0.0.0:443": {
                "SslCertHash": soon,
                "SslCertStoreName": '"My"',
            },
            rf"{HTTP}\SslBindingInfo\[::]:5986": {"SslCertHash": binary(bytes(range(20)))},
            rf"{HTTP}\SslSniBindingInfo\{{0b1c2d3e-0000-4000-8000-000000000001}}": {
                "SslCertHash": unnamed,
                "SslCertStoreName": '"WebHosting"',
                "HostnamePort": '"api.example:443"',
            },
        }
        self.addCleanup(self.set_registry, {f"-{key}": {} for key in keys | bindings})
        self.set_registry(keys | bindings)

        file = self.folder / "certificates.wvcap"
        sent = self.read("certificates", "capture", file, "--count", "1", stores=["my", "Typo"])
        expected = {
            (DAYS, "0.0.0.0:443", "MY", "shöp.example"): 9,
            (DAYS, "api.example:443", "WebHosting", "api.example"): 90,
            (DAYS, "MY", "replaced.example"): 365,
            ("windows_certificate.missing", "[::]:5986"): 1,
            ("windows.certificates.missing",): 1,
        }
        self.assertCountEqual([k for k in sent if k[0].startswith("windows")], expected)
        for key, value in expected.items():
            self.assertAlmostEqual(sent[key], value, delta=(time.time() - began + 2) / 86400)
        replayed = self.winvitals("replay", file, "--format", "ndjson")
        self.assertEqual(replayed.stdout, self.result.stdout)
        self.assertRegex(self.result.stderr, r"5986 is not in the store.* ipport=\[::\]:5986`")
        self.assertRegex(self.result.stderr, r"shöp.example, bound to 0.0.0.0:443, has 9.0 days")
        self.assertIn('no certificate store "Typo"', self.result.stderr)
        self.assertNotIn("replaced.example", self.result.stderr)
        run("reg", "query", rf"{STORES}\Typo", status=1)

    @needs_wine
    def test_a_pending_reboot_a_new_build_and_ports_running_out_reach_why(self):
        def pending():
            found = self.metrics.find("windows.os.reboot_pending")
            return {m.labels["reason"]: m.value for m in found}

        undo = {VERSION: {"UBR": "-"}, SESSION: {"PendingFileRenameOperations": "-"}}
        undo[rf"-{UPDATE}\RebootRequired"] = {}
        self.addCleanup(self.set_registry, undo)
        self.set_registry(undo | {VERSION: {"UBR": "dword:00000a8c"}, SESSION: renames(BROWSER)})
        first = random.randrange(10000, 30000)  # Below the ports that Linux hands out.
        holder = self.start(program("hold_connections"), 500, first)
        holder.wait_for_output("ready")
        self.metrics = self.receiver()
        settings = processes_only(self.metrics, watch=["hold_connections"])
        ports = {"dynamic_range": f"{first}-{first + 549}", "refresh": "1h", "timeout": "2m"}
        settings["collectors"] |= {"os": {"refresh": "200ms"}, "ports": ports, "incidents": {}}
        settings["collectors"]["processes"] = False
        self.start_service(settings)

        # Linux may skip or repeat some rows while other sockets come and go.
        own = {"process_name": "hold_connections", "timeout": 120}
        connections = self.metrics.wait_for("windows.tcp.connections", state="established", **own)
        self.assertAlmostEqual(connections[0].value, 500, delta=50)
        held = self.metrics.wait_for("windows.tcp.dynamic_ports.held", **own)[0].value
        self.assertTrue(450 <= held <= 500, held)
        self.metrics.wait_for("windows.tcp.dynamic_ports.limit", value=550)
        self.metrics.wait_for("winvitals.incidents", kind="low_ports", value=1)
        holder.kill()
        build = self.metrics.wait_for("windows.os.info")[0].labels["build"]
        self.assertRegex(build, r"^\d+\.2700$")
        quiet = dict.fromkeys(("servicing", "update", "file_renames", "renamed"), 0)
        wait_until(lambda: pending() == quiet, pending)

        self.set_registry({rf"{UPDATE}\RebootRequired": {}, SESSION: renames(BROWSER + DRIVER)})
        wait_until(lambda: pending() == quiet | {"update": 1, "file_renames": 1}, pending)
        self.winvitals("stop")
        self.set_registry({VERSION: {"UBR": "dword:00000aca"}})
        self.winvitals("start")
        updated = build.replace(".2700", ".2762")
        self.metrics.wait_for("windows.os.info", build=updated)

        def why():
            return " ".join(run(self.installed / "winvitals.exe", "why").stdout.split())

        # Not after a stop, which does not wait long for a busy disk.
        wait_until(lambda: f"Windows' build changed: from {build} to {updated}" in why(), why, 30)
        words = why()
        self.assertIn("The host was running out of TCP ports", words)
        self.assertIn(f"{held:.0f} of them by hold_connections (pid", words)
        self.assertRegex(words, rf"holder: process hold_connections, pid \d+, ports {held:.0f}")

    def test_the_dynamic_range_and_bound_sockets_agree_with_windows(self):
        self.require_real_windows("Wine has neither the range nor a list of bound sockets")
        for _ in range(50):
            self.enterContext(socket.socket()).bind(("127.0.0.1", 0))
        first, count = map(int, re.findall(r": (\d+)", powershell("netsh int ipv4 show dyn tcp")))
        ports = set(range(first, first + count))
        excluded = powershell("netsh int ipv4 show excludedportrange tcp")
        for low, high in re.findall(r"(?m)^ *(\d+) +(\d+)", excluded):
            ports -= set(range(int(low), int(high) + 1))
        sent = self.read("ports")
        self.assertEqual(sent["windows.tcp.dynamic_ports.limit",], len(ports))
        self.assertGreaterEqual(sent["windows.tcp.dynamic_ports.in_use",], 50)
        self.assertGreaterEqual(sent["windows.tcp.connections", "bound"], 50)

    def test_the_build_agrees_with_windows(self):
        self.require_real_windows("Wine has no revision and no edition")
        build = re.search(r"\d+\.\d+\.(\d+\.\d+)", run("cmd", "/c", "ver").stdout)[1]
        edition = powershell("(Get-WindowsEdition -Online).Edition")
        self.assertIn(("windows.os.info", build, edition), self.read("os"))

    def test_bindings_that_netsh_makes_are_found(self):
        self.require_real_windows("Wine has no HTTP.sys to write its own registry keys")
        bindings = bind_new_certificate(self, days=9)
        sent = self.read("certificates")
        for name in bindings:
            self.assertAlmostEqual(sent[DAYS, name, "MY", "winvitals.test"], 9, delta=0.1)
