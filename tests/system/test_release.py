"""scripts/release, on the executable under test: its files, their signatures, and its refusals."""

import hashlib
import http.server
import re
import shutil
import subprocess
import tempfile
import threading
import unittest
import zipfile
from pathlib import Path

from support import ROOT, WINVITALS, SystemTest, run
from support.manual import broken_links
from support.packages import msi_table, require_wixl

URL = "https://downloads.example/latest"
PASSWORD = "a pässword"
FOLDER = NAME = None


def release(output, *options, **settings):
    given = ("--publisher", "O'Test: & Co", "--url", f"{URL}/", "--executable", WINVITALS)
    script = ROOT / "scripts" / "release"
    return run(script, *given, "--output", output, *options, host=True, **settings)


def setUpModule():
    global FOLDER, NAME
    require_wixl()
    holder = tempfile.TemporaryDirectory(prefix="winvitals release ")
    unittest.addModuleCleanup(holder.cleanup)
    FOLDER = Path(holder.name)
    NAME = "winvitals-%s-x64" % re.search(r"\d+\.\d+\.\d+", run(WINVITALS, "--version").stdout)[0]
    release(FOLDER)


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def msi_property(folder, name):
    return msi_table(folder / f"{NAME}.msi", "Property")[name]["Value"]


class ReleaseTest(SystemTest):
    def unpack(self, archive):
        with zipfile.ZipFile(archive) as opened:
            opened.extractall(self.folder / "unpacked")
        return self.folder / "unpacked"

    def assert_checksums_hold(self, folder):
        lines = (folder / "SHA256SUMS").read_text().splitlines()
        files = [path for path in folder.iterdir() if path.name != "SHA256SUMS"]
        self.assertCountEqual(lines, [f"{sha256(path)}  {path.name}" for path in files])
        manifest = (folder / "OTestCo.winvitals.installer.yaml").read_text()
        self.assertIn(f"InstallerSha256: '{sha256(folder / f'{NAME}.msi').upper()}'", manifest)


class Files(ReleaseTest):
    def test_the_checksums_and_the_manifest_describe_the_files(self):
        self.assert_checksums_hold(FOLDER)
        manifests = "".join(path.read_text() for path in FOLDER.glob("*.yaml"))
        version = msi_property(FOLDER, "ProductVersion")
        self.assertEqual(manifests.count(f"'OTestCo.winvitals'\nPackageVersion: {version}\n"), 3)
        self.assertIn(f"InstallerUrl: '{URL}/{NAME}.msi'", manifests)
        self.assertIn("Publisher: 'O''Test: & Co'", manifests)
        for code in ("ProductCode", "UpgradeCode"):
            self.assertRegex(msi_property(FOLDER, code), r"^\{\w{8}(-\w{4}){3}-\w{12}\}$")
            self.assertIn(f"{code}: '{msi_property(FOLDER, code)}'", manifests)

    def test_another_run_gives_the_same_bytes(self):
        release(self.folder, env={"TZ": "Asia/Tokyo"})
        self.assertEqual(*((each / "SHA256SUMS").read_text() for each in (FOLDER, self.folder)))

    def test_the_zip_has_the_executable_and_a_manual_whose_links_work(self):
        folder = self.unpack(FOLDER / f"{NAME}.zip")
        self.assertEqual(sha256(folder / "winvitals.exe"), sha256(WINVITALS))
        self.assertEqual(sha256(folder / "LICENSE.txt"), sha256(ROOT / "LICENSE"))
        self.assertEqual(broken_links(folder), [])
        page = (folder / "docs" / "fleet.md").read_text(encoding="utf-8")
        self.assertIn("[examples/fleet](../examples/fleet)", page)

    def test_the_symbols_are_those_of_the_executable(self):
        symbols = self.unpack(FOLDER / f"{NAME}-symbols.zip") / "winvitals.debug"

        def tool(name, *arguments):
            return subprocess.check_output([f"x86_64-w64-mingw32-{name}", *arguments], text=True)

        start = re.search(r"start address (\w+)", tool("objdump", "-f", WINVITALS))[1]
        self.assertIn("mainCRTStartup", tool("addr2line", "-f", "-e", symbols, start))
        self.assertFalse(b"wv_install_plan_make" in WINVITALS.read_bytes())

    def test_a_wrong_input_is_named_and_nothing_is_written(self):
        versions = (NAME.split("-")[1].encode("utf-16-le"), "0.1.0".encode("utf-16-le"))
        older = self.write_config(WINVITALS.read_bytes().replace(*versions), "older.exe")
        output = self.folder / "output"
        for option, value, said in (
            ("--url", "http://downloads.example", "https://"),
            ("--url", "https://me:secret@downloads.example", "a user"),
            ("--publisher", "two\nlines", "one line"),
            ("--certificate", self.folder / "absent.pfx", "cannot read"),
            ("--timestamp", "http://127.0.0.1", "need --certificate"),
            ("--output", FOLDER, "not empty"),
            ("--executable", older, "is not winvitals"),
        ):
            self.assertIn(said, release(output, option, value, status=1).stderr)
        self.assertFalse(output.exists())


class Signing(ReleaseTest):
    def setUp(self):
        if not shutil.which("osslsigncode"):
            self.skipTest("osslsigncode is not installed")
        self.make_certificate("signer", "codeSigning")
        files = ("-in", "signer.pem", "-inkey", "signer.key", "-out", "signer.pfx")
        self.openssl("pkcs12", "-export", "-passout", "stdin", *files, input=PASSWORD.encode())
        self.output = self.folder / "signed"

    def openssl(self, *arguments, input=None):
        options = {"cwd": self.folder, "input": input, "check": True, "capture_output": True}
        return subprocess.run(["openssl", *arguments], **options).stdout

    def make_certificate(self, name, usage):
        key = ("-newkey", "rsa:2048", "-nodes", "-keyout", f"{name}.key", "-out", f"{name}.pem")
        extension = ("-addext", f"extendedKeyUsage=critical,{usage}")
        self.openssl("req", "-x509", "-days", "2", "-subj", f"/CN={name}", *key, *extension)

    def start_time_stamp_server(self):
        self.make_certificate("clock", "timeStamping")
        settings = """[tsa]\ndefault_tsa=ours\n[ours]\nserial=serial\ndefault_policy=1.2.3.4
            signer_cert=clock.pem\nsigner_key=clock.key\nsigner_digest=sha256\ndigests=sha256"""
        self.write_config(settings, "tsa.conf")
        reply = ("ts", "-reply", "-config", "tsa.conf", "-queryfile", "query")

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(request):
                query = request.rfile.read(int(request.headers["Content-Length"]))
                self.write_config(query, "query")
                stamp = self.openssl(*reply)
                request.send_response_only(200)
                request.send_header("Content-Type", "application/timestamp-reply")
                request.send_header("Content-Length", len(stamp))
                request.end_headers()
                request.wfile.write(stamp)

        server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}/"

    def sign(self, password, *options, status=0):
        files = ("--certificate", self.folder / "signer.pfx")
        files += ("--password-file", self.write_config(password, "password.txt"))
        return release(self.output, *files, *options, status=status, env={"no_proxy": "127.0.0.1"})

    def verify(self, file, status=0):
        trusted = ("-CAfile", self.folder / "signer.pem", "-TSA-CAfile", self.folder / "clock.pem")
        return run("osslsigncode", "verify", *trusted, "-in", file, host=True, status=status).stdout

    def test_the_msi_and_every_program_in_it_and_in_the_zip_are_signed_and_stamped(self):
        self.sign(f"{PASSWORD}\r\n", "--timestamp", self.start_time_stamp_server())
        msi = self.output / f"{NAME}.msi"
        setup = subprocess.check_output(["msiinfo", "extract", msi, "Binary.Setup"])
        run("msiextract", "-C", self.folder / "msi", msi, host=True)
        (installed,) = (self.folder / "msi").rglob("winvitals.exe")
        zipped = self.unpack(self.output / f"{NAME}.zip") / "winvitals.exe"
        self.assertEqual(sha256(installed), sha256(zipped))
        for file in (msi, zipped, self.write_config(setup, "setup.exe")):
            self.assertIn("Timestamp Server Signature verification: ok", self.verify(file))
        self.verify(FOLDER / f"{NAME}.msi", status=1)
        self.assert_checksums_hold(self.output)
        self.assertIn("winvitals", run(zipped, "--version").stdout)
        # Windows would take the signed build for the unsigned one, and not install it.
        self.assertNotEqual(*(msi_property(each, "ProductCode") for each in (FOLDER, self.output)))

    def test_a_wrong_password_makes_no_release(self):
        said = self.sign("hunter2", status=1).stderr
        self.assertIn("cannot sign", said)
        self.assertNotIn("hunter2", said)
        self.assertFalse(self.output.exists())
