// Each allocation and Windows call of every source fails in turn. The source then gives an error,
// or its usual answer, or one that says less; it keeps nothing open, and the next fetch is whole.
#include <winsock2.h>

#include <ws2tcpip.h>

#include <iphlpapi.h>

#include "base/windows/system.h"

#include "faults/allocation.h"
#include "faults/windows/calls.h"
#include "formats/certificates.h"
#include "formats/memory.h"
#include "formats/pdh_samples.h"
#include "formats/probes.h"
#include "formats/process_list.h"
#include "formats/process_snapshot.h"
#include "formats/record.h"
#include "formats/rundown.h"
#include "formats/textfile.h"
#include "sources/source.h"
#include "sources/windows/open_process.h"
#include "support/heap.h"
#include "support/open_handles.h"
#include "support/test.h"
#include "support/windows/fake_calls.h"
#include "support/windows/fake_etw.h"
#include "support/windows/fake_event_log.h"
#include "support/windows/fake_pss.h"
#include "support/windows/fake_scheduler.h"
#include "winvitals/metric.h"

#include <inttypes.h>
#include <psapi.h>
#include <wincrypt.h>

// A real server has hundreds of services, whose calls only repeat those for the first few.
enum { MAX_TURNS = 400 };

#define STAMP_CALLS "RegOpenKeyExW RegQueryInfoKeyW"
#define JOB_NAME "winvitals-faults"
#define REGISTRY_KEY L"Software\\winvitals-faults"
#define ERROR_LOG L"LogFiles\\HTTPERR\\httperr1.log"
#define IIS_FILE L"inetsrv\\config\\applicationHost.config"

typedef struct trial {
    const char *source;
    const char *argument;
    bool is_live;                          // Its numbers change from one fetch to the next.
    bool reads_registry;                   // It is given one that has a counter provider.
    bool has_groups;                       // The host has two processor groups.
    bool lacks_snapshots;                  // As Wine does. Such trials come last.
    const char *optional;                  // The calls without which it may leave something out.
    const char *aside;                     // The calls that a live answer does not rest on.
    bool (*admits)(const wv_buffer *data); // Whether an answer says in its own way what it lacks.
    const char *tuning;
} trial;

static wv_process_argument self;
static char own_pid[16], command_line[64], adapter[32], volume[MAX_PATH];
static wchar_t first_folder[MAX_PATH], scratch[MAX_PATH];
static wv_etw_machine *etw;
static HANDLE job;
static HKEY registry;
static WORD groups = 1;

static bool rundown_is_partial(const wv_buffer *data) {
    return wv_rundown_read_flags(&(wv_reader){.data = data->data, .size = data->size}) != 0;
}

static bool pdh_sample_is_unset(const wv_buffer *data) {
    wv_pdh_sample sample;
    return wv_pdh_sample_next(&(wv_reader){.data = data->data, .size = data->size}, &sample) &&
           (sample.status != 0 || sample.time_base == 0);
}

static bool processors_are_unknown(const wv_buffer *data) {
    wv_memory_status status;
    return wv_memory_status_read(data->data, data->size, &status) && status.processors == 0;
}

static bool store_is_unread(const wv_buffer *data) {
    wv_reader list = {.data = data->data, .size = data->size};
    wv_certificate_entry last = {0};
    while (wv_certificate_entry_next(&list, &last)) {
    }
    return last.kind == WV_UNREAD_STORE;
}

static char tcp_probe[64];
static SOCKET listener;

static bool probe_was_not_made(const wv_buffer *data) {
    uint64_t outcome = 0;
    return wv_values_read(&(wv_reader){.data = data->data, .size = data->size}, &outcome, 1) &&
           outcome == WV_PROBE_NOT_MADE;
}

static bool folder_is_refused(const wv_buffer *data) {
    return *wv_read_text_field(&(wv_reader){.data = data->data, .size = data->size}) != '\0';
}

static bool file_is_refused(const wv_buffer *data) {
    return wv_load_u32(data->data) == WV_TEXTFILE_UNTRUSTED;
}

// A source without a row is tried with no argument, and must give an error whenever a call fails.
static const trial trials[] = {
    {"adapter_list", .argument = ""},
    {"adapter_traffic", adapter, .is_live = true},
    {"certificates", "My\n", .reads_registry = true, .admits = store_is_unread},
    {"clr_rundown", WV_RUNDOWN_CONSOLE_SESSION, .admits = rundown_is_partial},
    {"command_line", .argument = command_line},
    {"counter_block", "238", true, .aside = STAMP_CALLS},
    {"counter_block", "1846", true,
     .aside = STAMP_CALLS " RegEnumKeyW RegGetValueW realloc WideCharToMultiByte"},
    {"counter_manifests", "", .reads_registry = true,
     .optional = "RegOpenKeyExW RegEnumKeyW RegGetValueW"},
    {"counter_names", .argument = "english"},
    {"counter_objects", .argument = "live"},
    {"counter_objects", "registered", .reads_registry = true,
     .optional = "RegOpenKeyExW RegEnumKeyW RegGetValueW"},
    {"counter_providers", "", .reads_registry = true},
    {"counter_stamp", .argument = ""},
    {"dotnet_pipes", .argument = "4 8 "},
    {"events", .argument = "System\n0\t0\tDisk\t"},
    {"exit_codes", .argument = self.text},
    {"handle_snapshot", .argument = self.text},
    {"handle_table", own_pid, .is_live = true},
    {"iis_config", .argument = ""},
    {"iis_logs", "", true, .aside = "LoadLibraryExW GetProcAddress"},
    {"job_object", JOB_NAME, .optional = "QueryInformationJobObject"},
    {"memory_status", "", true, .optional = "NtQuerySystemInformation",
     .admits = processors_are_unknown},
    {"numa_nodes", "", true, .optional = "GetNumaAvailableMemoryNodeEx"},
    {"os_state", .argument = ""},
    {"page_files", .argument = ""},
    {"pdh_samples", "\\Processor(_Total)\\% Processor Time", true, .admits = pdh_sample_is_unset},
    {"probes", "", true, .aside = "getsockopt", .admits = probe_was_not_made, .tuning = tcp_probe},
    {"process_confinement", self.text,
     .optional = "IsProcessInJob GetProcessAffinityMask QueryFullProcessImageNameW"},
    {"process_confinement", self.text, .has_groups = true,
     .optional =
         "IsProcessInJob GetProcessAffinityMask GetProcessGroupAffinity GetActiveProcessorCount QueryFullProcessImageNameW"},
    {"processor_times", "", .is_live = true},
    {"processor_times", "", .has_groups = true},
    {"program_file", .argument = self.text},
    {"registry_entry", .argument = "HKLM\\SOFTWARE\\Microsoft\\Windows NT\\CurrentVersion\\*"},
    {"service_list", .argument = ""},
    {"service_startup", "", .optional = "OpenServiceW QueryServiceConfigW QueryServiceConfig2W"},
    {"service_startup", "EventLog",
     .optional = "OpenServiceW QueryServiceConfigW QueryServiceConfig2W"},
    {"tasks", .argument = "Microsoft/*\n"},
    {"tcp_statistics", .argument = ""},
    {"tcp_table", "1024-65535", .optional = "LoadLibraryExW GetProcAddress"},
    {"textfile_list", "metrics", .admits = folder_is_refused, .tuning = "a.json"},
    {"textfile", "metrics\\a.prom", .admits = file_is_refused, .tuning = "a.json"},
    {"thread_details", self.text,
     .optional = "VirtualQueryEx K32GetMappedFileNameW LoadLibraryExW GetProcAddress"},
    {"thread_snapshot", .argument = self.text},
    {"tls_bindings", "", .reads_registry = true},
    {"volume_list", .argument = ""},
    {"volume_mount", volume, .optional = "GetDriveTypeW"},
    {"volume_usage", volume, true, .optional = "GetDiskFreeSpaceExW CreateFileW DeviceIoControl",
     .aside = "LoadLibraryExW GetProcAddress"},
    {"thread_details", self.text, .lacks_snapshots = true,
     .optional = "VirtualQueryEx K32GetMappedFileNameW OpenThread GetThreadGroupAffinity "
                 "NtQueryInformationThread Thread32First Thread32Next GetProcessIdOfThread"},
};

typedef struct outcome {
    uint32_t error;
    wv_buffer data;
} outcome;

// The source reads the file again only when its time has changed.
static void write_iis_file(void) {
    static const char text[] = "<configuration><system.applicationHost><applicationPools>"
                               "<add name='A'/></applicationPools><sites><site name='S' id='1'>"
                               "<application path='/' applicationPool='A'/></site></sites>"
                               "</system.applicationHost></configuration>";
    static FILETIME written = {0, 0x01D00000};
    written.dwHighDateTime++;
    HANDLE file = CreateFileW(IIS_FILE, GENERIC_WRITE, 0, NULL, CREATE_ALWAYS, 0, NULL);
    DWORD size = 0;
    ck_assert(WriteFile(file, text, sizeof text - 1, &size, NULL) &&
              SetFileTime(file, NULL, NULL, &written) && CloseHandle(file));
}

// With SIZE_MAX, nothing fails.
static outcome fetch(const trial *each, size_t successes) {
    if (strncmp(each->source, "iis_", 4) == 0) {
        write_iis_file();
    }
    const bool is_rundown = strcmp(each->source, WV_SOURCE_RUNDOWN) == 0;
    wv_fetch request = {.argument = each->argument,
                        .tuning = is_rundown     ? "0 1 600000"
                                  : each->tuning ? each->tuning
                                                 : ""};
    request.budget_ms = each->tuning ? 60000 : 0;
    if (strcmp(each->source, "events") == 0) {
        request.tuning = "1 0 0 0 0 0 "; // The log has been cleared since.
    }
    wv_fail_allocation_after(successes);
    const uint32_t error = wv_source_fetch(wv_source_find(each->source), &request).error;
    (void)wv_stop_failing_allocation();
    if (strcmp(each->source, "exit_codes") == 0) { // It holds the process until it is not named.
        (void)wv_source_fetch(wv_source_find(each->source), &(wv_fetch){.argument = ""});
    }
    return (outcome){error, request.data};
}

// Of an answer's bytes, those that are not part of a WV_NOT_GIVEN.
static size_t count_given(const wv_buffer *data) {
    size_t given = data->size;
    for (size_t at = 0; at + sizeof(uint64_t) <= data->size; at++) {
        if (wv_load_u64(data->data + at) == WV_NOT_GIVEN) {
            given -= sizeof(uint64_t);
            at += sizeof(uint64_t) - 1;
        }
    }
    return given;
}

// Every byte is the usual one, or with `may_lack` belongs to a number that is not given.
static bool agrees(const wv_buffer *data, const wv_buffer *usual, bool may_lack) {
    bool is_alike = data->size == usual->size;
    for (size_t i = 0; is_alike && i < data->size; i++) {
        is_alike = data->data[i] == usual->data[i] || (may_lack && data->data[i] == UINT8_MAX);
    }
    return is_alike;
}

static bool is_honest(const trial *each, const char *failed, const wv_buffer *data,
                      const wv_buffer *usual) {
    const bool is_optional = each->optional && strstr(each->optional, failed);
    if (each->admits && each->admits(data) && !each->admits(usual)) {
        return true;
    }
    if (each->aside && strstr(each->aside, failed)) {
        return data->size == usual->size;
    }
    if (each->is_live || data->size < usual->size) {
        return is_optional && count_given(data) < count_given(usual);
    }
    return agrees(data, usual, is_optional);
}

// Its connection is kept until a list fails.
static void leave_service_manager(void) {
    (void)fetch(&(trial){"service_list", ""}, 0);
}

// Returns whether the fetch came as far as the failure.
static bool fail_one(const trial *each, size_t successes, const wv_buffer *usual) {
    const size_t heap = wv_test_heap_in_use();
    outcome got = fetch(each, successes);
    const char *const failed = wv_failed_call();
    const bool is_right = !failed || got.error || is_honest(each, failed, &got.data, usual);
    wv_buffer_free(&got.data);
    outcome next = fetch(each, SIZE_MAX);
    const bool has_recovered = !next.error && (each->is_live || agrees(&next.data, usual, false));
    wv_buffer_free(&next.data);
    leave_service_manager();
    const bool has_leaked = wv_test_heap_in_use() != heap || wv_open_windows_objects() != 0 ||
                            wv_pss.snapshots + wv_pss.markers != 0 || etw->open_consumers != 0 ||
                            wv_fake_etw_session_count() != 0 || wv_fake_event_handles() != 0 ||
                            wv_fake_task_objects() != 0;
    ck_assert_msg(is_right && has_recovered && !has_leaked,
                  "%s \"%s\", %s failing after %u calls:%s%s%s", each->source, each->argument,
                  failed ? failed : "nothing", (unsigned)successes,
                  is_right ? "" : " a wrong answer", has_recovered ? "" : " it lasts",
                  has_leaked ? " a leak" : "");
    return failed != NULL;
}

static void run_trial(const trial *each) {
    RegOverridePredefKey(HKEY_LOCAL_MACHINE, each->reads_registry ? registry : NULL);
    groups = each->has_groups ? 2 : 1;
    if (each->lacks_snapshots) {
        wv_fake_call_install("PssCaptureSnapshot", NULL);
    }
    outcome usual = fetch(each, SIZE_MAX);
    ck_assert_msg(!usual.error, "%s gives error %" PRIu32 "; does it need a row in `trials`?",
                  each->source, usual.error);
    leave_service_manager();
    const size_t handles = wv_test_open_handles();
    size_t turns = 0;
    while (turns < MAX_TURNS && fail_one(each, turns, &usual.data)) {
        turns++;
    }
    printf("%s: %zu failures\n", each->source, turns);
    ck_assert_uint_gt(turns, 0);
    // A probe's thread may still be ending, with the handle that Winsock gave it.
    for (int i = 0; i < 1000 && wv_test_open_handles() > handles; i++) {
        SleepEx(10, FALSE);
    }
    ck_assert_uint_le(wv_test_open_handles(), handles);
    wv_buffer_free(&usual.data);
}

START_TEST(no_failure_gives_a_wrong_value_or_leaks_or_lasts) {
    run_trial(&trials[_i]);
}
END_TEST

START_TEST(a_source_without_a_row_fails_whole) {
    for (const wv_source *const *source = wv_sources; *source; source++) {
        // It keeps its pipes from one fetch to the next. See test_faults_dotnet_source.
        bool has_row = (*source)->isolation == WV_IN_RESIDENT_WORKER;
        for (size_t i = 0; i < WV_COUNT_OF(trials); i++) {
            has_row |= strcmp(trials[i].source, (*source)->name) == 0;
        }
        // These need a .NET process, which that suite plays.
        has_row |= strstr("managed_stacks dotnet_version", (*source)->name) != NULL;
        if (!has_row) {
            run_trial(&(trial){(*source)->name, "", .is_live = true});
        }
    }
}
END_TEST

static UINT WINAPI scratch_as_system_folder(wchar_t *folder, UINT size) {
    return (UINT)wcslen(lstrcpynW(folder, scratch, (int)size));
}

static BOOL WINAPI list_one_page_file(PENUM_PAGE_FILE_CALLBACKW visit, void *context) {
    ENUM_PAGE_FILE_INFORMATION file = {.cb = sizeof file, .TotalSize = 1000, .TotalInUse = 10};
    wv_hold_faults(false); // The visitor is the source's own code.
    const BOOL result = visit(context, &file, L"C:\\pagefile.sys");
    wv_hold_faults(true);
    return result;
}

// For calls that Wine lacks, whose results start as zeros, and for Sleep.
static BOOL WINAPI succeed(void) {
    return TRUE;
}

// The snapshot stand-in dates its threads by this clock.
static void WINAPI get_still_time(FILETIME *time) {
    *time = (FILETIME){0, 0x01D00000};
}

static DWORD WINAPI get_tcp_totals(MIB_TCPSTATS *totals, ULONG family) {
    totals->dwInSegs = totals->dwNumConns = family;
    return 0;
}

static DWORD WINAPI get_tcp_table(MIB_TCPTABLE_OWNER_PID *table, const DWORD *size, BOOL sorted,
                                  ULONG family) {
    (void)size, (void)sorted;
    table->dwNumEntries = family == AF_INET ? 2 : 0;
    MIB_TCPROW_OWNER_PID *const rows = table->table;
    rows[0] = (MIB_TCPROW_OWNER_PID){MIB_TCP_STATE_ESTAB, .dwLocalPort = 0xC0, .dwOwningPid = 8};
    rows[1] = (MIB_TCPROW_OWNER_PID){MIB_TCP_STATE_TIME_WAIT, .dwLocalPort = 0xC1};
    return 0;
}

static DWORD WINAPI get_port_range(DWORD store, const void *module, DWORD object, const void *key,
                                   DWORD key_size, DWORD part, void *data) {
    (void)store, (void)module, (void)object, (void)key, (void)key_size, (void)part;
    memcpy(data, (const BYTE[]){0xC0, 0, 0, 0x40}, 4);
    return 0;
}

static DWORD WINAPI list_nothing(void) {
    return 0;
}

static HRESULT WINAPI get_space(const wchar_t *root, void *space) {
    memset(space, 1, 96);
    return root ? S_OK : E_POINTER;
}

static WORD WINAPI count_groups(void) {
    return groups;
}

static DWORD WINAPI count_processors(WORD group) {
    typedef DWORD WINAPI real(WORD);
    return groups > 1 ? 3 : ((real *)wv_fake_call_real("GetActiveProcessorCount"))(group);
}

static BOOL WINAPI list_groups(HANDLE process, USHORT *count, USHORT *numbers) {
    (void)process;
    for (*count = 0; *count < groups; ++*count) {
        numbers[*count] = *count;
    }
    return TRUE;
}

static LONG WINAPI query_group(int kind, const USHORT *group, ULONG group_size, void *times,
                               ULONG size, ULONG *used) {
    (void)kind, (void)group_size;
    memset(times, *group + 1, size);
    *used = size;
    return 0;
}

static void make_registry(void) {
    static const wchar_t provider[] = L"SYSTEM\\CurrentControlSet\\Services\\A\\Performance";
    const DWORD first = 9000;
    ck_assert(!RegCreateKeyW(HKEY_CURRENT_USER, REGISTRY_KEY, &registry));
    ck_assert(
        !RegSetKeyValueW(registry, provider, L"First Counter", REG_DWORD, &first, sizeof first));
    ck_assert(
        !RegSetKeyValueW(registry, provider, L"Object List", REG_SZ, L"9002", sizeof L"9002"));
    ck_assert(!RegSetKeyValueW(registry, provider, L"Library", REG_SZ, L"a.dll", sizeof L"a.dll"));
}

// A binding, and a store with the least that passes for a certificate: no key, and no signature.
static void make_certificate(void) {
#define ALGORITHM "\x30\x03\x06\x01\x2A"
#define NAME "\x30\x0C\x31\x0A\x30\x08\x06\x03\x55\x04\x03\x13\x01x"
#define TIME "\x17\x0D\x33\x30\x30\x31\x30\x31\x30\x30\x30\x30\x30\x30Z"
    static const BYTE der[] =
        "\x30\x5A\x30\x4F\x02\x01\x01" ALGORITHM NAME "\x30\x1E" TIME TIME NAME "\x30\x09" ALGORITHM
        "\x03\x02\0\0" ALGORITHM "\x03\x02\0\0";
    typedef BOOL WINAPI add_function(HCERTSTORE, DWORD, const BYTE *, DWORD, DWORD, void *);
    typedef HCERTSTORE WINAPI open_function(LPCSTR, DWORD, HCRYPTPROV_LEGACY, DWORD, const void *);
    typedef BOOL WINAPI close_function(HCERTSTORE, DWORD);
#define CRYPT32(type, name) ((type *)wv_system_function(L"crypt32.dll", name))
    open_function *const open_store = CRYPT32(open_function, "CertOpenStore");
    RegOverridePredefKey(HKEY_LOCAL_MACHINE, registry);
    HCERTSTORE store =
        open_store(CERT_STORE_PROV_SYSTEM_W, 0, 0, CERT_SYSTEM_STORE_LOCAL_MACHINE, L"MY");
    ck_assert(CRYPT32(add_function, "CertAddEncodedCertificateToStore")(
        store, X509_ASN_ENCODING, der, sizeof der - 1, CERT_STORE_ADD_REPLACE_EXISTING, NULL));
    ck_assert(CRYPT32(close_function, "CertCloseStore")(store, 0));
    RegOverridePredefKey(HKEY_LOCAL_MACHINE, NULL);
    ck_assert(!RegSetKeyValueW(
        registry,
        L"SYSTEM\\CurrentControlSet\\Services\\HTTP\\Parameters\\SslBindingInfo\\0.0.0.0:443",
        L"SslCertHash", REG_BINARY, der, 20));
}

static void find_arguments(void) {
    FILETIME times[4];
    ck_assert(GetProcessTimes(GetCurrentProcess(), &times[0], &times[1], &times[2], &times[3]));
    self = wv_process_argument_of(GetCurrentProcessId(), wv_filetime_value(times[0]));
    (void)snprintf(own_pid, sizeof own_pid, "%lu", GetCurrentProcessId());
    (void)snprintf(command_line, sizeof command_line, "%.40s 8:*faults*", self.text);
    ck_assert(GetVolumeNameForVolumeMountPointA("C:\\", volume, sizeof volume));
    outcome list = fetch(&trials[0], SIZE_MAX);
    uint64_t luid = 0;
    (void)wv_named_values_next(&(wv_reader){.data = list.data.data, .size = list.data.size}, &luid,
                               1);
    (void)snprintf(adapter, sizeof adapter, "%" PRIu64, luid);
    wv_buffer_free(&list.data);
}

// For `textfile` and `probes`.
static void make_file_and_port(void) {
    FILE *const file = CreateDirectoryW(L"metrics", NULL) ? fopen("metrics\\a.prom", "wb") : NULL;
    ck_assert(file && fputs("# HELP a A.\na{k=\"v\"} 1", file) >= 0 && fclose(file) == 0);
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int size = sizeof address;
    ck_assert(WSAStartup(MAKEWORD(2, 2), &(WSADATA){0}) == 0);
    listener = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, SOMAXCONN) &&
              !getsockname(listener, (struct sockaddr *)&address, &size));
    (void)snprintf(tcp_probe, sizeof tcp_probe, "1 20000 0 0 127.0.0.1:%u",
                   ntohs(address.sin_port));
}

static void set_up(void) {
    static const wv_test_clr_event events[] = {
        {.pid = 10, .id = WV_TEST_INIT},
        {.pid = 10, .id = WV_TEST_DOMAIN, .name = "shop", .domain_id = 1},
        {.pid = 10, .id = WV_TEST_COMPLETE},
    };
    GetCurrentDirectoryW(MAX_PATH, first_folder);
    ck_assert(GetTempFileNameW(first_folder, L"iis", 0, scratch) && DeleteFileW(scratch));
    ck_assert(CreateDirectoryW(scratch, NULL) && SetCurrentDirectoryW(scratch));
    ck_assert(CreateDirectoryW(L"inetsrv", NULL) && CreateDirectoryW(L"inetsrv\\config", NULL));
    ck_assert(CreateDirectoryW(L"LogFiles", NULL) && CreateDirectoryW(L"LogFiles\\HTTPERR", NULL));
    FILE *const log = _wfopen(ERROR_LOG, L"wb");
    ck_assert(log && fputs("#Fields: s-reason\r\n", log) >= 0 && fclose(log) == 0);
    job = CreateJobObjectW(NULL, L"" JOB_NAME);
    make_registry();
    make_certificate();
    make_file_and_port();
    find_arguments();
    etw = wv_fake_etw_install();
    etw->events = events;
    etw->event_count = WV_COUNT_OF(events);
    wv_fake_event_log_install(wv_fails_now);
    wv_fake_event_write("System", "Service Control Manager", 7023, "Print Spooler|%%5|#Spooler");
    wv_fake_event_write("System", "Disk", 7, "\\Device\\Harddisk0\\DR0");
    wv_fake_scheduler_install(wv_fails_now);
    wv_fake_pss_install();
    wv_pss = (wv_fake_pss){.live = 4,
                           .terminated = 1,
                           .events = 3,
                           .files = 2,
                           .types_need_names = true,
                           .start_address = GetModuleHandleW(NULL)};
    wv_fake_call_install("GetSystemDirectoryW", scratch_as_system_folder);
    wv_fake_call_install("K32EnumPageFilesW", list_one_page_file);
    wv_fake_call_install("GetSystemTimeAsFileTime", get_still_time);
    wv_fake_call_install("GetTcpStatisticsEx", get_tcp_totals);
    wv_fake_call_install("GetExtendedTcpTable", get_tcp_table);
    wv_fake_call_install("NsiGetParameter", get_port_range);
    wv_fake_call_install("NsiAllocateAndGetTable", list_nothing);
    wv_fake_call_install("InternalGetBoundTcpEndpointTable", list_nothing);
    wv_fake_call_install("InternalGetBoundTcp6EndpointTable", list_nothing);
    wv_fake_call_install("GetDiskSpaceInformationW", get_space);
    wv_fake_call_install("GetNumaAvailableMemoryNodeEx", succeed);
    wv_fake_call_install("GetActiveProcessorGroupCount", count_groups);
    wv_fake_call_install("GetActiveProcessorCount", count_processors);
    wv_fake_call_install("NtQuerySystemInformationEx", query_group);
    wv_fake_call_install("GetProcessGroupAffinity", list_groups);
    wv_fake_call_install("DeviceIoControl", succeed);
    wv_fake_call_install("Sleep", succeed);
    wv_fake_call_install("WaitNamedPipeW", succeed);
    wv_fail_windows_calls_too();
}

static void tear_down(void) {
    RegCloseKey(registry);
    RegDeleteTreeW(HKEY_CURRENT_USER, REGISTRY_KEY);
    CloseHandle(job);
    closesocket(listener);
    DeleteFileW(L"metrics\\a.prom");
    RemoveDirectoryW(L"metrics");
    DeleteFileW(ERROR_LOG);
    RemoveDirectoryW(L"LogFiles\\HTTPERR");
    RemoveDirectoryW(L"LogFiles");
    DeleteFileW(IIS_FILE);
    RemoveDirectoryW(L"inetsrv\\config");
    RemoveDirectoryW(L"inetsrv");
    SetCurrentDirectoryW(first_folder);
    RemoveDirectoryW(scratch);
}

Suite *wv_test_suite(void) {
    TCase *tests = tcase_create("faults_sources");
    tcase_add_unchecked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_source_without_a_row_fails_whole);
    tcase_add_loop_test(tests, no_failure_gives_a_wrong_value_or_leaks_or_lasts, 0,
                        WV_COUNT_OF(trials));
    Suite *suite = suite_create("faults sources");
    suite_add_tcase(suite, tests);
    return suite;
}
