"""A third party's counter provider on real Windows, installed as Microsoft describes.

Those in tests/providers make up for a fault of Wine's, and have no names.
"""

from .process import run

PATH, VALUE = r"\Winvitals Vendor\Level", 37
_NAME = "WinvitalsVendor"
_KEY = rf"HKLM\SYSTEM\CurrentControlSet\Services\{_NAME}"
_FILES = {
    "vendor.h": "#define VENDOR 0\n#define LEVEL 2\n",
    "vendor.ini": f"""[info]
drivername={_NAME}
symbolfile=vendor.h
[objects]
VENDOR_009_NAME=Winvitals Vendor
[languages]
009=English
[text]
VENDOR_009_NAME=Winvitals Vendor
VENDOR_009_HELP=Made by a test.
LEVEL_009_NAME=Level
LEVEL_009_HELP=A constant.
""",
    "vendor.c": """#include <windows.h>
#include <winperf.h>
#include "vendor.h"

static const struct {
    PERF_OBJECT_TYPE object;
    PERF_COUNTER_DEFINITION counter;
    PERF_COUNTER_BLOCK block;
    DWORD value;
} answer = {
    {.TotalByteLength = sizeof answer, .HeaderLength = sizeof answer.object,
     .DefinitionLength = sizeof answer.object + sizeof answer.counter,
     .ObjectNameTitleIndex = FIRST + VENDOR, .NumCounters = 1, .NumInstances = PERF_NO_INSTANCES},
    {.ByteLength = sizeof answer.counter, .CounterNameTitleIndex = FIRST + LEVEL,
     .CounterType = PERF_COUNTER_RAWCOUNT, .CounterSize = 4, .CounterOffset = 4},
    {.ByteLength = 8},
    VALUE,
};

DWORD WINAPI Open(wchar_t *linkage) { return ERROR_SUCCESS; }
DWORD WINAPI Close(void) { return ERROR_SUCCESS; }
DWORD WINAPI Collect(wchar_t *query, char **data, DWORD *size, DWORD *count) {
    *count = *size >= sizeof answer;
    *size = *count * sizeof answer;
    memcpy(*data, &answer, *size);
    *data += *size;
    return *count ? ERROR_SUCCESS : ERROR_MORE_DATA;
}
""",
}


def install_provider(test, file, library):
    """Builds the DLL as `file`, and registers it as `library` until `test` ends."""
    key = rf"{_KEY}\Performance"
    for name, text in _FILES.items():
        (test.folder / name).write_text(text)
    test.addCleanup(run, "reg", "delete", _KEY, "/f")
    values = {"Library": library, "Open": "Open", "Collect": "Collect", "Close": "Close"}
    for name, value in values.items():
        run("reg", "add", key, "/v", name, "/d", value, "/f")
    run("lodctr", "vendor.ini", cwd=test.folder)
    test.addCleanup(run, "unlodctr", _NAME)
    first = run("reg", "query", key, "/v", "First Counter").stdout.split()[-1]
    options = ("-shared", f"-DFIRST={first}", f"-DVALUE={VALUE}", "-o", "built.dll")
    run("gcc", "vendor.c", *options, cwd=test.folder)
    file.write_bytes((test.folder / "built.dll").read_bytes())
    test.addCleanup(_remove, file)


def _remove(file):
    # Any other reader of counters may have loaded it, and then it can only be renamed.
    try:
        file.unlink()
    except PermissionError:
        file.rename(file.with_suffix(".removed"))
