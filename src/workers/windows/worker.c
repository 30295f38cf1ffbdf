// A worker needs nothing here to die with the agent: libuv puts each child in a job that does that.
#include "base/encoding.h"
#include "base/windows/system.h"
#include "workers/process.h"
#include "workers/serve.h"

#include <winternl.h>
#include <psapi.h>
#include <stdlib.h>

// LdrRegisterDllNotification is documented, but is in no header.
enum { DLL_WAS_LOADED = 1 };

typedef struct dll_notification {
    ULONG flags;
    const UNICODE_STRING *full_name;
} dll_notification;

typedef void NTAPI dll_observer(ULONG reason, const dll_notification *data, void *context);
typedef NTSTATUS NTAPI register_dll_observer(ULONG flags, dll_observer *observer, void *context,
                                             void **cookie);

static void (*module_listener)(const char *path);

static void NTAPI on_dll(ULONG reason, const dll_notification *data, void *context) {
    (void)context;
    if (reason == DLL_WAS_LOADED) {
        wv_buffer path = {0};
        wv_buffer_add_utf16(&path, data->full_name->Buffer, data->full_name->Length);
        module_listener(wv_buffer_text(&path));
        wv_buffer_free(&path);
    }
}

// Otherwise Windows Error Reporting would keep a crashed worker alive, and it would seem to hang.
static LONG WINAPI on_crash(EXCEPTION_POINTERS *exception) {
    (void)TerminateProcess(GetCurrentProcess(), exception->ExceptionRecord->ExceptionCode);
    return EXCEPTION_EXECUTE_HANDLER;
}

// Ctrl+C reaches every process on the console; the agent decides when its workers end.
static BOOL WINAPI on_console_event(DWORD event) {
    (void)event;
    return TRUE;
}

// libuv starts nothing while PATH is missing or empty, even by its full name.
void wv_spawner_prepare(void) {
    char value[1];
    size_t size = sizeof value;
    if (uv_os_getenv("PATH", value, &size) != UV_ENOBUFS) {
        (void)uv_os_setenv("PATH", ";");
    }
}

void *wv_child_adopt(uv_pid_t pid) {
    return OpenProcess(PROCESS_TERMINATE | SYNCHRONIZE, FALSE, (DWORD)pid);
}

void wv_child_kill(void *child) {
    (void)TerminateProcess(child, 1);
}

bool wv_child_has_ended(void *child) {
    return WaitForSingleObject(child, 0) != WAIT_TIMEOUT;
}

void wv_child_release(void *child) {
    if (child) {
        (void)CloseHandle(child);
    }
}

bool wv_worker_prepare(void (*on_module)(const char *path)) {
    (void)SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
    (void)SetUnhandledExceptionFilter(on_crash);
    (void)SetConsoleCtrlHandler(on_console_event, TRUE);
    module_listener = on_module;
    register_dll_observer *const observe =
        (register_dll_observer *)wv_system_function(L"ntdll.dll", "LdrRegisterDllNotification");
    void *cookie = NULL;
    if (observe) {
        (void)observe(0, on_dll, NULL, &cookie);
    }
    // A process that a provider starts must not keep the pipe open.
    return SetHandleInformation(uv_get_osfhandle(WV_WORKER_DESCRIPTOR), HANDLE_FLAG_INHERIT, 0);
}

wv_footprint wv_worker_footprint(void) {
    PROCESS_MEMORY_COUNTERS memory = {0};
    DWORD handles = 0;
    (void)GetProcessMemoryInfo(GetCurrentProcess(), &memory, sizeof memory);
    (void)GetProcessHandleCount(GetCurrentProcess(), &handles);
    return (wv_footprint){.private_bytes = memory.PagefileUsage, .handles = handles};
}

_Noreturn void wv_worker_exit(void) {
    (void)TerminateProcess(GetCurrentProcess(), 0);
    _Exit(0);
}
