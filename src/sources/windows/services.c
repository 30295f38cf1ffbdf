// The list of services, and how each is set to start. It asks the service manager for no more
// rights than every local user has.
#include "base/buffer.h"
#include "base/map.h"
#include "base/windows/system.h"
#include "base/windows/wide.h"
#include "formats/service_list.h"
#include "sources/source.h"

#include <windows.h>
#include <stdlib.h>
#include <string.h>
#include <winsvc.h>

typedef void service_visitor(wv_buffer *out, SC_HANDLE manager,
                             const ENUM_SERVICE_STATUS_PROCESSW *service);

// Windows fills at most 256 KB in a call, however large the buffer.
enum { FULL_PAGE_SIZE = 256 * 1024, MAX_PAGE_SIZE = 32 * 1024 * 1024, MAX_PAGES = 256 };

// The whole buffer comes back from the service manager, filled or not, so it is only this much
// larger than the list.
enum { SPARE_SIZE = 2048 };

typedef struct service_walk {
    SC_HANDLE manager;
    wv_buffer *out;
    service_visitor *visit;
    wv_buffer page;
    wv_map seen;
} service_walk;

// A service installed between two pages can push one that was seen already into the next.
static bool visit_page(service_walk *walk, DWORD count, bool is_only_page) {
    const ENUM_SERVICE_STATUS_PROCESSW *const services = (const void *)walk->page.data;
    for (DWORD i = 0; i < count; i++) {
        if (!is_only_page) {
            const wchar_t *const name = services[i].lpServiceName;
            const size_t known = walk->seen.count;
            if (!wv_map_obtain(&walk->seen, name, wcslen(name) * sizeof *name, 1)) {
                return false;
            }
            if (walk->seen.count == known) {
                continue;
            }
        }
        walk->visit(walk->out, walk->manager, &services[i]);
    }
    return true;
}

static uint32_t walk_pages(service_walk *walk) {
    static DWORD first_size = SPARE_SIZE;
    DWORD size = first_size;
    DWORD resume = 0;
    for (int page = 0; page < MAX_PAGES && size <= MAX_PAGE_SIZE; page++) {
        if (!wv_buffer_reserve(&walk->page, size)) {
            return ERROR_NOT_ENOUGH_MEMORY;
        }
        DWORD needed = 0;
        DWORD count = 0;
        const uint32_t error =
            EnumServicesStatusExW(walk->manager, SC_ENUM_PROCESS_INFO, SERVICE_WIN32,
                                  SERVICE_STATE_ALL, walk->page.data, size, &needed, &count,
                                  &resume, NULL)
                ? 0
                : wv_last_error();
        if (error && error != ERROR_MORE_DATA) {
            return error;
        }
        if (error && size < FULL_PAGE_SIZE) {
            // It starts again, since a service that is deleted between two pages hides another.
            const uint64_t larger = (uint64_t)size + needed + SPARE_SIZE;
            size = first_size = needed && larger < FULL_PAGE_SIZE ? (DWORD)larger : FULL_PAGE_SIZE;
            resume = 0;
            continue;
        }
        if (!visit_page(walk, count, !error && walk->seen.count == 0)) {
            return ERROR_NOT_ENOUGH_MEMORY;
        }
        if (!error) {
            return 0;
        }
        size *= count == 0 ? 2 : 1;
    }
    return ERROR_BUFFER_OVERFLOW;
}

// Connecting takes more calls than listing, so the connection is kept until a list fails.
static SC_HANDLE kept_manager;

// NULL, with the last error set, if it cannot be opened.
static SC_HANDLE open_manager(void) {
    if (!kept_manager) {
        kept_manager =
            OpenSCManagerW(NULL, NULL, SC_MANAGER_CONNECT | SC_MANAGER_ENUMERATE_SERVICE);
    }
    return kept_manager;
}

// Visits each Win32 service once. Returns 0 or an error code.
static uint32_t visit_services(wv_buffer *out, service_visitor *visit) {
    service_walk walk = {.manager = open_manager(), .out = out, .visit = visit};
    if (!walk.manager) {
        return wv_last_error();
    }
    const uint32_t error = walk_pages(&walk);
    wv_map_free(&walk.seen);
    wv_buffer_free(&walk.page);
    if (error) {
        CloseServiceHandle(kept_manager);
        kept_manager = NULL;
    }
    return error;
}

// UTF-8 has no unpaired surrogate, so names that differ only in one would become the same. Such a
// name gets its surrogates added, each after a slash, which no service's name holds: "/d800".
static void add_name(wv_buffer *out, const wchar_t *name) {
    wv_buffer_add_wide(out, name);
    if (WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, name, -1, NULL, 0, NULL, NULL) == 0) {
        for (; *name; name++) {
            if (IS_HIGH_SURROGATE(*name) || IS_LOW_SURROGATE(*name)) {
                wv_buffer_printf(out, "/%04x", (unsigned)*name);
            }
        }
    }
}

static void add_service(wv_buffer *out, SC_HANDLE manager,
                        const ENUM_SERVICE_STATUS_PROCESSW *service) {
    (void)manager;
    wv_buffer names = {0};
    add_name(&names, service->lpServiceName);
    wv_buffer_add_char(&names, '\0');
    const size_t display_name_at = names.size;
    wv_buffer_add_wide(&names, service->lpDisplayName ? service->lpDisplayName : L"");
    if (names.failed) {
        out->failed = true;
    } else {
        const SERVICE_STATUS_PROCESS *const status = &service->ServiceStatusProcess;
        const char *const text = wv_buffer_text(&names);
        wv_service_list_add(out,
                            &(wv_service_entry){.name = text,
                                                .display_name = text + display_name_at,
                                                .state = (wv_service_state)status->dwCurrentState,
                                                .pid = status->dwProcessId,
                                                .type = status->dwServiceType,
                                                .exit_code = status->dwWin32ExitCode});
    }
    wv_buffer_free(&names);
}

static uint32_t fetch_service_list(wv_fetch *fetch) {
    return visit_services(&fetch->data, add_service);
}

const wv_source wv_service_list_source = {
    .name = WV_SOURCE_SERVICE_LIST,
    .fetch = fetch_service_list,
    .doctor = {.title = "service list", .loss = "service states"},
};

// SERVICE_CONFIG_DELAYED_AUTO_START_INFO and SERVICE_CONFIG_TRIGGER_INFO.
enum { DELAYED_START_LEVEL = 3, TRIGGER_LEVEL = 8 };

// The most that either query accepts.
enum { CONFIG_ROOM = 8192 };

typedef union config_room {
    QUERY_SERVICE_CONFIGW config;
    DWORD first_number; // Both optional settings begin with the number that is wanted of them.
    BYTE bytes[CONFIG_ROOM];
} config_room;

static uint64_t read_setting(SC_HANDLE service, DWORD level, config_room *room) {
    DWORD needed = 0;
    if (QueryServiceConfig2W(service, level, room->bytes, CONFIG_ROOM, &needed)) {
        return room->first_number;
    }
    // A system that does not know the setting has no service that uses it.
    return GetLastError() == ERROR_INVALID_LEVEL ? 0 : WV_NOT_GIVEN;
}

// Core services refuse anything beyond query rights, even to LocalSystem.
static void add_startup(wv_buffer *out, SC_HANDLE manager, const wchar_t *name) {
    uint64_t values[WV_STARTUP_VALUES];
    wv_values_clear(values, WV_STARTUP_VALUES);
    SC_HANDLE service = OpenServiceW(manager, name, SERVICE_QUERY_CONFIG);
    if (service) {
        config_room room;
        DWORD needed = 0;
        if (QueryServiceConfigW(service, &room.config, CONFIG_ROOM, &needed)) {
            values[WV_STARTUP_TYPE] = room.config.dwStartType;
        }
        if (values[WV_STARTUP_TYPE] == SERVICE_AUTO_START) {
            values[WV_STARTUP_IS_DELAYED] = read_setting(service, DELAYED_START_LEVEL, &room);
            values[WV_STARTUP_TRIGGERS] = read_setting(service, TRIGGER_LEVEL, &room);
        }
        CloseServiceHandle(service);
    }
    wv_buffer text = {0};
    add_name(&text, name);
    wv_named_values_add(out, wv_buffer_text(&text), values, WV_STARTUP_VALUES);
    out->failed |= text.failed;
    wv_buffer_free(&text);
}

static void add_listed(wv_buffer *out, SC_HANDLE manager,
                       const ENUM_SERVICE_STATUS_PROCESSW *service) {
    add_startup(out, manager, service->lpServiceName);
}

static uint32_t add_named(wv_buffer *out, const wchar_t *name) {
    SC_HANDLE manager = open_manager();
    if (!manager) {
        return wv_last_error();
    }
    add_startup(out, manager, name);
    return 0;
}

static uint32_t fetch_service_startup(wv_fetch *fetch) {
    // A name with a slash is one of add_name()'s, by which the service cannot be opened.
    if (!*fetch->argument || strchr(fetch->argument, '/')) {
        return visit_services(&fetch->data, add_listed);
    }
    wchar_t *const name = wv_widen(fetch->argument);
    const uint32_t error = name ? add_named(&fetch->data, name) : ERROR_NOT_ENOUGH_MEMORY;
    free(name);
    return error;
}

const wv_source wv_service_startup_source = {
    .name = WV_SOURCE_SERVICE_STARTUP, .answer_keeps = true, .fetch = fetch_service_startup};
