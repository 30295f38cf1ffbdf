// Puts one stand-in before each listed Windows call, which fails it or passes it on. All can share
// their code, since on x64 every argument and result of theirs travels as a 64-bit word.
#include "faults/windows/calls.h"

#include "faults/allocation.h"
#include "support/windows/fake_calls.h"

#include <windows.h>

#include <errno.h>
#include <stdarg.h>
#include <stdint.h>

// What a call returns when it fails.
#define ZERO UINT64_C(0)
#define INVALID UINT64_MAX
#define CODE ((uint64_t)ERROR_NO_SYSTEM_RESOURCES)
#define STATUS UINT64_C(0xC000009A) // STATUS_INSUFFICIENT_RESOURCES
#define RESULT UINT64_C(0x8007000E) // E_OUTOFMEMORY

typedef enum role {
    PLAIN,
    OPENS,
    CLOSES, // It is never failed.
    COUNTS, // Even when it fails, it sets the count that its fourth argument may point to.
    WIDENS, // libuv measures a path and then converts it, and takes the second call on trust.
} role;

// clang-format off
#define CALLS(row) \
    row(_beginthreadex, ZERO, PLAIN) \
    row(_open_osfhandle, INVALID, PLAIN) \
    row(_wfopen, ZERO, PLAIN) \
    row(_wfullpath, ZERO, PLAIN) \
    row(_wrmdir, INVALID, PLAIN) \
    row(bind, INVALID, PLAIN) \
    row(CertCloseStore, ZERO, CLOSES) \
    row(CertGetCertificateContextProperty, ZERO, PLAIN) \
    row(CertOpenStore, ZERO, OPENS) \
    row(ChangeServiceConfig2W, ZERO, PLAIN) \
    row(ChangeServiceConfigW, ZERO, PLAIN) \
    row(CheckTokenMembership, ZERO, PLAIN) \
    row(CloseServiceHandle, ZERO, CLOSES) \
    row(CommandLineToArgvW, ZERO, PLAIN) \
    row(connect, INVALID, PLAIN) \
    row(ControlService, ZERO, PLAIN) \
    row(ControlTraceW, CODE, PLAIN) \
    row(ConvertSidToStringSidW, ZERO, PLAIN) \
    row(ConvertStringSidToSidW, ZERO, PLAIN) \
    row(CopyFileW, ZERO, PLAIN) \
    row(CreateDirectoryW, ZERO, PLAIN) \
    row(CreateEventW, ZERO, PLAIN) \
    row(CreateFileA, INVALID, PLAIN) \
    row(CreateFileW, INVALID, PLAIN) \
    row(CreateIoCompletionPort, ZERO, PLAIN) \
    row(CreateNamedPipeA, INVALID, PLAIN) \
    row(CreateProcessW, ZERO, PLAIN) \
    row(CreateServiceW, ZERO, OPENS) \
    row(CreateThread, ZERO, PLAIN) \
    row(CreateToolhelp32Snapshot, INVALID, PLAIN) \
    row(CreateWellKnownSid, ZERO, PLAIN) \
    row(CreateXmlReader, RESULT, PLAIN) \
    row(DeleteFileW, ZERO, PLAIN) \
    row(DeleteService, ZERO, PLAIN) \
    row(DeviceIoControl, ZERO, PLAIN) \
    row(EnableTraceEx2, CODE, PLAIN) \
    row(EnumServicesStatusExW, ZERO, PLAIN) \
    row(FindFirstVolumeW, INVALID, OPENS) \
    row(FindNextVolumeW, ZERO, PLAIN) \
    row(FindVolumeClose, ZERO, CLOSES) \
    row(FlushFileBuffers, ZERO, PLAIN) \
    row(FormatMessageW, ZERO, PLAIN) \
    row(FreeAddrInfoW, ZERO, CLOSES) \
    row(FreeMibTable, ZERO, CLOSES) \
    row(GetActiveProcessorCount, ZERO, PLAIN) \
    row(GetActiveProcessorGroupCount, ZERO, PLAIN) \
    row(GetAddrInfoW, CODE, OPENS) \
    row(GetComputerNameExW, ZERO, PLAIN) \
    row(GetDiskFreeSpaceExW, ZERO, PLAIN) \
    row(GetDriveTypeW, ZERO, PLAIN) \
    row(GetExitCodeProcess, ZERO, PLAIN) \
    row(GetExtendedTcpTable, CODE, PLAIN) \
    row(GetFileAttributesExW, ZERO, PLAIN) \
    row(GetFileAttributesW, INVALID, PLAIN) \
    row(GetFileInformationByHandle, ZERO, PLAIN) \
    row(GetFileInformationByHandleEx, ZERO, PLAIN) \
    row(GetFileSizeEx, ZERO, PLAIN) \
    row(GetFileType, ZERO, PLAIN) \
    row(GetIfEntry2, CODE, PLAIN) \
    row(GetIfTable2Ex, CODE, OPENS) \
    row(GetModuleFileNameW, ZERO, PLAIN) \
    row(GetNamedPipeServerProcessId, ZERO, PLAIN) \
    row(GetNamedSecurityInfoW, CODE, PLAIN) \
    row(GetNumaAvailableMemoryNodeEx, ZERO, PLAIN) \
    row(GetNumaHighestNodeNumber, ZERO, PLAIN) \
    row(getpeername, INVALID, PLAIN) \
    row(GetProcAddress, ZERO, PLAIN) \
    row(GetProcessAffinityMask, ZERO, PLAIN) \
    row(GetProcessGroupAffinity, ZERO, PLAIN) \
    row(GetProcessHandleCount, ZERO, PLAIN) \
    row(GetProcessId, ZERO, PLAIN) \
    row(GetProcessIdOfThread, ZERO, PLAIN) \
    row(GetProcessTimes, ZERO, PLAIN) \
    row(GetSecurityInfo, CODE, PLAIN) \
    row(getsockname, INVALID, PLAIN) \
    row(getsockopt, INVALID, PLAIN) \
    row(GetSystemDirectoryW, ZERO, PLAIN) \
    row(GetTcpStatisticsEx, CODE, PLAIN) \
    row(GetThreadGroupAffinity, ZERO, PLAIN) \
    row(GetTokenInformation, ZERO, PLAIN) \
    row(GetVolumePathNamesForVolumeNameW, ZERO, PLAIN) \
    row(GlobalMemoryStatusEx, ZERO, PLAIN) \
    row(ioctlsocket, INVALID, PLAIN) \
    row(IsProcessInJob, ZERO, PLAIN) \
    row(K32EnumPageFilesW, ZERO, PLAIN) \
    row(K32GetMappedFileNameW, ZERO, PLAIN) \
    row(K32GetProcessMemoryInfo, ZERO, PLAIN) \
    row(LoadLibraryExW, ZERO, PLAIN) \
    row(LookupAccountSidW, ZERO, PLAIN) \
    row(MoveFileExW, ZERO, PLAIN) \
    row(MultiByteToWideChar, ZERO, WIDENS) \
    row(NetLocalGroupAddMembers, CODE, PLAIN) \
    row(NetLocalGroupDelMembers, CODE, PLAIN) \
    row(NtQueryInformationProcess, STATUS, PLAIN) \
    row(NtQueryInformationThread, STATUS, PLAIN) \
    row(NtQueryObject, STATUS, PLAIN) \
    row(NtQuerySystemInformation, STATUS, PLAIN) \
    row(NtQuerySystemInformationEx, STATUS, PLAIN) \
    row(OpenJobObjectW, ZERO, PLAIN) \
    row(OpenProcess, ZERO, PLAIN) \
    row(OpenProcessToken, ZERO, PLAIN) \
    row(OpenSCManagerW, ZERO, OPENS) \
    row(OpenServiceW, ZERO, OPENS) \
    row(OpenThread, ZERO, PLAIN) \
    row(OpenTraceW, INVALID, PLAIN) \
    row(PdhAddEnglishCounterW, CODE, PLAIN) \
    row(PdhCloseQuery, CODE, CLOSES) \
    row(PdhCollectQueryData, CODE, PLAIN) \
    row(PdhGetCounterTimeBase, CODE, PLAIN) \
    row(PdhGetFormattedCounterValue, CODE, PLAIN) \
    row(PdhGetRawCounterValue, CODE, PLAIN) \
    row(PdhOpenQueryW, CODE, OPENS) \
    row(QueryFullProcessImageNameW, ZERO, PLAIN) \
    row(PssCaptureSnapshot, CODE, PLAIN) \
    row(PssWalkMarkerCreate, CODE, PLAIN) \
    row(PssWalkSnapshot, CODE, PLAIN) \
    row(QueryInformationJobObject, ZERO, PLAIN) \
    row(QueryServiceConfig2W, ZERO, PLAIN) \
    row(QueryServiceConfigW, ZERO, PLAIN) \
    row(QueryServiceStatusEx, ZERO, PLAIN) \
    row(ReadFile, ZERO, COUNTS) \
    row(ReadProcessMemory, ZERO, PLAIN) \
    row(recv, INVALID, PLAIN) \
    row(RegCreateKeyExW, CODE, PLAIN) \
    row(RegDeleteKeyW, CODE, PLAIN) \
    row(RegDeleteTreeW, CODE, PLAIN) \
    row(RegEnumKeyW, CODE, PLAIN) \
    row(RegGetValueW, CODE, PLAIN) \
    row(RegisterEventSourceW, ZERO, PLAIN) \
    row(RegisterServiceCtrlHandlerExW, ZERO, PLAIN) \
    row(RegOpenKeyExW, CODE, PLAIN) \
    row(RegQueryInfoKeyW, CODE, PLAIN) \
    row(RegQueryValueExW, CODE, PLAIN) \
    row(RegSetKeyValueW, CODE, PLAIN) \
    row(RegSetValueExW, CODE, PLAIN) \
    row(ReportEventW, ZERO, PLAIN) \
    row(send, INVALID, PLAIN) \
    row(SetEntriesInAclW, CODE, PLAIN) \
    row(SetFileAttributesW, ZERO, PLAIN) \
    row(SetFileCompletionNotificationModes, ZERO, PLAIN) \
    row(SetHandleInformation, ZERO, PLAIN) \
    row(SetSecurityInfo, CODE, PLAIN) \
    row(SetServiceStatus, ZERO, PLAIN) \
    row(setsockopt, INVALID, PLAIN) \
    row(SHCreateMemStream, ZERO, PLAIN) \
    row(SHGetFolderPathW, RESULT, PLAIN) \
    row(shutdown, INVALID, PLAIN) \
    row(socket, INVALID, PLAIN) \
    row(StartServiceW, ZERO, PLAIN) \
    row(StartTraceW, CODE, PLAIN) \
    row(Thread32First, ZERO, PLAIN) \
    row(Thread32Next, ZERO, PLAIN) \
    row(VirtualQueryEx, ZERO, PLAIN) \
    row(WideCharToMultiByte, ZERO, PLAIN) \
    row(WinHttpAddRequestHeaders, ZERO, PLAIN) \
    row(WinHttpCloseHandle, ZERO, CLOSES) \
    row(WinHttpConnect, ZERO, OPENS) \
    row(WinHttpOpen, ZERO, OPENS) \
    row(WinHttpOpenRequest, ZERO, OPENS) \
    row(WinHttpQueryHeaders, ZERO, PLAIN) \
    row(WinHttpQueryOption, ZERO, PLAIN) \
    row(WinHttpReadData, ZERO, PLAIN) \
    row(WinHttpReceiveResponse, ZERO, PLAIN) \
    row(WinHttpSendRequest, ZERO, PLAIN) \
    row(WinHttpSetOption, ZERO, PLAIN) \
    row(WinHttpSetStatusCallback, INVALID, PLAIN) \
    row(WinHttpSetTimeouts, ZERO, PLAIN) \
    row(WriteFile, ZERO, COUNTS) \
    row(WSARecv, INVALID, PLAIN) \
    row(WSARecvFrom, INVALID, PLAIN) \
    row(WSASend, INVALID, PLAIN) \
    row(WSASocketW, INVALID, PLAIN)
// clang-format on

enum { MAX_ARGUMENTS = 13 };

typedef uint64_t widest_function(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                                 uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                                 uint64_t);

typedef struct call {
    const char *name;
    uint64_t failure;
    role role;
    wv_fake_call_function fake; // One that was there before, to pass the call on to.
} call;

static int open_objects;

// Reading more arguments than were given takes words from the caller's frame, which go unused.
static uint64_t fail_or_pass_on(const call *self, uint64_t first, va_list rest) {
    uint64_t word[MAX_ARGUMENTS] = {first};
    for (size_t i = 1; i < MAX_ARGUMENTS; i++) {
        word[i] = va_arg(rest, uint64_t);
    }
    const bool is_spared =
        self->role == CLOSES || (self->role == WIDENS && (int)word[3] == -1 && word[4]);
    if (!is_spared && wv_fails_now(self->name)) {
        if (self->role == COUNTS && word[3]) {
            *(DWORD *)(uintptr_t)word[3] = 0; // NOLINT(performance-no-int-to-ptr)
        }
        errno = ENOMEM;
        SetLastError(ERROR_NO_SYSTEM_RESOURCES);
        return self->failure;
    }
    widest_function *const next =
        (widest_function *)(self->fake ? self->fake : wv_fake_call_real(self->name));
    wv_hold_faults(true);
    const uint64_t result = next(word[0], word[1], word[2], word[3], word[4], word[5], word[6],
                                 word[7], word[8], word[9], word[10], word[11], word[12]);
    wv_hold_faults(false);
    if (self->role == CLOSES) {
        open_objects--;
    } else if (self->role == OPENS) {
        open_objects += self->failure == CODE ? (uint32_t)result == 0 : result != self->failure;
    }
    return result;
}

#define DEFINE(function, failure, role)                                                            \
    static call call_##function = {#function, failure, role, NULL};                                \
    static uint64_t before_##function(uint64_t first, ...) {                                       \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        const uint64_t result = fail_or_pass_on(&call_##function, first, rest);                    \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }
CALLS(DEFINE)

static void install(call *self, wv_fake_call_function before) {
    if (wv_fake_call_current(self->name) != before) {
        self->fake = wv_fake_call_current(self->name);
        wv_fake_call_set(self->name, before);
    }
}

void wv_fail_windows_calls_too(void) {
#define INSTALL(function, failure, role)                                                           \
    install(&call_##function, (wv_fake_call_function)before_##function);
    CALLS(INSTALL)
}

uintptr_t wv_this_thread(void) {
    return GetCurrentThreadId();
}

int wv_open_windows_objects(void) {
    return open_objects;
}
