"""Questions of docs/verification.md that are put to Windows itself: no metric shows the answer.

Like test_real_server.py, these change the machine, and run only in the workflow. Where either
answer will do, the test prints a line with ANSWER.
"""

import ctypes
import json
import os
import shutil
import subprocess
import sys
from ctypes import byref, c_ulong, c_void_p
from pathlib import Path

from support import WINVITALS, run, vendor, wait_until
from support.iis import WINDOWS_FOLDER, Site
from support.real_server import ServerTest, raw_counter
from support.shells import powershell

CANT_OPEN_ANONYMOUS = 1347

# The call of read_ntfs_space, which winvitals makes only before Windows Server 2019.
ASK_NTFS = r"""
import _winapi, ctypes, pathlib, struct, sys
try:
    share_all, open_existing, backup_semantics, get_ntfs_volume_data = 7, 3, 0x2000000, 0x90064
    root = _winapi.CreateFile("C:\\", 0, share_all, 0, open_existing, backup_semantics, 0)
    data, size = ctypes.create_string_buffer(96), ctypes.c_ulong()
    if not ctypes.windll.kernel32.DeviceIoControl(
        ctypes.c_void_p(root), get_ntfs_volume_data, None, 0, data, 96, ctypes.byref(size), None
    ):
        raise ctypes.WinError()
    clusters, cluster_size = struct.unpack_from("<16xq20xI", data)
    answer = clusters * cluster_size
except OSError as error:
    answer = error
pathlib.Path(sys.argv[0]).with_name("answer").write_text(str(answer))
"""


def wordings(provider, event):
    """An event's texts in its provider's message files, under any severity and facility."""
    as_data, from_module_without_inserts = 2, 0xA00
    kernel = ctypes.WinDLL("kernel32")
    kernel.LoadLibraryExW.restype = c_void_p
    text = ctypes.create_unicode_buffer(4096)
    files = powershell(f"(Get-WinEvent -ListProvider {provider}).MessageFilePath").stdout
    for file in files.strip().split(";"):
        module = c_void_p(kernel.LoadLibraryExW(os.path.expandvars(file), None, as_data))
        for high in (0x4000, 0x8000, 0x8004, 0xB000, 0xC000, 0xC004):
            place = (from_module_without_inserts, module, c_ulong(high << 16 | event), 0)
            if kernel.FormatMessageW(*place, text, len(text), None):
                yield " ".join(text.value.split())
        kernel.FreeLibrary(module)


class Windows(ServerTest):
    def test_events_that_no_test_can_cause_have_the_meaning_and_values_that_are_assumed(self):
        for provider, event, words in (
            ("Microsoft-Windows-WAS", 5078, "ISAPI.*unhealthy.*process id of '%1'.*pool '%2'"),
            ("Tcpip", 4266, "ephemeral port.*UDP"),
            ("Srv", 2019, "nonpaged pool.*empty"),
            ("Srv", 2020, " paged pool.*empty"),
            ("Ntfs", 50, "Delayed Write Failed.*file %2"),
            ("Ntfs", 55, "corrupt.*volume %1"),
        ):
            with self.subTest(provider=provider, event=event):
                self.assertRegex("\n".join(wordings(provider, event)), words)

    def test_a_worker_counts_a_request_once_as_it_arrives_or_as_it_ends(self):
        site = Site(self)
        worker = rf"\W3SVC_W3WP({site.get()}_{site.pool})"
        total, active = rf"{worker}\Requests / Sec", rf"{worker}\Active Requests"
        for _ in range(4):
            site.get()
        wait_until(lambda: raw_counter(total) == [5], lambda: raw_counter(total))
        for _ in range(10):
            site.begin("hang")
        wait_until(lambda: raw_counter(active) == [10], lambda: raw_counter(active))
        counted = raw_counter(total, seconds=3)[-1] - 5
        print(f"ANSWER: W3SVC_W3WP has counted {counted} of 10 requests that have not ended")
        self.assertIn(counted, (0, 10))

    def test_ntfs_tells_a_virtual_account_its_size_through_the_root_folder(self):
        script, answer = self.folder / "ask.py", self.folder / "answer"
        script.write_text(ASK_NTFS)
        command = subprocess.list2cmdline([sys.executable, script])
        account = r"NT SERVICE\winvitalstest"
        run("sc.exe", "create", "winvitalstest", "binpath=", command, "obj=", account)
        self.addCleanup(run, "sc.exe", "delete", "winvitalstest")
        run("icacls", self.folder, "/grant", f"{account}:(OI)(CI)M")
        # The script is no service, so the start fails once it has ended.
        started = run("sc.exe", "start", "winvitalstest", status=None)
        self.assertTrue(answer.exists(), started.stdout)
        self.assertEqual(answer.read_text(), str(shutil.disk_usage("C:\\").total))

    def test_an_application_gets_no_token_of_the_service_from_its_pipe(self):
        kernel, security = (ctypes.WinDLL(n, use_last_error=True) for n in ("kernel32", "advapi32"))
        self.deploy({"dotnet_runtime": {}}, watch=[Path(sys.executable).stem])
        duplex, this_thread, query = 3, c_void_p(-2), 8
        name = rf"\\.\pipe\dotnet-diagnostic-{os.getpid()}"
        pipe = c_void_p(kernel.CreateNamedPipeW(name, duplex, 0, 1, 4096, 4096, 0, None))
        self.addCleanup(kernel.CloseHandle, pipe)
        size, data = c_ulong(), ctypes.create_string_buffer(4096)
        wait_until(
            lambda: kernel.PeekNamedPipe(pipe, None, 0, None, byref(size), None) and size.value,
            "the service's first message",
        )
        self.assertTrue(kernel.ReadFile(pipe, data, len(data), byref(size), None))
        self.assertTrue(security.ImpersonateNamedPipeClient(pipe))
        try:
            opened = security.OpenThreadToken(this_thread, query, True, byref(c_void_p()))
            error = ctypes.get_last_error()
        finally:
            security.RevertToSelf()
        self.assertEqual((opened, error), (0, CANT_OPEN_ANONYMOUS))


class ProviderSearch(ServerTest):
    """winvitals.exe lies in a folder that everyone can write, so it searches System32 alone."""

    def read(self, folder, by_name):
        downloads = self.folder / "downloads"
        downloads.mkdir()
        run("icacls", downloads, "/grant", "*S-1-1-0:M")
        shutil.copy(WINVITALS, downloads)
        file = folder / "winvitals_vendor.dll"
        vendor.install_provider(self, file, file.name if by_name else file)
        counters = {"read": [{"path": vendor.PATH, "metric": "test.level"}]}
        config = self.write_config({"sinks": [], "collectors": {"counters": counters}})
        options = ("--config", config, "--only", "counters", "--format", "json")
        said = run(downloads / "winvitals.exe", "once", *options, status=None)
        print(said.stderr)
        return [each["value"] for each in json.loads(said.stdout) if each["name"] == "test.level"]

    def test_a_provider_loads_by_its_full_path(self):
        self.assertEqual(self.read(self.folder, by_name=False), [vendor.VALUE])

    def test_a_provider_loads_by_its_name_from_system32(self):
        self.assertEqual(self.read(WINDOWS_FOLDER / "System32", by_name=True), [vendor.VALUE])

    def test_a_provider_does_not_load_from_beside_the_executable(self):
        self.assertEqual(self.read(self.folder / "downloads", by_name=True), [])
