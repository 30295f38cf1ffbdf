"""A small ASP.NET site on real IIS, on loopback. It misbehaves on request."""

import http.client
import os
import shutil
import socket
import uuid
from pathlib import Path

from .process import PATIENCE, run
from .servers import free_port

WINDOWS_FOLDER = Path(os.environ.get("SystemRoot", r"C:\Windows"))
HOST_CONFIG = WINDOWS_FOLDER / "System32" / "inetsrv" / "config" / "applicationHost.config"
ENDED_THREADS = 50
PAGE = """<%@ Page Language="C#" EnableSessionState="false" %>
<%@ Import Namespace="System.Runtime.InteropServices" %>
<%@ Import Namespace="System.Threading" %>
<script runat="server">
[DllImport("kernel32.dll")] static extern int GetCurrentThreadId();
[DllImport("kernel32.dll")] static extern IntPtr OpenThread(int access, bool inherit, int id);

static void LeakOwnHandle() { OpenThread(0x100000, false, GetCurrentThreadId()); }

void Page_Load(object sender, EventArgs e) {
    switch (Request.QueryString["do"]) {
    case "fail": Response.StatusCode = 500; break;
    case "hang": Server.ScriptTimeout = 600; Thread.Sleep(600000); break;
    case "slow": Thread.Sleep(1000); break;
    case "throttle": System.Web.Hosting.HostingEnvironment.MaxConcurrentRequestsPerCPU = 1; break;
    case "collect": GC.Collect(); break;
    case "leak":
        for (int i = 0; i < ENDED_THREADS; i++) {
            Thread thread = new Thread(LeakOwnHandle);
            thread.Start();
            thread.Join();
        }
        break;
    }
    Response.Write(System.Diagnostics.Process.GetCurrentProcess().Id);
}
</script>""".replace("ENDED_THREADS", str(ENDED_THREADS))


def appcmd(*arguments, **options):
    return run(WINDOWS_FOLDER / "System32" / "inetsrv" / "appcmd.exe", *arguments, **options)


def add_site(test, name, binding, folder):
    appcmd("add", "site", f"/name:{name}", f"/bindings:{binding}", f"/physicalPath:{folder}")
    test.addCleanup(appcmd, "delete", "site", name)


class Site:
    """Has a pool of its own, and the application /shop. Gone when `test` ends."""

    def __init__(self, test, workers=1):
        self._test = test
        mark = uuid.uuid4().hex[:6]
        self.name, self.pool, self.port = f"site-{mark}.example", f"Pool{mark}", free_port()
        self.tags = {"site": self.name, "app": "/shop", "app_pool": self.pool}
        self.folder = WINDOWS_FOLDER.parent / "inetpub" / self.name
        shop = self.folder / "shop"
        shop.mkdir(parents=True)
        test.addCleanup(shutil.rmtree, self.folder, ignore_errors=True)
        (shop / "default.aspx").write_text(PAGE)

        model = (f"maxProcesses:{workers}", "pingingEnabled:false", "shutdownTimeLimit:00:00:05")
        appcmd("add", "apppool", f"/name:{self.pool}", *(f"/processModel.{each}" for each in model))
        test.addCleanup(appcmd, "delete", "apppool", self.pool)
        add_site(test, self.name, f"http/127.0.0.1:{self.port}:", self.folder)
        appcmd("add", "app", f"/site.name:{self.name}", "/path:/shop", f"/physicalPath:{shop}")
        for path in ("/", "/shop"):
            appcmd("set", "app", self.name + path, f"/applicationPool:{self.pool}")

    def add_core_app(self):
        """The SDK's empty ASP.NET Core application, as /core and inside the same worker."""
        source, core = self.folder / "hello", self.folder / "core"
        run("dotnet", "new", "web", "--no-restore", "--output", source, timeout=300)
        run("dotnet", "publish", source, "--output", core, "--disable-build-servers", timeout=300)
        appcmd("add", "app", f"/site.name:{self.name}", "/path:/core", f"/physicalPath:{core}")
        appcmd("set", "app", f"{self.name}/core", f"/applicationPool:{self.pool}")

    def get(self, action="", status=200, page="shop/default.aspx"):
        """Returns the page's text, which is the pid of the worker."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request("GET", f"/{page}?do={action}")
            reply = connection.getresponse()
            text = reply.read().decode(errors="replace")
        finally:
            connection.close()
        assert reply.status == status, f"{reply.status}: {text}"
        return text.strip()

    def begin(self, action=""):
        """Sends a request, and does not wait for its answer."""
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        self._test.addCleanup(connection.close)
        request = f"GET /shop/default.aspx?do={action} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"
        connection.sendall(request.encode())
