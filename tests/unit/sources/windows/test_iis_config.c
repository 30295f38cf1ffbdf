// Runs the system's own XmlLite on files in a scratch folder that stands in for System32.
#include "base/windows/wide.h"
#include "formats/iis_config.h"
#include "sources/source.h"
#include "support/test.h"
#include "support/windows/fake_calls.h"
#include "winvitals/metric.h"

#include <stdlib.h>

#define HOST_FILE L"inetsrv\\config\\applicationHost.config"
#define REDIRECTION_FILE L"inetsrv\\config\\redirection.config"
#define SHARED_FILE L"inetsrv\\applicationHost.config"
#define SITES_FILE L"inetsrv\\config\\sites.config"
#define POOLS_FILE L"inetsrv\\config\\pools.config"
#define DOCUMENT(section)                                                                          \
    "<configuration><system.applicationHost>" section "</system.applicationHost></configuration>"
#define ONE_POOL(name) DOCUMENT("<applicationPools><add name='" name "'/></applicationPools>")

static const char server[] =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\r\n"
    "<!-- <site name=\"commented out\" id=\"9\"/> -->\r\n"
    "<configuration>\r\n"
    " <configSections><sectionGroup name=\"system.applicationHost\"/></configSections>\r\n"
    " <system.applicationHost>\r\n"
    "  <applicationPools>\r\n"
    "   <add name=\"DefaultAppPool\" />\r\n"
    "   <add autoStart=\"False\" name=\"R&amp;D &#xE4;\">\r\n"
    "    <processModel userName=\"svc\" password=\"hunter2\" />\r\n"
    "    <recycling><periodicRestart><schedule><add value=\"03:00:00\" name=\"x\"/></schedule>"
    "</periodicRestart></recycling>\r\n"
    "   </add>\r\n"
    "  </applicationPools>\r\n"
    "  <listenerAdapters><add name=\"http\" /></listenerAdapters>\r\n"
    "  <sites>\r\n"
    "   <site name=\"Default Web Site\" id=\"1\">\r\n"
    "    <application path=\"/\"><virtualDirectory path=\"/\" password=\"hunter2\" />"
    "</application>\r\n"
    "    <bindings><binding protocol=\"http\" bindingInformation=\"*:80:\" /></bindings>\r\n"
    "   </site>\r\n"
    "   <site name=\"Bücher &lt;EU&gt;\" id=\"12\" serverAutoStart=\"false\">\r\n"
    "    <application path=\"/\" />\r\n"
    "    <application path=\"/a_b\" applicationPool=\"Own\" />\r\n"
    "    <applicationDefaults applicationPool=\"R&amp;D &#228;\" />\r\n"
    "    <bindings><binding protocol=\"https\" /><binding protocol=\"net.tcp\" /></bindings>\r\n"
    "   </site>\r\n"
    "   <site name=\"no id\"><application path=\"/lost\" /></site>\r\n"
    "   <site name=\"Files\" id=\"3\"><bindings><binding protocol=\"ftp\" /></bindings></site>\r\n"
    "   <applicationDefaults applicationPool=\"DefaultAppPool\" />\r\n"
    "  </sites>\r\n"
    " </system.applicationHost>\r\n"
    " <location path=\"x\"><sites><site name=\"elsewhere\" id=\"4\" /></sites></location>\r\n"
    "</configuration>";

static const char server_entries[] = "pool 0 5 DefaultAppPool|;pool 0 4 R&D ä|;"
                                     "site 1 1 Default Web Site|;app 1 0 /|DefaultAppPool;"
                                     "site 12 0 Bücher <EU>|;app 12 0 /|R&D ä;app 12 0 /a_b|Own;"
                                     "site 3 3 Files|;";

static wchar_t first_folder[MAX_PATH];
static wchar_t scratch[MAX_PATH];
static wv_buffer entries;
static unsigned files_opened;

// The source's files only: XmlLite is still loaded from the real folder.
static UINT WINAPI scratch_as_system_folder(wchar_t *folder, UINT size) {
    return (UINT)wcslen(lstrcpynW(folder, scratch, (int)size));
}

static HANDLE WINAPI counting_create_file(const wchar_t *name, DWORD access, DWORD share,
                                          void *security, DWORD how, DWORD flags, HANDLE like) {
    typedef HANDLE(WINAPI * create)(const wchar_t *, DWORD, DWORD, void *, DWORD, DWORD, HANDLE);
    files_opened++;
    ck_assert_uint_eq(share, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE);
    return ((create)wv_fake_call_real("CreateFileW"))(name, access, share, security, how, flags,
                                                      like);
}

static void set_up(void) {
    GetCurrentDirectoryW(MAX_PATH, first_folder);
    ck_assert(GetTempFileNameW(first_folder, L"iis", 0, scratch) && DeleteFileW(scratch));
    ck_assert(CreateDirectoryW(scratch, NULL) && SetCurrentDirectoryW(scratch));
    ck_assert(CreateDirectoryW(L"inetsrv", NULL) && CreateDirectoryW(L"inetsrv\\config", NULL));
    wv_fake_call_install("GetSystemDirectoryW", scratch_as_system_folder);
}

static void tear_down(void) {
    wv_fake_call_remove_all();
    DeleteFileW(HOST_FILE);
    DeleteFileW(REDIRECTION_FILE);
    DeleteFileW(SHARED_FILE);
    DeleteFileW(SITES_FILE);
    DeleteFileW(POOLS_FILE);
    RemoveDirectoryW(L"inetsrv\\config");
    RemoveDirectoryW(L"inetsrv");
    SetCurrentDirectoryW(first_folder);
    RemoveDirectoryW(scratch);
    wv_buffer_free(&entries);
}

// Each version gets a time of its own, however coarse the file system's clock.
static void write_bytes(const wchar_t *name, const void *bytes, size_t size) {
    static FILETIME time = {0, 0x01D00000};
    time.dwHighDateTime++;
    HANDLE file = CreateFileW(name, GENERIC_WRITE, 7, NULL, CREATE_ALWAYS, 0, NULL);
    DWORD written = 0;
    ck_assert(WriteFile(file, bytes, (DWORD)size, &written, NULL));
    ck_assert(SetFileTime(file, NULL, NULL, &time) && CloseHandle(file));
}

static void write_text(const wchar_t *name, const char *text) {
    write_bytes(name, text, strlen(text));
}

static uint32_t fetch_entries(void) {
    static const char *const kinds[] = {"", "pool", "site", "app"};
    wv_fetch fetch = {.argument = "", .tuning = ""};
    const uint32_t error = wv_source_find(WV_SOURCE_IIS_CONFIG)->fetch(&fetch);
    wv_reader record = {.data = fetch.data.data, .size = fetch.data.size};
    wv_buffer_clear(&entries);
    for (wv_iis_entry entry; wv_iis_config_next(&record, &entry);) {
        wv_buffer_printf(&entries, "%s %u %u %s|%s;", kinds[entry.kind], entry.site_id, entry.flags,
                         entry.name, entry.pool);
    }
    ck_assert(!record.failed);
    for (size_t i = 0; i + 7 <= fetch.data.size; i++) {
        ck_assert(memcmp(fetch.data.data + i, "hunter2", 7) != 0);
    }
    wv_buffer_free(&fetch.data);
    return error;
}

static void expect_entries(const char *expected) {
    ck_assert_uint_eq(fetch_entries(), 0);
    ck_assert_str_eq(wv_buffer_text(&entries), expected);
}

START_TEST(sites_applications_and_pools_are_read_and_no_password) {
    write_text(HOST_FILE, server);
    expect_entries(server_entries);
}
END_TEST

START_TEST(a_byte_order_mark_or_utf16_changes_nothing) {
    wv_buffer text = {0};
    wv_buffer_printf(&text, "\xEF\xBB\xBF%s", server);
    write_text(HOST_FILE, wv_buffer_text(&text));
    expect_entries(server_entries);
    wv_buffer_clear(&text);
    wv_buffer_printf(&text, "\xEF\xBB\xBF<?xml version='1.0' encoding='UTF-16'?>%s",
                     strchr(server, '\r'));
    wchar_t *const wide = wv_widen(wv_buffer_text(&text));
    write_bytes(HOST_FILE, wide, wcslen(wide) * sizeof(wchar_t));
    expect_entries(server_entries);
    free(wide);
    wv_buffer_free(&text);
}
END_TEST

START_TEST(auto_start_is_inherited_from_the_defaults) {
    write_text(HOST_FILE,
               DOCUMENT("<applicationPools><add name='a'/><add name='b' autoStart='true'/>"
                        "<applicationPoolDefaults autoStart='false'/></applicationPools>"
                        "<sites><siteDefaults serverAutoStart='false'/><site name='c' id='1'/>"
                        "<site name='d' id='2' serverAutoStart='true'><application path='/'/>"
                        "</site></sites>"));
    expect_entries("pool 0 4 a|;pool 0 5 b|;site 1 2 c|;site 2 3 d|;app 2 0 /|;");
}
END_TEST

START_TEST(a_half_written_file_is_refused_wherever_it_ends) {
    // Wine's XmlLite fails an assertion of its own on a file that ends with the declaration.
    for (size_t left = 1; left < strlen(strchr(server, '\r')); left++) {
        write_bytes(HOST_FILE, server, strlen(server) - left);
        ck_assert_msg(fetch_entries() == WV_IIS_CONFIG_MALFORMED, "%u short", (unsigned)left);
    }
    write_text(HOST_FILE, "");
    ck_assert_uint_eq(fetch_entries(), WV_IIS_CONFIG_MALFORMED);
    write_text(HOST_FILE, server);
    expect_entries(server_entries);
}
END_TEST

START_TEST(an_external_entity_is_refused) {
    write_text(HOST_FILE, "<!DOCTYPE c [<!ENTITY e SYSTEM 'other.txt'>]>" ONE_POOL("&e;"));
    ck_assert_uint_eq(fetch_entries(), WV_IIS_CONFIG_MALFORMED);
}
END_TEST

START_TEST(the_file_is_opened_again_only_when_it_has_changed) {
    write_text(HOST_FILE, ONE_POOL("a"));
    wv_fake_call_install("CreateFileW", counting_create_file);
    files_opened = 0;
    expect_entries("pool 0 5 a|;");
    expect_entries("pool 0 5 a|;");
    ck_assert_uint_eq(files_opened, 1);
    write_text(HOST_FILE, ONE_POOL("b"));
    expect_entries("pool 0 5 b|;");
}
END_TEST

START_TEST(a_host_without_iis_says_so) {
    ck_assert_uint_eq(fetch_entries(), WV_IIS_CONFIG_ABSENT);
    ck_assert(RemoveDirectoryW(L"inetsrv\\config"));
    ck_assert_uint_eq(fetch_entries(), WV_IIS_CONFIG_ABSENT);
}
END_TEST

START_TEST(a_shared_configuration_replaces_the_local_one) {
    write_text(HOST_FILE, ONE_POOL("local"));
    write_text(REDIRECTION_FILE,
               "<configuration><configurationRedirection path='inetsrv'/></configuration>");
    expect_entries("pool 0 5 local|;");
    write_text(REDIRECTION_FILE, "<configuration><configurationRedirection enabled='true' "
                                 "path='inetsrv' password='hunter2'/></configuration>");
    ck_assert_uint_eq(fetch_entries(), WV_IIS_CONFIG_NO_SHARE);
    write_text(SHARED_FILE, ONE_POOL("shared"));
    expect_entries("pool 0 5 shared|;");
}
END_TEST

START_TEST(environment_variables_in_the_shared_folder_are_expanded) {
    ck_assert(SetEnvironmentVariableW(L"WV_SHARE_ROOT", scratch));
    write_text(REDIRECTION_FILE, "<configuration><configurationRedirection enabled='true' "
                                 "path='%wv_share_root%\\inetsrv\\'/></configuration>");
    write_text(SHARED_FILE, ONE_POOL("shared"));
    expect_entries("pool 0 5 shared|;");
}
END_TEST

START_TEST(a_pool_is_integrated_unless_it_or_the_defaults_say_otherwise) {
    write_text(HOST_FILE,
               DOCUMENT("<applicationPools><add name='a'/>"
                        "<add name='b' managedPipelineMode='Classic'/></applicationPools>"));
    expect_entries("pool 0 5 a|;pool 0 1 b|;");
    write_text(
        HOST_FILE,
        DOCUMENT("<applicationPools><add name='a'/><add name='b' managedPipelineMode='integrated'/>"
                 "<applicationPoolDefaults managedPipelineMode='Classic'/></applicationPools>"));
    expect_entries("pool 0 1 a|;pool 0 5 b|;");
}
END_TEST

START_TEST(a_site_has_the_default_bindings_unless_it_clears_them) {
    write_text(HOST_FILE,
               DOCUMENT("<sites><site name='a' id='1'/><site name='b' id='2'><bindings>"
                        "<binding protocol='ftp'/></bindings></site><site name='c' id='3'>"
                        "<bindings><clear/><binding protocol='ftp'/></bindings></site>"
                        "<site name='d' id='4'><bindings><clear/><binding protocol='https'/>"
                        "</bindings></site><siteDefaults><bindings><binding protocol='http'/>"
                        "</bindings></siteDefaults></sites>"));
    expect_entries("site 1 1 a|;site 2 1 b|;site 3 3 c|;site 4 1 d|;");
}
END_TEST

START_TEST(sections_in_files_of_their_own_are_read_and_followed) {
    write_text(HOST_FILE, DOCUMENT("<applicationPools configSource='pools.config'/>"
                                   "<sites configSource='sites.config'/>"));
    write_text(POOLS_FILE, "<applicationPools><add name='p'/></applicationPools>");
    ck_assert_uint_eq(fetch_entries(), WV_IIS_CONFIG_MALFORMED);
    write_text(SITES_FILE, "<sites configSource='sites.config'><site name='a' id='1'/></sites>");
    expect_entries("pool 0 5 p|;site 1 3 a|;");
    write_text(SITES_FILE, "<sites><site name='b' id='1'/></sites>");
    expect_entries("pool 0 5 p|;site 1 3 b|;");
    wv_fake_call_install("CreateFileW", counting_create_file);
    files_opened = 0;
    expect_entries("pool 0 5 p|;site 1 3 b|;");
    ck_assert_uint_eq(files_opened, 0);
}
END_TEST

START_TEST(sections_in_a_location_count_if_that_is_the_whole_server) {
    write_text(HOST_FILE, "<configuration><location path='' overrideMode='Deny'>"
                          "<system.applicationHost><sites><site name='a' id='1'/></sites>"
                          "</system.applicationHost></location><location path='a'>"
                          "<system.applicationHost><sites><site name='b' id='2'/></sites>"
                          "</system.applicationHost></location></configuration>");
    expect_entries("site 1 3 a|;");
}
END_TEST

START_TEST(a_server_with_thousands_of_sites_is_read_whole) {
    wv_buffer text = {0};
    wv_buffer expected = {0};
    wv_buffer_add_text(&text, "<configuration><system.applicationHost><sites>");
    for (int id = 1; id <= 2000; id++) {
        wv_buffer_printf(&text, "<site name='Bücher %d' id='%d'></site>\r\n", id, id);
        wv_buffer_printf(&expected, "site %d 3 Bücher %d|;", id, id);
    }
    wv_buffer_add_text(&text, "</sites></system.applicationHost></configuration>");
    write_text(HOST_FILE, wv_buffer_text(&text));
    ck_assert_uint_eq(fetch_entries(), 0);
    ck_assert(strcmp(wv_buffer_text(&entries), wv_buffer_text(&expected)) == 0);
    wv_buffer_free(&text);
    wv_buffer_free(&expected);
}
END_TEST

static BOOL WINAPI too_large(HANDLE file, LARGE_INTEGER *size) {
    size->QuadPart = WV_MAX_IIS_CONFIG_BYTES + 1;
    return file != NULL;
}

static intptr_t WINAPI denied(void) {
    SetLastError(ERROR_ACCESS_DENIED);
    return 0;
}

static intptr_t WINAPI denied_with_minus_one(void) {
    return denied() - 1;
}

START_TEST(each_failing_call_is_reported_and_nothing_of_it_is_kept) {
    static const struct {
        const char *name;
        wv_fake_call_function function;
        uint32_t error;
    } faults[] = {
        {"GetFileAttributesExW", (wv_fake_call_function)denied, WV_IIS_CONFIG_DENIED},
        {"CreateFileW", (wv_fake_call_function)denied_with_minus_one, WV_IIS_CONFIG_DENIED},
        {"GetFileSizeEx", (wv_fake_call_function)denied, WV_IIS_CONFIG_DENIED},
        {"GetFileSizeEx", (wv_fake_call_function)too_large, WV_IIS_CONFIG_TOO_LARGE},
        {"ReadFile", (wv_fake_call_function)denied, WV_IIS_CONFIG_DENIED},
        {"CreateXmlReader", (wv_fake_call_function)denied_with_minus_one, 8},
        {"SHCreateMemStream", (wv_fake_call_function)denied, 8},
        {"SHCreateMemStream", NULL, ERROR_MOD_NOT_FOUND},
        {"CreateXmlReader", NULL, ERROR_MOD_NOT_FOUND},
    };
    for (size_t i = 0; i < WV_COUNT_OF(faults); i++) {
        write_text(HOST_FILE, server);
        wv_fake_call_set(faults[i].name, faults[i].function);
        ck_assert_msg(fetch_entries() == faults[i].error, "%s", faults[i].name);
        wv_fake_call_remove(faults[i].name);
        expect_entries(server_entries);
    }
}
END_TEST

Suite *wv_test_suite(void) {
    TCase *tests = tcase_create("iis_config_source");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, sites_applications_and_pools_are_read_and_no_password);
    tcase_add_test(tests, a_byte_order_mark_or_utf16_changes_nothing);
    tcase_add_test(tests, auto_start_is_inherited_from_the_defaults);
    tcase_add_test(tests, a_half_written_file_is_refused_wherever_it_ends);
    tcase_add_test(tests, an_external_entity_is_refused);
    tcase_add_test(tests, the_file_is_opened_again_only_when_it_has_changed);
    tcase_add_test(tests, a_host_without_iis_says_so);
    tcase_add_test(tests, a_shared_configuration_replaces_the_local_one);
    tcase_add_test(tests, environment_variables_in_the_shared_folder_are_expanded);
    tcase_add_test(tests, a_pool_is_integrated_unless_it_or_the_defaults_say_otherwise);
    tcase_add_test(tests, a_site_has_the_default_bindings_unless_it_clears_them);
    tcase_add_test(tests, sections_in_files_of_their_own_are_read_and_followed);
    tcase_add_test(tests, sections_in_a_location_count_if_that_is_the_whole_server);
    tcase_add_test(tests, a_server_with_thousands_of_sites_is_read_whole);
    tcase_add_test(tests, each_failing_call_is_reported_and_nothing_of_it_is_kept);
    Suite *suite = suite_create("iis_config_source");
    suite_add_tcase(suite, tests);
    return suite;
}
