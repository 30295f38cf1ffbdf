"""Real bindings of HTTP.sys, made with netsh until the test ends. For real Windows only."""

from .process import run

_STORE = r"Cert:\LocalMachine\My"
# Windows' own PowerShell, which has the module PKI.
_SHELL = ("powershell", "-NoProfile", "-Command")


def bind(test, kind, name, *options):
    owner = "appid={0b1c2d3e-0000-4000-8000-000000000001}"
    run("netsh", "http", "add", "sslcert", f"{kind}={name}", owner, *options)
    test.addCleanup(run, "netsh", "http", "delete", "sslcert", f"{kind}={name}")


def bind_new_certificate(test, days):
    """One for winvitals.test, to an address and to a host name. Returns those bindings' names."""
    make = f"New-SelfSignedCertificate -DnsName winvitals.test -CertStoreLocation {_STORE}"
    make += f" -NotAfter (Get-Date).AddDays({days})"
    thumbprint = run(*_SHELL, f"({make}).Thumbprint").stdout.strip()
    test.addCleanup(run, *_SHELL, rf"Remove-Item {_STORE}\{thumbprint} -DeleteKey")
    bindings = {"ipport": "127.0.0.1:18443", "hostnameport": "winvitals.test:18443"}
    for kind, name in bindings.items():
        bind(test, kind, name, f"certhash={thumbprint}", "certstorename=MY")
    return list(bindings.values())
