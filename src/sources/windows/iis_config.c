// Reads sites, applications, pools and log folders from applicationHost.config, which is on this
// host or on the share that redirection.config names. A file is parsed again only when it has
// changed.
#include "sources/windows/iis_config.h"

#include "base/map.h"
#include "base/text.h"
#include "base/windows/system.h"
#include "base/windows/wide.h"
#include "formats/iis_config.h"
#include "formats/record.h"
#include "sources/source.h"
#include "sources/windows/xml_file.h"

#include <inttypes.h>
#include <stdlib.h>

#define DEFAULT_LOGS "%SystemDrive%\\inetpub\\logs\\LogFiles"

// The sections that are read, each of which `configSource` can move to a file of its own.
enum { POOLS, SITES, LOG, SECTION_COUNT };

typedef struct parsed_file {
    wv_buffer contents;
    wv_buffer logs; // Records of a kind, a site id and a folder, which is "" for another format.
    wv_buffer section_files[SECTION_COUNT]; // The paths of those that were moved.
} parsed_file;

// In characters: the longest that Windows takes.
enum { MAX_PATH_LENGTH = 32768 };

typedef struct raw_log {
    const char *enabled;
    const char *directory;
    const char *format;
    const char *target;
} raw_log;

// An entry as written. Defaults may come after their entries, so they are applied at the end.
typedef struct raw_entry {
    wv_iis_entry entry; // A site's `pool` is its default for its applications.
    const char *auto_start;
    const char *pipeline; // Of a pool.
    raw_log log;          // Of a site.
    bool has_web_binding;
    bool clears_bindings;         // Otherwise a site has those of the defaults too.
    const struct raw_entry *site; // Of an application.
    struct raw_entry *next;
} raw_entry;

typedef struct host_file {
    wv_arena memory;
    raw_entry *first;
    raw_entry *last;
    raw_entry *site; // The one being read; NULL if it lacks a name or an id.
    raw_entry pool_defaults;
    raw_entry site_defaults;
    const char *log_mode;
    raw_log central_log;
    const char *section_files[SECTION_COUNT];
    bool is_in_server_location;
} host_file;

static raw_entry *add_entry(host_file *file, wv_iis_kind kind, const char *name) {
    raw_entry *const added = name && *name ? wv_arena_alloc(&file->memory, 1, sizeof *added) : NULL;
    if (added) {
        added->entry = (wv_iis_entry){.kind = kind, .name = name};
        *(file->last ? &file->last->next : &file->first) = added;
        file->last = added;
    }
    return added;
}

static void take_pools(host_file *file, wv_xml_element *element) {
    file->section_files[POOLS] = wv_xml_attribute(element, L"configSource", &file->memory);
}

static void take_sites(host_file *file, wv_xml_element *element) {
    file->section_files[SITES] = wv_xml_attribute(element, L"configSource", &file->memory);
}

static void take_pool_settings(raw_entry *pool, host_file *file, wv_xml_element *element) {
    if (pool) {
        pool->auto_start = wv_xml_attribute(element, L"autoStart", &file->memory);
        pool->pipeline = wv_xml_attribute(element, L"managedPipelineMode", &file->memory);
    }
}

static void take_pool_defaults(host_file *file, wv_xml_element *element) {
    take_pool_settings(&file->pool_defaults, file, element);
}

static void take_pool(host_file *file, wv_xml_element *element) {
    const char *const name = wv_xml_attribute(element, L"name", &file->memory);
    take_pool_settings(add_entry(file, WV_IIS_POOL, name), file, element);
}

static void take_site_defaults(host_file *file, wv_xml_element *element) {
    file->site_defaults.auto_start = wv_xml_attribute(element, L"serverAutoStart", &file->memory);
}

static void take_site(host_file *file, wv_xml_element *element) {
    const char *id_text = wv_xml_attribute(element, L"id", &file->memory);
    uint32_t id = 0;
    file->site = NULL;
    if (id_text && wv_text_read_u32(&id_text, &id) && !*id_text) {
        file->site =
            add_entry(file, WV_IIS_SITE, wv_xml_attribute(element, L"name", &file->memory));
    }
    if (file->site) {
        file->site->entry.site_id = id;
        file->site->auto_start = wv_xml_attribute(element, L"serverAutoStart", &file->memory);
    }
}

static void take_pool_of(raw_entry *owner, host_file *file, wv_xml_element *element) {
    if (owner) {
        owner->entry.pool = wv_xml_attribute(element, L"applicationPool", &file->memory);
    }
}

static void take_app_defaults(host_file *file, wv_xml_element *element) {
    take_pool_of(&file->site_defaults, file, element);
}

static void take_site_app_defaults(host_file *file, wv_xml_element *element) {
    take_pool_of(file->site, file, element);
}

static void take_app(host_file *file, wv_xml_element *element) {
    const char *const path = file->site ? wv_xml_attribute(element, L"path", &file->memory) : NULL;
    raw_entry *const app = add_entry(file, WV_IIS_APP, path);
    if (app) {
        app->site = file->site;
        take_pool_of(app, file, element);
    }
}

static void take_binding_of(raw_entry *site, host_file *file, wv_xml_element *element) {
    const char *const protocol = wv_xml_attribute(element, L"protocol", &file->memory);
    if (site && protocol) {
        site->has_web_binding |= wv_text_after_nocase(protocol, "http") != NULL;
    }
}

static void take_default_binding(host_file *file, wv_xml_element *element) {
    take_binding_of(&file->site_defaults, file, element);
}

static void take_binding(host_file *file, wv_xml_element *element) {
    take_binding_of(file->site, file, element);
}

static void take_binding_clear(host_file *file, wv_xml_element *element) {
    (void)element;
    if (file->site) {
        file->site->clears_bindings = true;
        file->site->has_web_binding = false;
    }
}

static void take_log(host_file *file, wv_xml_element *element) {
    file->section_files[LOG] = wv_xml_attribute(element, L"configSource", &file->memory);
    file->log_mode = wv_xml_attribute(element, L"centralLogFileMode", &file->memory);
}

static raw_log read_log_file(host_file *file, wv_xml_element *element) {
    raw_log log;
    log.enabled = wv_xml_attribute(element, L"enabled", &file->memory);
    log.directory = wv_xml_attribute(element, L"directory", &file->memory);
    log.format = wv_xml_attribute(element, L"logFormat", &file->memory);
    log.target = wv_xml_attribute(element, L"logTargetW3C", &file->memory);
    return log;
}

static void take_central_log(host_file *file, wv_xml_element *element) {
    file->central_log = read_log_file(file, element);
}

static void take_default_log(host_file *file, wv_xml_element *element) {
    file->site_defaults.log = read_log_file(file, element);
}

static void take_site_log(host_file *file, wv_xml_element *element) {
    if (file->site) {
        file->site->log = read_log_file(file, element);
    }
}

// `path` starts at a section, which is the root of a file of its own.
static void visit_section(void *context, const char *path, wv_xml_element *element) {
    static const struct {
        const char *path;
        void (*take)(host_file *file, wv_xml_element *element);
    } wanted[] = {
        {"/applicationPools", take_pools},
        {"/applicationPools/add", take_pool},
        {"/applicationPools/applicationPoolDefaults", take_pool_defaults},
        {"/log", take_log},
        {"/log/centralW3CLogFile", take_central_log},
        {"/sites", take_sites},
        {"/sites/siteDefaults", take_site_defaults},
        {"/sites/siteDefaults/bindings/binding", take_default_binding},
        {"/sites/siteDefaults/logFile", take_default_log},
        {"/sites/applicationDefaults", take_app_defaults},
        {"/sites/site", take_site},
        {"/sites/site/applicationDefaults", take_site_app_defaults},
        {"/sites/site/application", take_app},
        {"/sites/site/bindings/binding", take_binding},
        {"/sites/site/bindings/clear", take_binding_clear},
        {"/sites/site/logFile", take_site_log},
    };
    for (size_t i = 0; i < ARRAYSIZE(wanted); i++) {
        if (strcmp(path, wanted[i].path) == 0) {
            wanted[i].take(context, element);
        }
    }
}

// A `location` with no path, or with ".", is for the whole server.
static void visit_host(void *context, const char *path, wv_xml_element *element) {
    host_file *const file = context;
    if (strcmp(path, "/configuration/location") == 0) {
        const char *const place = wv_xml_attribute(element, L"path", &file->memory);
        file->is_in_server_location = !place || !*place || strcmp(place, ".") == 0;
    }
    const char *section = wv_text_after_nocase(path, "/configuration/system.applicationHost");
    if (!section && file->is_in_server_location) {
        section = wv_text_after_nocase(path, "/configuration/location/system.applicationHost");
    }
    if (section) {
        visit_section(file, section, element);
    }
}

static const char *either(const char *own, const char *inherited) {
    return own && *own ? own : inherited;
}

static uint32_t auto_start_flag(const raw_entry *own, const raw_entry *defaults) {
    const char *const setting = either(own->auto_start, either(defaults->auto_start, "true"));
    return wv_text_equal_nocase(setting, "false") ? 0 : WV_IIS_AUTO_START;
}

static uint32_t pipeline_flag(const raw_entry *own, const raw_entry *defaults) {
    const char *const setting = either(own->pipeline, either(defaults->pipeline, "Integrated"));
    return wv_text_equal_nocase(setting, "Integrated") ? WV_IIS_INTEGRATED : 0;
}

static wv_iis_entry with_defaults(const host_file *file, const raw_entry *own) {
    wv_iis_entry entry = own->entry;
    if (own->site) {
        entry.site_id = own->site->entry.site_id;
        entry.pool =
            either(entry.pool, either(own->site->entry.pool, file->site_defaults.entry.pool));
    } else if (entry.kind == WV_IIS_SITE) {
        const bool is_web =
            own->has_web_binding || (file->site_defaults.has_web_binding && !own->clears_bindings);
        entry.flags = auto_start_flag(own, &file->site_defaults) | (is_web ? 0U : WV_IIS_NOT_WEB);
        entry.pool = NULL;
    } else {
        entry.flags =
            auto_start_flag(own, &file->pool_defaults) | pipeline_flag(own, &file->pool_defaults);
    }
    return entry;
}

static uint32_t walk(const char *file, wv_xml_visitor *visit, void *context) {
    wchar_t *const wide = wv_widen(file);
    const uint32_t error =
        wide ? wv_xml_walk(wide, WV_MAX_IIS_CONFIG_BYTES, visit, context) : ERROR_NOT_ENOUGH_MEMORY;
    free(wide);
    return error;
}

// `configSource` is relative to the folder of the file that holds it.
static uint32_t read_moved_section(host_file *host, const char *file, const char *relative,
                                   wv_buffer *path) {
    const char *const backslash = strrchr(file, '\\');
    wv_buffer_add(path, file, backslash ? (size_t)(backslash + 1 - file) : 0);
    wv_buffer_add_text(path, relative);
    const uint32_t error =
        path->failed ? ERROR_NOT_ENOUGH_MEMORY : walk(wv_buffer_text(path), visit_section, host);
    return error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND ? WV_IIS_CONFIG_MALFORMED
                                                                          : error;
}

// IIS's schema has it expand environment variables in the shared folder and in log folders.
static void add_expanded(wv_buffer *folder, const char *path) {
    wchar_t *const wide = wv_widen(path);
    wchar_t *const expanded = calloc(MAX_PATH_LENGTH, sizeof *expanded);
    const DWORD length =
        wide && expanded ? ExpandEnvironmentStringsW(wide, expanded, MAX_PATH_LENGTH) : 0;
    if (length > 0 && length <= MAX_PATH_LENGTH) {
        wv_buffer_add_wide(folder, expanded);
    } else {
        folder->failed = true;
    }
    free(expanded);
    free(wide);
}

static void add_log(wv_buffer *logs, wv_log_entry_kind kind, uint32_t site_id, const raw_log *own,
                    const raw_log *defaults) {
    if (wv_text_equal_nocase(either(own->enabled, either(defaults->enabled, "true")), "false")) {
        return;
    }
    wv_buffer path = {0};
    if (wv_text_equal_nocase(either(own->format, either(defaults->format, "W3C")), "W3C") &&
        wv_text_matches("*File*", either(own->target, either(defaults->target, "File")))) {
        add_expanded(&path, either(own->directory, either(defaults->directory, DEFAULT_LOGS)));
        wv_buffer_add_text(&path, "\\W3SVC");
        if (kind == WV_SITE_LOG) {
            wv_buffer_printf(&path, "%" PRIu32, site_id);
        }
    }
    const size_t start = wv_record_begin(logs);
    wv_buffer_add_u32(logs, kind);
    wv_buffer_add_u32(logs, site_id);
    wv_buffer_add_text_field(logs, wv_buffer_text(&path));
    wv_record_end(logs, start);
    logs->failed |= path.failed;
    wv_buffer_free(&path);
}

// Adds the answer of formats/iis_config.h, from an applicationHost.config.
static uint32_t parse_host(const char *file, parsed_file *parsed) {
    host_file host = {0};
    uint32_t error = walk(file, visit_host, &host);
    for (size_t i = 0; i < SECTION_COUNT && !error; i++) {
        if (either(host.section_files[i], NULL)) {
            error =
                read_moved_section(&host, file, host.section_files[i], &parsed->section_files[i]);
        }
    }
    const bool has_site_logs = wv_text_equal_nocase(either(host.log_mode, "Site"), "Site");
    for (const raw_entry *each = host.first; each && !error; each = each->next) {
        const wv_iis_entry entry = with_defaults(&host, each);
        wv_iis_config_add(&parsed->contents, &entry);
        if (has_site_logs && entry.kind == WV_IIS_SITE && !(entry.flags & WV_IIS_NOT_WEB)) {
            add_log(&parsed->logs, WV_SITE_LOG, entry.site_id, &each->log, &host.site_defaults.log);
        }
    }
    if (!error && !has_site_logs) {
        static const raw_log binary = {.format = "Binary"};
        const bool is_w3c = wv_text_equal_nocase(host.log_mode, "CentralW3C");
        add_log(&parsed->logs, WV_CENTRAL_LOG, 0, is_w3c ? &host.central_log : &binary,
                &(raw_log){0});
    }
    parsed->contents.failed |= host.memory.failed || parsed->logs.failed;
    wv_arena_free(&host.memory);
    return error;
}

static void visit_redirection(void *folder, const char *path, wv_xml_element *element) {
    if (strcmp(path, "/configuration/configurationRedirection") != 0) {
        return;
    }
    wv_arena memory = {0};
    if (wv_text_equal_nocase(either(wv_xml_attribute(element, L"enabled", &memory), ""), "true")) {
        add_expanded(folder, either(wv_xml_attribute(element, L"path", &memory), ""));
    }
    wv_arena_free(&memory);
}

// Adds the folder of the shared configuration, if a redirection.config turns that on.
static uint32_t parse_redirection(const char *file, parsed_file *parsed) {
    return walk(file, visit_redirection, &parsed->contents);
}

typedef struct cached_file {
    const char *name;
    uint32_t (*parse)(const char *file, parsed_file *parsed);
    bool is_read;
    uint64_t stamp; // A hash of the paths, times and sizes of all the files behind `parsed`.
    parsed_file parsed;
} cached_file;

static cached_file redirection = {.name = "redirection.config", .parse = parse_redirection};
static cached_file host = {.name = "applicationHost.config", .parse = parse_host};

static uint32_t add_to_stamp(uint64_t *stamp, const wv_buffer *path) {
    wchar_t *const wide = path->failed ? NULL : wv_widen(wv_buffer_text(path));
    if (!wide) {
        return ERROR_NOT_ENOUGH_MEMORY;
    }
    WIN32_FILE_ATTRIBUTE_DATA found = {0};
    const uint32_t error =
        GetFileAttributesExW(wide, GetFileExInfoStandard, &found) ? 0 : wv_last_error();
    free(wide);
    const DWORD facts[] = {found.ftLastWriteTime.dwLowDateTime,
                           found.ftLastWriteTime.dwHighDateTime, found.nFileSizeLow};
    *stamp = wv_hash(wv_hash(*stamp, path->data, path->size), facts, sizeof facts);
    return error == ERROR_PATH_NOT_FOUND ? ERROR_FILE_NOT_FOUND : error;
}

// The stamp is taken before the files are read, so that a change in between is not missed.
static uint32_t refresh_from(cached_file *file, const wv_buffer *path) {
    uint64_t stamp = 0;
    uint32_t error = add_to_stamp(&stamp, path);
    if (error) {
        return error;
    }
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        if (file->parsed.section_files[i].size > 0 &&
            add_to_stamp(&stamp, &file->parsed.section_files[i]) != 0) {
            file->is_read = false;
        }
    }
    if (file->is_read && file->stamp == stamp) {
        return 0;
    }
    file->stamp = stamp;
    wv_buffer_clear(&file->parsed.contents);
    wv_buffer_clear(&file->parsed.logs);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        wv_buffer_clear(&file->parsed.section_files[i]);
    }
    error = file->parse(wv_buffer_text(path), &file->parsed);
    return file->parsed.contents.failed ? ERROR_NOT_ENOUGH_MEMORY : error;
}

static uint32_t refresh(cached_file *file, const wv_buffer *folder) {
    wv_buffer path = {0};
    wv_buffer_printf(&path, "%s\\%s", wv_buffer_text(folder), file->name);
    const uint32_t error = folder->failed ? ERROR_NOT_ENOUGH_MEMORY : refresh_from(file, &path);
    file->is_read = !error;
    wv_buffer_free(&path);
    return error;
}

// Under shared configuration the local file is stale, and would name sites that are long gone.
static uint32_t refresh_both(const wv_buffer *local_folder) {
    // Most hosts have no IIS, which one look tells. An account may have rights to the files alone.
    uint32_t error = add_to_stamp(&(uint64_t){0}, local_folder);
    if (error && error != ERROR_ACCESS_DENIED) {
        return error;
    }
    error = refresh(&redirection, local_folder);
    if (error == ERROR_FILE_NOT_FOUND || (!error && redirection.parsed.contents.size == 0)) {
        return refresh(&host, local_folder);
    }
    if (!error) {
        error = refresh(&host, &redirection.parsed.contents);
    }
    return error == ERROR_FILE_NOT_FOUND ? WV_IIS_CONFIG_NO_SHARE : error;
}

static uint32_t refresh_config(void) {
    wchar_t system[MAX_PATH];
    const UINT length = GetSystemDirectoryW(system, MAX_PATH);
    if (length == 0 || length >= MAX_PATH) {
        return wv_last_error();
    }
    wv_buffer folder = {0};
    wv_buffer_add_wide(&folder, system);
    wv_buffer_add_text(&folder, "\\inetsrv\\config");
    const uint32_t error = refresh_both(&folder);
    wv_buffer_free(&folder);
    return error;
}

uint32_t wv_iis_log_folders(wv_buffer *folders) {
    const uint32_t error = refresh_config();
    wv_reader list = {.data = host.parsed.logs.data, .size = host.parsed.logs.size};
    for (wv_reader record; !error && wv_record_next(&list, &record);) {
        wv_log_folder folder = {.log = (wv_log_entry_kind)wv_read_u32(&record)};
        folder.site_id = wv_read_u32(&record);
        const char *const path = wv_read_text_field(&record);
        folder.path = *path ? path : NULL;
        wv_buffer_add(folders, &folder, sizeof folder);
    }
    return error;
}

static uint32_t fetch_iis_config(wv_fetch *fetch) {
    const uint32_t error = refresh_config();
    if (!error) {
        wv_buffer_add(&fetch->data, host.parsed.contents.data, host.parsed.contents.size);
    }
    return error;
}

const wv_source wv_iis_config_source = {
    .name = WV_SOURCE_IIS_CONFIG,
    .isolation = WV_IN_WORKER,
    .answer_keeps = true,
    .fetch = fetch_iis_config,
    .doctor = {.title = "IIS config",
               .loss = "site names",
               .absent_error = WV_IIS_CONFIG_ABSENT,
               .absent_text = "IIS is not installed",
               .file = "applicationHost.config",
               .advice = wv_iis_config_advice},
};
