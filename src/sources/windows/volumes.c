// The sources of formats/volumes.h.
#include "formats/volumes.h"
#include "base/map.h"
#include "base/windows/system.h"
#include "base/windows/wide.h"
#include "sources/source.h"
#include "sources/windows/wide_name.h"

#include <stdlib.h>
#include <wchar.h>
#include <winioctl.h>

enum { DRIVE_LETTERS = 26 };

// As in "HarddiskVolume2". Empty where there is none.
typedef struct device_name {
    wchar_t text[MAX_PATH];
} device_name;

// This asks the object manager alone, so it touches no volume and cannot hang on one.
static device_name device_of(const wchar_t *dos_name) {
    static const wchar_t prefix[] = L"\\Device\\";
    const size_t prefix_length = ARRAYSIZE(prefix) - 1;
    wchar_t targets[4 * MAX_PATH]; // The present one, and then those that it replaced.
    device_name device = {{0}};
    if (QueryDosDeviceW(dos_name, targets, ARRAYSIZE(targets)) &&
        _wcsnicmp(targets, prefix, prefix_length) == 0) {
        lstrcpynW(device.text, targets + prefix_length, MAX_PATH);
    }
    return device;
}

// `root` is "\\?\Volume{...}\" or "\\?\R:\".
static device_name device_of_root(const wchar_t *root) {
    const size_t prefix_length = wcslen(L"\\\\?\\");
    const size_t length = wcslen(root);
    if (length <= prefix_length + 1 || length >= MAX_PATH) {
        return (device_name){{0}};
    }
    wchar_t name[MAX_PATH] = {0};
    wmemcpy(name, root + prefix_length, length - prefix_length - 1);
    return device_of(name);
}

// From A: on. A letter that `subst` made has no device: it repeats a folder of another.
static void devices_of_letters(device_name devices[DRIVE_LETTERS]) {
    const DWORD in_use = GetLogicalDrives();
    for (unsigned i = 0; i < DRIVE_LETTERS; i++) {
        const wchar_t name[] = {(wchar_t)(L'A' + i), L':', L'\0'};
        devices[i] = in_use >> i & 1 ? device_of(name) : (device_name){{0}};
    }
}

enum { MAX_VOLUMES = 4096 };

// Also takes the volume's letters out of `unlisted`.
static void add_volume(wv_buffer *out, const wchar_t *root, device_name *unlisted) {
    wv_named_values_add_wide(out, root, NULL, 0);
    const device_name device = device_of_root(root);
    for (size_t i = 0; i < DRIVE_LETTERS; i++) {
        if (_wcsicmp(unlisted[i].text, device.text) == 0) {
            unlisted[i].text[0] = L'\0';
        }
    }
}

// This asks the mount manager alone, and touches no volume.
static uint32_t add_managed_volumes(wv_buffer *out, device_name *unlisted) {
    wchar_t volume[MAX_PATH];
    HANDLE search = FindFirstVolumeW(volume, MAX_PATH);
    if (search == INVALID_HANDLE_VALUE) {
        const uint32_t error = wv_last_error();
        return error == ERROR_NO_MORE_FILES ? 0 : error;
    }
    uint32_t error = 0;
    for (size_t count = 0; !error; count++) {
        if (count == MAX_VOLUMES) {
            error = ERROR_BUFFER_OVERFLOW;
        } else {
            add_volume(out, volume, unlisted);
            error = FindNextVolumeW(search, volume, MAX_PATH) ? 0 : wv_last_error();
        }
    }
    FindVolumeClose(search);
    return error == ERROR_NO_MORE_FILES ? 0 : error;
}

// RAM disks, encrypted containers and user-mode file systems often give themselves a letter without
// telling the mount manager.
static uint32_t fetch_volume_list(wv_fetch *fetch) {
    device_name unlisted[DRIVE_LETTERS];
    devices_of_letters(unlisted);
    const uint32_t error = add_managed_volumes(&fetch->data, unlisted);
    for (size_t i = 0; i < DRIVE_LETTERS && !error; i++) {
        if (unlisted[i].text[0]) {
            wchar_t root[] = L"\\\\?\\A:\\";
            *wcschr(root, L'A') = (wchar_t)(L'A' + i);
            add_volume(&fetch->data, root, unlisted);
        }
    }
    return error;
}

const wv_source wv_volume_list_source = {
    .name = WV_SOURCE_VOLUME_LIST,
    .answer_keeps = true,
    .fetch = fetch_volume_list,
    .doctor = {.title = "volumes", .loss = "disk metrics"},
};

// For all the paths of one volume together.
enum { MAX_PATHS_LENGTH = 32768 };

enum { DRIVE_ROOT_SIZE = sizeof "A:\\" };

// That is its drive letter, if it has one. Windows gives the paths in no fixed order.
static wchar_t *shortest_path(wchar_t *paths) {
    wchar_t *best = paths;
    for (wchar_t *path = paths; *path; path += wcslen(path) + 1) {
        if (wcslen(path) < wcslen(best) ||
            (wcslen(path) == wcslen(best) && wcscmp(path, best) < 0)) {
            best = path;
        }
    }
    return best;
}

// The mount manager knows only the letters that it gave out itself.
static void append_letters(wchar_t *paths, const device_name *device) {
    device_name devices[DRIVE_LETTERS];
    devices_of_letters(devices);
    for (size_t i = 0; i < DRIVE_LETTERS && device->text[0]; i++) {
        if (_wcsicmp(devices[i].text, device->text) == 0) {
            const wchar_t root[] = {(wchar_t)(L'A' + i), L':', L'\\', L'\0', L'\0'};
            wchar_t *place = paths;
            while (*place && _wcsicmp(place, root) != 0) {
                place += wcslen(place) + 1;
            }
            if (!*place) {
                wmemcpy(place, root, ARRAYSIZE(root));
            }
        }
    }
}

static void add_path(wv_buffer *out, wchar_t *path) {
    wchar_t *const backslash = path + wcslen(path) - 1;
    *backslash = L'\0';
    wv_named_values_add_wide(out, path, NULL, 0);
    *backslash = L'\\';
}

static uint32_t add_mount(wv_buffer *out, const wchar_t *volume, wchar_t *paths) {
    const bool is_managed = wcschr(volume, L':') == NULL;
    DWORD length = 0;
    if (is_managed && !GetVolumePathNamesForVolumeNameW(volume, paths, MAX_PATHS_LENGTH, &length)) {
        const uint32_t error = wv_last_error();
        // That is also its answer for some volumes that it has not mounted.
        if (error != ERROR_FILE_NOT_FOUND) {
            return error;
        }
        paths[0] = L'\0';
    }
    const device_name device = device_of_root(volume);
    append_letters(paths, &device);
    wchar_t *const shortest = shortest_path(paths);
    if (!*shortest || GetDriveTypeW(shortest) != DRIVE_FIXED) {
        return 0;
    }
    add_path(out, shortest);
    for (wchar_t *path = paths; *path; path += wcslen(path) + 1) {
        if (path != shortest) {
            add_path(out, path);
        }
    }
    if (device.text[0]) {
        wv_named_values_add_wide(out, device.text, NULL, 0);
    }
    return 0;
}

static uint32_t fetch_volume_mount(wv_fetch *fetch) {
    wchar_t *const volume = wv_widen(fetch->argument);
    wchar_t *const paths =
        calloc(MAX_PATHS_LENGTH + DRIVE_LETTERS * DRIVE_ROOT_SIZE + 2, sizeof *paths);
    const uint32_t error =
        volume && paths ? add_mount(&fetch->data, volume, paths) : ERROR_NOT_ENOUGH_MEMORY;
    free(paths);
    free(volume);
    return error;
}

const wv_source wv_volume_mount_source = {
    .name = WV_SOURCE_VOLUME_MOUNT, .answer_keeps = true, .fetch = fetch_volume_mount};

// DISK_SPACE_INFORMATION, which older headers lack. Sizes are in allocation units.
typedef struct space_information {
    uint64_t total, available;
    uint64_t unused_here[9];
    uint32_t sectors_per_unit, bytes_per_sector;
} space_information;

typedef HRESULT WINAPI get_space_function(const wchar_t *root, space_information *space);

static bool set_space(uint64_t *values, uint64_t total, uint64_t available, uint64_t unit) {
    if (total == 0 || unit == 0) {
        return false;
    }
    values[WV_VOLUME_TOTAL_BYTES] = total * unit;
    values[WV_VOLUME_FREE_BYTES] = available * unit;
    return true;
}

// From Windows Server 2019 on.
static bool read_actual_space(const wchar_t *root, uint64_t *values) {
    get_space_function *const get =
        (get_space_function *)wv_system_function(L"kernel32.dll", "GetDiskSpaceInformationW");
    space_information space = {0};
    return get && SUCCEEDED(get(root, &space)) &&
           set_space(values, space.total, space.available,
                     (uint64_t)space.sectors_per_unit * space.bytes_per_sector);
}

// A control code that a volume does not know, such as the I/O query on Windows Server, is not sent
// to it again for a minute. A refusal may lose its place to another, which only costs a call.
enum { REFUSAL_KEPT_MS = 60000, KEPT_REFUSALS = 64 };

typedef struct refusal {
    uint64_t key; // A hash of path and code.
    uint64_t until_ms;
    uint32_t error;
} refusal;

// Opened without any access right, a volume needs no administrator and locks nothing.
static uint32_t control(const wchar_t *path, DWORD flags, DWORD code, void *output, DWORD room) {
    static refusal refusals[KEPT_REFUSALS];
    const uint64_t key = wv_hash(code, path, wcslen(path) * sizeof *path);
    refusal *const known = &refusals[key % KEPT_REFUSALS];
    if (known->key == key && GetTickCount64() < known->until_ms) {
        return known->error;
    }
    HANDLE volume = CreateFileW(path, 0, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                                NULL, OPEN_EXISTING, flags, NULL);
    if (volume == INVALID_HANDLE_VALUE) {
        return wv_last_error();
    }
    DWORD size = 0;
    const uint32_t error =
        DeviceIoControl(volume, code, NULL, 0, output, room, &size, NULL) ? 0 : wv_last_error();
    CloseHandle(volume);
    if (error == ERROR_INVALID_FUNCTION || error == ERROR_NOT_SUPPORTED) {
        *known = (refusal){key, GetTickCount64() + REFUSAL_KEPT_MS, error};
    }
    return error;
}

// Only NTFS has quotas. It answers through its root folder.
static bool read_ntfs_space(const wchar_t *root, uint64_t *values) {
    NTFS_VOLUME_DATA_BUFFER ntfs = {0};
    return control(root, FILE_FLAG_BACKUP_SEMANTICS, FSCTL_GET_NTFS_VOLUME_DATA, &ntfs,
                   sizeof ntfs) == 0 &&
           set_space(values, (uint64_t)ntfs.TotalClusters.QuadPart,
                     (uint64_t)ntfs.FreeClusters.QuadPart, ntfs.BytesPerCluster);
}

// GetDiskFreeSpaceEx gives the account's quota as the size. On a volume that is nearly full nothing
// in its answer shows that, so its numbers are the last resort.
static uint32_t read_space(const wchar_t *root, uint64_t *values) {
    ULARGE_INTEGER usable = {.QuadPart = UINT64_MAX};
    ULARGE_INTEGER total;
    ULARGE_INTEGER unused;
    if (!GetDiskFreeSpaceExW(root, &usable, &total, &unused)) {
        return wv_last_error();
    }
    if (read_actual_space(root, values) || read_ntfs_space(root, values)) {
        return 0;
    }
    if (usable.QuadPart < unused.QuadPart || total.QuadPart < unused.QuadPart) {
        return WV_VOLUME_HAS_QUOTA;
    }
    values[WV_VOLUME_TOTAL_BYTES] = total.QuadPart;
    values[WV_VOLUME_FREE_BYTES] = unused.QuadPart;
    return 0;
}

static uint32_t read_io(const wchar_t *device, uint64_t *values) {
    DISK_PERFORMANCE io = {0};
    const uint32_t error = control(device, 0, IOCTL_DISK_PERFORMANCE, &io, sizeof io);
    if (!error) {
        values[WV_VOLUME_READS] = io.ReadCount;
        values[WV_VOLUME_WRITES] = io.WriteCount;
        values[WV_VOLUME_BYTES_READ] = (uint64_t)io.BytesRead.QuadPart;
        values[WV_VOLUME_BYTES_WRITTEN] = (uint64_t)io.BytesWritten.QuadPart;
        values[WV_VOLUME_READ_TIME] = (uint64_t)io.ReadTime.QuadPart;
        values[WV_VOLUME_WRITE_TIME] = (uint64_t)io.WriteTime.QuadPart;
        values[WV_VOLUME_QUEUE_LENGTH] = io.QueueDepth;
    }
    return error;
}

static uint32_t fetch_volume_usage(wv_fetch *fetch) {
    if (!*fetch->argument) {
        return ERROR_INVALID_NAME;
    }
    wchar_t *const path = wv_widen(fetch->argument);
    if (!path) {
        return ERROR_NOT_ENOUGH_MEMORY;
    }
    uint64_t values[WV_VOLUME_VALUES];
    wv_values_clear(values, WV_VOLUME_VALUES);
    values[WV_VOLUME_SPACE_ERROR] = read_space(path, values);
    // Without its backslash the path names the device. This is read last, nearest to the time
    // stamp.
    path[wcslen(path) - 1] = L'\0';
    values[WV_VOLUME_IO_ERROR] = read_io(path, values);
    free(path);
    wv_values_write(&fetch->data, values, WV_VOLUME_VALUES);
    return 0;
}

const wv_source wv_volume_usage_source = {.name = WV_SOURCE_VOLUME_USAGE,
                                          .fetch = fetch_volume_usage};
