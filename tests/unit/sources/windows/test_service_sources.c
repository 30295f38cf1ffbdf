// A service manager with 2,000 services, which pages its list and grants query rights only.
#include "formats/service_list.h"
#include "sources/source.h"
#include "support/harness_checks.h"
#include "support/real_sources.h"
#include "support/windows/fake_calls.h"

#include <windows.h>
#include <wchar.h>
#include <winsvc.h>

extern const wv_collector wv_services_collector;

// Service N is "sN". It is automatic and running, except for these, which are stopped.
enum { SERVICES = 2000, FAILED = 1999, DELAYED = 1500, TRIGGERED = 1000, FORBIDDEN = 500 };

enum { NAME_ROOM = 128, MOST_IN_A_PAGE = 256 * 1024 };

static enum { PAGES, INSTALLS_BETWEEN_PAGES, ALL_OR_NOTHING, NEVER_ENOUGH, CUT_OFF } manner;
static DWORD first_service, calls, connections, latest_size;
static char handles[SERVICES + 2];
static int open_handles;
static bool
    has_surrogates; // Then s1998 and s1999 are both "s7", followed by an unpaired surrogate.

static SC_HANDLE grant(size_t index, DWORD access, DWORD allowed) {
    SetLastError(ERROR_ACCESS_DENIED);
    if (access & ~allowed) {
        return NULL;
    }
    open_handles++;
    return (SC_HANDLE)(void *)&handles[index];
}

static SC_HANDLE WINAPI open_manager(const wchar_t *machine, const wchar_t *database,
                                     DWORD access) {
    (void)machine, (void)database;
    connections++;
    return grant(SERVICES + 1, access, SC_MANAGER_CONNECT | SC_MANAGER_ENUMERATE_SERVICE);
}

static SC_HANDLE WINAPI open_service(SC_HANDLE manager, const wchar_t *name, DWORD access) {
    (void)manager;
    const size_t number = wcstoul(name + 1, NULL, 10);
    return grant(number, access,
                 number == FORBIDDEN ? 0 : SERVICE_QUERY_CONFIG | SERVICE_QUERY_STATUS);
}

static BOOL WINAPI close_handle(SC_HANDLE handle) {
    open_handles--;
    return handle != NULL;
}

static BOOL WINAPI query_config(SC_HANDLE service, QUERY_SERVICE_CONFIGW *config, DWORD size,
                                DWORD *needed) {
    (void)service;
    *needed = sizeof *config;
    *config = (QUERY_SERVICE_CONFIGW){.dwStartType = SERVICE_AUTO_START};
    return size <= 8192;
}

static BOOL WINAPI query_setting(SC_HANDLE service, DWORD level, DWORD *setting, DWORD size,
                                 DWORD *needed) {
    const ptrdiff_t number = (char *)service - handles;
    *needed = sizeof *setting;
    *setting = (level == 3 && number == DELAYED) || (level == 8 && number == TRIGGERED);
    return size <= 8192;
}

static void describe(ENUM_SERVICE_STATUS_PROCESSW *entry, wchar_t *name, DWORD number) {
    (void)swprintf(name, NAME_ROOM, L"s%lu", number);
    if (has_surrogates && (number == FAILED || number == FAILED - 1)) {
        wcscpy(name, number == FAILED ? L"s7\xD801" : L"s7\xD800");
    }
    const bool is_stopped =
        number == FAILED || number == DELAYED || number == TRIGGERED || number == FORBIDDEN;
    *entry = (ENUM_SERVICE_STATUS_PROCESSW){
        name, name, {.dwCurrentState = is_stopped ? SERVICE_STOPPED : SERVICE_RUNNING}};
}

static BOOL WINAPI enumerate(SC_HANDLE manager, int level, DWORD type, DWORD state, BYTE *buffer,
                             DWORD size, DWORD *needed, DWORD *count, DWORD *resume,
                             const wchar_t *group) {
    (void)manager;
    ck_assert(level == 0 && type == SERVICE_WIN32 && state == SERVICE_STATE_ALL && !group);
    if (manner == CUT_OFF) {
        SetLastError(ERROR_INVALID_HANDLE);
        return FALSE;
    }
    calls++;
    latest_size = size;
    const DWORD each = sizeof(ENUM_SERVICE_STATUS_PROCESSW) + NAME_ROOM * sizeof(wchar_t);
    const DWORD left = SERVICES + 1 - first_service - *resume;
    const DWORD room =
        (manner < ALL_OR_NOTHING && size > MOST_IN_A_PAGE ? MOST_IN_A_PAGE : size) / each;
    *count = room < left ? room : left;
    if (manner == NEVER_ENOUGH || (manner == ALL_OR_NOTHING && room < left)) {
        *count = 0;
    }
    ENUM_SERVICE_STATUS_PROCESSW *const entries = (void *)buffer;
    for (DWORD i = 0; i < *count; i++) {
        describe(&entries[i], (wchar_t *)&entries[*count] + i * NAME_ROOM,
                 first_service + *resume + i);
    }
    *resume = *count < left ? *resume + *count : 0;
    *needed = (left - *count) * each;
    first_service = manner == INSTALLS_BETWEEN_PAGES ? 0 : first_service;
    SetLastError(ERROR_MORE_DATA);
    return *count == left;
}

static void install(void) {
    manner = PAGES;
    first_service = 1;
    has_surrogates = false;
    wv_fake_call_install("OpenSCManagerW", open_manager);
    wv_fake_call_install("OpenServiceW", open_service);
    wv_fake_call_install("CloseServiceHandle", close_handle);
    wv_fake_call_install("QueryServiceConfigW", query_config);
    wv_fake_call_install("QueryServiceConfig2W", query_setting);
    wv_fake_call_install("EnumServicesStatusExW", enumerate);
}

static void cut_off(void) {
    manner = CUT_OFF;
    wv_fetch fetch = {.argument = "", .tuning = ""};
    ck_assert_uint_eq(wv_source_find(WV_SOURCE_SERVICE_LIST)->fetch(&fetch), ERROR_INVALID_HANDLE);
    manner = PAGES;
}

static void expect_no_open_handles(void) {
    cut_off();
    wv_fake_call_remove_all();
    ck_assert_int_eq(open_handles, 0);
}

static void expect_each_service_once(void) {
    wv_fetch fetch = {.argument = "", .tuning = ""};
    ck_assert_uint_eq(wv_source_find(WV_SOURCE_SERVICE_LIST)->fetch(&fetch), 0);
    wv_reader list = {.data = fetch.data.data, .size = fetch.data.size};
    unsigned count = 0;
    for (wv_service_entry service; wv_service_list_next(&list, &service);) {
        char expected[16];
        (void)snprintf(expected, sizeof expected, "s%u", ++count);
        if (strcmp(service.name, expected) != 0) {
            ck_abort_msg("%s is listed in the place of %s", service.name, expected);
        }
    }
    ck_assert_uint_eq(count, SERVICES);
    wv_buffer_free(&fetch.data);
}

// It comes first: a process remembers the size that it needed.
START_TEST(a_short_list_is_read_in_one_call_with_little_room_to_spare) {
    first_service = SERVICES - 99;
    for (int i = 0; i < 2; i++) {
        calls = 0;
        wv_fetch fetch = {.argument = "", .tuning = ""};
        ck_assert_uint_eq(wv_source_find(WV_SOURCE_SERVICE_LIST)->fetch(&fetch), 0);
        wv_reader list = {.data = fetch.data.data, .size = fetch.data.size};
        unsigned count = 0;
        for (wv_service_entry service; wv_service_list_next(&list, &service);) {
            count++;
        }
        ck_assert_uint_eq(count, 100);
        wv_buffer_free(&fetch.data);
    }
    ck_assert_uint_eq(calls, 1);
    ck_assert_uint_lt(latest_size, 40000); // The hundred take 31,200 bytes.
}
END_TEST

START_TEST(a_list_of_several_pages_is_read_whole) {
    expect_each_service_once();
}
END_TEST

START_TEST(one_connection_serves_until_a_list_fails) {
    connections = 0;
    expect_each_service_once();
    expect_each_service_once();
    ck_assert_uint_eq(connections, 1);
    cut_off();
    expect_each_service_once();
    ck_assert_uint_eq(connections, 2);
}
END_TEST

START_TEST(a_service_installed_between_pages_repeats_none) {
    manner = INSTALLS_BETWEEN_PAGES;
    expect_each_service_once();
}
END_TEST

START_TEST(a_manager_that_gives_all_or_nothing_gets_a_larger_buffer) {
    manner = ALL_OR_NOTHING;
    expect_each_service_once();
}
END_TEST

START_TEST(a_manager_that_always_wants_more_is_given_up_on) {
    manner = NEVER_ENOUGH;
    wv_fetch fetch = {.argument = "", .tuning = ""};
    ck_assert_uint_eq(wv_source_find(WV_SOURCE_SERVICE_LIST)->fetch(&fetch), ERROR_BUFFER_OVERFLOW);
}
END_TEST

START_TEST(query_rights_are_enough_to_find_the_one_that_failed) {
    static const char *const configs[] = {"{}",
                                          "{\"collectors\": {\"services\": {\"match\": [\"*\"]}}}"};
    for (size_t i = 0; i < WV_COUNT_OF(configs); i++) {
        wv_harness *const harness = wv_harness_open_on_sources(configs[i], &wv_services_collector);
        wv_harness_tick(harness, 10000);
        WV_ASSERT_SENT("windows.services.failed", "", 1);
        WV_ASSERT_SENT("windows.service.failed", "windows_service:s1999", 1);
        ck_assert_uint_eq(wv_harness_count(harness, "windows_service.status"),
                          i == 0 ? 1 : SERVICES);
        ck_assert_uint_eq(wv_harness_log_count(harness, "start type of service s500"), 1);
        wv_harness_close(harness);
    }
}
END_TEST

START_TEST(names_that_differ_only_by_an_unpaired_surrogate_are_two_services) {
    has_surrogates = true;
    wv_harness *const harness = wv_harness_open_on_sources("{}", &wv_services_collector);
    wv_harness_tick(harness, 10000);
    WV_ASSERT_SENT("windows.services.failed", "", 1);
    WV_ASSERT_SENT("windows.service.failed", "windows_service:s7\xEF\xBF\xBD/d801", 1);
    wv_harness_close(harness);
}
END_TEST

Suite *wv_test_suite(void) {
    Suite *suite = suite_create("service_sources");
    TCase *tests = tcase_create("service_sources");
    tcase_add_checked_fixture(tests, install, expect_no_open_handles);
    tcase_set_timeout(tests, 120);
    tcase_add_test(tests, a_short_list_is_read_in_one_call_with_little_room_to_spare);
    tcase_add_test(tests, a_list_of_several_pages_is_read_whole);
    tcase_add_test(tests, one_connection_serves_until_a_list_fails);
    tcase_add_test(tests, a_service_installed_between_pages_repeats_none);
    tcase_add_test(tests, a_manager_that_gives_all_or_nothing_gets_a_larger_buffer);
    tcase_add_test(tests, a_manager_that_always_wants_more_is_given_up_on);
    tcase_add_test(tests, query_rights_are_enough_to_find_the_one_that_failed);
    tcase_add_test(tests, names_that_differ_only_by_an_unpaired_surrogate_are_two_services);
    suite_add_tcase(suite, tests);
    return suite;
}
