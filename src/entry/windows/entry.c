#include "entry/entry.h"

#include "base/windows/system.h"
#include "base/windows/wide.h"

#include <stdio.h>
#include <stdlib.h>

int wmain(int argc, wchar_t **wide_argv);

// Windows' own DLLs load others by name too, and would look beside the executable first.
static bool restrict_dll_search(bool is_worker) {
    const wchar_t *const folders = is_worker ? _wgetenv(WV_DLL_PATH_VARIABLE) : NULL;
    if (folders) {
        // The folder that is given to SetDllDirectoryW is searched in place of the current one.
        wchar_t system32[MAX_PATH];
        return GetSystemDirectoryW(system32, MAX_PATH) && SetDllDirectoryW(system32) &&
               SetEnvironmentVariableW(L"PATH", folders);
    }
    // A value that this process inherited must not reach its workers.
    (void)SetEnvironmentVariableW(WV_DLL_PATH_VARIABLE, NULL);
    return SetDefaultDllDirectories(LOAD_LIBRARY_SEARCH_SYSTEM32);
}

// A service has no console to share, so Windows starts a conhost.exe for each worker. It must go
// before libuv sets itself up, which opens a console for good and starts a thread to watch it.
static void leave_unused_console(void) {
    DWORD mode = 0;
    if (!GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode)) {
        (void)FreeConsole();
    }
}

// The arguments live as long as the process, as main's do.
int wmain(int argc, wchar_t **wide_argv) {
    const bool is_worker = argc > 1 && wcscmp(wide_argv[1], L"worker") == 0;
    if (is_worker) {
        leave_unused_console();
    }
    if (!restrict_dll_search(is_worker)) {
        fputs("winvitals: cannot restrict the search for DLLs to System32\n", stderr);
        return EXIT_FAILURE;
    }
    static char **argv;
    argv = calloc((size_t)argc + 1, sizeof *argv);
    bool is_converted = argv != NULL;
    for (int i = 0; is_converted && i < argc; i++) {
        wv_buffer text = {0};
        wv_buffer_add_wide(&text, wide_argv[i]);
        wv_buffer_add_char(&text, '\0');
        argv[i] = (char *)text.data;
        is_converted = !text.failed;
    }
    if (!is_converted) {
        fputs("winvitals: out of memory while reading the command line\n", stderr);
        return EXIT_FAILURE;
    }
    return wv_main(argc, argv);
}
