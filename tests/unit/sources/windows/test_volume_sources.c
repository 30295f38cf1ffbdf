// Mount folders, disk I/O and quotas, which Wine lacks.
#include "base/windows/system.h"
#include "formats/volumes.h"
#include "sources/source.h"
#include "support/harness_checks.h"
#include "support/real_sources.h"
#include "support/windows/fake_calls.h"

#include <winioctl.h>

extern const wv_collector wv_system_collector;

// Each volume's GUID path holds its position here. Its paths end with an empty one.
static const wchar_t volume_paths[][40] = {L"C:\\Mounts\\Again\\\0E:\\\0", L"C:\\Donn\u00e9es\\\0",
                                           L"\0", L"R:\\\0", L"L:\\\0"};

enum { POSITION_AT = 11, LOCKED_VOLUME = 4 };

static size_t next_volume;
static LONGLONG seconds;
static int open_things;
static DWORD letters;
static bool has_actual_space, has_ntfs_data;
static ULONGLONG quota_used;
static wv_harness *harness;

static void two_ticks(void) {
    harness = wv_harness_open_on_sources("{\"detail\": \"full\"}", &wv_system_collector);
    for (seconds = 10; seconds <= 20; seconds += 10) {
        wv_harness_tick(harness, 10000);
    }
}

static void stop(void) {
    wv_fake_call_remove_all();
    wv_harness_close(harness);
}

static BOOL WINAPI find_next(HANDLE search, wchar_t *name, DWORD length) {
    (void)search;
    SetLastError(ERROR_NO_MORE_FILES);
    (void)swprintf(name, length, L"\\\\?\\Volume{%zu}\\", next_volume);
    return next_volume++ < WV_COUNT_OF(volume_paths);
}

static HANDLE WINAPI find_first(wchar_t *name, DWORD length) {
    next_volume = 0;
    open_things++;
    find_next(NULL, name, length);
    return &next_volume;
}

static BOOL WINAPI find_close(HANDLE search) {
    open_things--;
    return search == &next_volume;
}

static BOOL WINAPI paths_of(const wchar_t *volume, wchar_t *paths, DWORD room, DWORD *length) {
    *length = WV_COUNT_OF(volume_paths[0]);
    ck_assert(room >= *length);
    memcpy(paths, volume_paths[volume[POSITION_AT] - L'0'], sizeof volume_paths[0]);
    SetLastError(ERROR_FILE_NOT_FOUND);
    return paths[0] != L'\0';
}

static UINT WINAPI drive_type(const wchar_t *root) {
    return root[0] == L'R' ? DRIVE_REMOVABLE : root[0] == L'N' ? DRIVE_REMOTE : DRIVE_FIXED;
}

static DWORD WINAPI letters_in_use(void) {
    return letters;
}

// The mount manager gave out E: alone. H: leads to the volume that it has no path for.
static DWORD WINAPI target_of(const wchar_t *name, wchar_t *target, DWORD room) {
    static const wchar_t *const targets[][2] = {
        {L"E:", L"\\Device\\HarddiskVolume0"},
        {L"H:", L"\\Device\\HarddiskVolume2"},
        {L"N:", L"\\Device\\LanmanRedirector\\;N:0\\files\\home"},
        {L"S:", L"\\??\\E:\\work"},
        {L"V:", L"\\Device\\ImDisk0"},
        {L"W:", L"\\Device\\ImDisk0"}};
    for (size_t i = 0; i < WV_COUNT_OF(targets); i++) {
        if (wcscmp(name, targets[i][0]) == 0) {
            return (DWORD)swprintf(target, room, L"%ls", targets[i][1]);
        }
    }
    ck_assert(wcslen(name) == wcslen(L"Volume{0}"));
    return (DWORD)swprintf(target, room, L"\\Device\\HarddiskVolume%lc", name[wcslen(L"Volume{")]);
}

static BOOL WINAPI space_of(const wchar_t *root, void *quota, ULARGE_INTEGER *total,
                            ULARGE_INTEGER *unused) {
    (void)quota;
    total->QuadPart = 8ULL << 40;
    unused->QuadPart = 2ULL << 40;
    SetLastError(ERROR_UNRECOGNIZED_VOLUME);
    return wcslen(root) <= POSITION_AT || root[POSITION_AT] - L'0' != LOCKED_VOLUME;
}

static HANDLE WINAPI open_device(const wchar_t *path, DWORD access, DWORD sharing, void *security,
                                 DWORD disposition, DWORD flags, HANDLE model) {
    (void)security, (void)disposition, (void)flags, (void)model;
    const bool is_device = path[wcslen(path) - 1] != L'\\';
    SetLastError(ERROR_ACCESS_DENIED);
    return is_device && access == 0 && (sharing & FILE_SHARE_WRITE)
               ? CreateEventW(NULL, FALSE, FALSE, NULL)
               : INVALID_HANDLE_VALUE;
}

static BOOL WINAPI control_device(HANDLE device, DWORD code, void *input, DWORD input_size,
                                  DISK_PERFORMANCE *io, DWORD size, DWORD *used, void *overlapped) {
    (void)device, (void)input, (void)input_size, (void)overlapped;
    ck_assert(code == IOCTL_DISK_PERFORMANCE && size == sizeof *io);
    *io = (DISK_PERFORMANCE){.BytesRead.QuadPart = 2048 * seconds,
                             .BytesWritten.QuadPart = 4096 * seconds,
                             .ReadTime.QuadPart = 90000 * seconds,
                             .WriteTime.QuadPart = 350000 * seconds,
                             .ReadCount = 3 * (DWORD)seconds,
                             .WriteCount = 5 * (DWORD)seconds,
                             .QueueDepth = 6};
    *used = size;
    return TRUE;
}

static void install_volumes(const char *drives) {
    for (letters = 0; *drives; drives++) {
        letters |= 1UL << (*drives - 'A');
    }
    wv_fake_call_install("GetLogicalDrives", letters_in_use);
    wv_fake_call_install("QueryDosDeviceW", target_of);
    wv_fake_call_install("GetDiskSpaceInformationW", NULL);
    wv_fake_call_install("FindFirstVolumeW", find_first);
    wv_fake_call_install("FindNextVolumeW", find_next);
    wv_fake_call_install("FindVolumeClose", find_close);
    wv_fake_call_install("GetVolumePathNamesForVolumeNameW", paths_of);
    wv_fake_call_install("GetDriveTypeW", drive_type);
    wv_fake_call_install("GetDiskFreeSpaceExW", space_of);
    wv_fake_call_install("CreateFileW", open_device);
    wv_fake_call_install("DeviceIoControl", control_device);
}

START_TEST(each_mounted_fixed_volume_is_reported_once) {
    install_volumes("E");
    two_ticks();
    ck_assert_uint_eq(wv_harness_count(harness, "system.disk.total"), 2);
    WV_ASSERT_SENT("system.disk.total", "device:e:,device_name:e:", 8589934592);
    WV_ASSERT_SENT("system.disk.utilized", "device:c:\\donn\u00e9es,device_name:c:\\donn\u00e9es",
                   75);
    WV_ASSERT_SENT("system.io.r_s", "device:E:", 3);
    WV_ASSERT_SENT("system.io.w_s", "device:E:", 5);
    WV_ASSERT_SENT("system.io.rkb_s", "device:E:", 2);
    WV_ASSERT_SENT("system.io.wkb_s", "device:E:", 4);
    WV_ASSERT_SENT("system.io.r_await", "device:E:", 3);
    WV_ASSERT_SENT("system.io.w_await", "device:E:", 7);
    WV_ASSERT_SENT("system.io.avg_q_sz", "device:E:", 6);
    ck_assert_uint_eq(wv_harness_log_count(harness, "volume L:: "), 1);
    ck_assert_uint_ge(wv_harness_log_count(harness, "error 1005"), 1);
    ck_assert_int_eq(open_things, 0);
}
END_TEST

START_TEST(a_fixed_drive_is_reported_though_the_mount_manager_does_not_know_its_letter) {
    install_volumes("EHNSVW");
    two_ticks();
    ck_assert_uint_eq(wv_harness_count(harness, "system.disk.total"), 4);
    WV_ASSERT_SENT("system.disk.total", "device:e:,device_name:e:", 8589934592);
    WV_ASSERT_SENT("system.disk.total", "device:h:,device_name:h:", 8589934592);
    WV_ASSERT_SENT("system.disk.total", "device:v:,device_name:v:", 8589934592);
    WV_ASSERT_SENT("system.io.r_s", "device:V:", 3);
}
END_TEST

START_TEST(a_mount_has_every_name_that_the_counters_may_use) {
    install_volumes("E");
    two_ticks();
    wv_fetch fetch = {.argument = "\\\\?\\Volume{0}\\", .tuning = ""};
    ck_assert_uint_eq(wv_source_find(WV_SOURCE_VOLUME_MOUNT)->fetch(&fetch), 0);
    wv_reader names = {.data = fetch.data.data, .size = fetch.data.size};
    ck_assert_pstr_eq(wv_named_values_next(&names, NULL, 0), "E:");
    ck_assert_pstr_eq(wv_named_values_next(&names, NULL, 0), "C:\\Mounts\\Again");
    ck_assert_pstr_eq(wv_named_values_next(&names, NULL, 0), "HarddiskVolume0");
    ck_assert_ptr_null(wv_named_values_next(&names, NULL, 0));
    wv_buffer_free(&fetch.data);
}
END_TEST

// 4,000 GiB with 200 free, and a quota of 250.
static BOOL WINAPI space_under_quota(const wchar_t *root, ULARGE_INTEGER *usable,
                                     ULARGE_INTEGER *total, ULARGE_INTEGER *unused) {
    total->QuadPart = 250ULL << 30;
    unused->QuadPart = 200ULL << 30;
    usable->QuadPart = min(total->QuadPart - quota_used, unused->QuadPart);
    return root != NULL;
}

// Offsets are spelled out here, and shared with no source.
static HRESULT WINAPI actual_space(const wchar_t *root, uint8_t *space) {
    const uint64_t units[11] = {4000ULL << 18, 200ULL << 18, 0, 250ULL << 18};
    const uint32_t geometry[] = {8, 512};
    memcpy(space, units, sizeof units);
    memcpy(space + 88, geometry, sizeof geometry);
    return root && has_actual_space ? S_OK : E_NOTIMPL;
}

static HANDLE WINAPI open_anything(void) {
    return CreateEventW(NULL, FALSE, FALSE, NULL);
}

static BOOL WINAPI control_ntfs(HANDLE device, DWORD code, void *input, DWORD input_size,
                                void *output, DWORD size, DWORD *used, void *overlapped) {
    if (code != FSCTL_GET_NTFS_VOLUME_DATA) {
        return control_device(device, code, input, input_size, output, size, used, overlapped);
    }
    *(NTFS_VOLUME_DATA_BUFFER *)output =
        (NTFS_VOLUME_DATA_BUFFER){.TotalClusters.QuadPart = 4000LL << 14,
                                  .FreeClusters.QuadPart = 200LL << 14,
                                  .BytesPerCluster = 65536};
    return has_ntfs_data;
}

static void run_under_quota(void) {
    install_volumes("E");
    wv_fake_call_install("GetDiskFreeSpaceExW", space_under_quota);
    wv_fake_call_install("GetDiskSpaceInformationW", actual_space);
    wv_fake_call_install("CreateFileW", open_anything);
    wv_fake_call_install("DeviceIoControl", control_ntfs);
    two_ticks();
}

// The account has used none of its quota, so the usual call's answer looks like a small volume's.
START_TEST(a_disk_quota_does_not_change_a_volumes_size) {
    has_actual_space = _i == 0;
    has_ntfs_data = _i == 1;
    quota_used = 0;
    run_under_quota();
    WV_ASSERT_SENT("system.disk.total", "device:e:,device_name:e:", 4000.0 * 1024 * 1024);
    WV_ASSERT_SENT("system.disk.in_use", "device:e:,device_name:e:", 0.95);
}
END_TEST

START_TEST(a_size_that_is_evidently_a_quota_is_not_sent) {
    has_actual_space = has_ntfs_data = false;
    quota_used = 100ULL << 30;
    run_under_quota();
    ck_assert_uint_eq(wv_harness_count(harness, "system.disk.*"), 0);
    WV_ASSERT_SENT("system.io.r_s", "device:E:", 3);
    ck_assert_uint_eq(wv_harness_log_count(harness, "no space is sent for volume E:"), 1);
}
END_TEST

static ULONGLONG uptime_ms;
static DWORD io_error;
static unsigned io_queries;

static ULONGLONG WINAPI get_uptime(void) {
    return uptime_ms;
}

static BOOL WINAPI refuse_io(void) {
    io_queries++;
    SetLastError(io_error);
    return FALSE;
}

static uint64_t io_error_of(const char *root) {
    wv_fetch fetch = {.argument = root, .tuning = ""};
    ck_assert_uint_eq(wv_source_find(WV_SOURCE_VOLUME_USAGE)->fetch(&fetch), 0);
    uint64_t usage[WV_VOLUME_VALUES];
    wv_values_read(&(wv_reader){.data = fetch.data.data, .size = fetch.data.size}, usage,
                   WV_VOLUME_VALUES);
    wv_buffer_free(&fetch.data);
    return usage[WV_VOLUME_IO_ERROR];
}

START_TEST(an_io_query_that_is_turned_off_is_tried_once_a_minute) {
    install_volumes("E");
    two_ticks();
    wv_fake_call_install("GetTickCount64", get_uptime);
    wv_fake_call_install("DeviceIoControl", refuse_io);
    io_error = ERROR_INVALID_FUNCTION;
    for (uptime_ms = 0; uptime_ms < 120000; uptime_ms += 10000) {
        ck_assert_uint_eq(io_error_of("\\\\?\\Volume{8}\\"), WV_VOLUME_IO_IS_OFF);
    }
    ck_assert_uint_eq(io_queries, 2);
    // That says nothing of another volume, and a fault that may pass is not remembered.
    uptime_ms -= 10000;
    io_error = ERROR_NOT_READY;
    for (unsigned i = 1; i <= 2; i++) {
        ck_assert_uint_eq(io_error_of("\\\\?\\Volume{9}\\"), ERROR_NOT_READY);
        ck_assert_uint_eq(io_queries, 2 + i);
    }
}
END_TEST

Suite *wv_test_suite(void) {
    Suite *suite = suite_create("volume_sources");
    TCase *tests = tcase_create("volume_sources");
    tcase_add_checked_fixture(tests, NULL, stop);
    tcase_set_timeout(tests, 120);
    tcase_add_test(tests, each_mounted_fixed_volume_is_reported_once);
    tcase_add_test(tests,
                   a_fixed_drive_is_reported_though_the_mount_manager_does_not_know_its_letter);
    tcase_add_test(tests, a_mount_has_every_name_that_the_counters_may_use);
    tcase_add_loop_test(tests, a_disk_quota_does_not_change_a_volumes_size, 0, 2);
    tcase_add_test(tests, a_size_that_is_evidently_a_quota_is_not_sent);
    tcase_add_test(tests, an_io_query_that_is_turned_off_is_tried_once_a_minute);
    suite_add_tcase(suite, tests);
    return suite;
}
