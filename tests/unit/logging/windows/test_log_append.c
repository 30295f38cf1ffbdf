#include "logging/log_file.h"
#include "support/test.h"
#include "support/windows/fake_calls.h"

#include <windows.h>

#include <string.h>

static DWORD linked; // FILE_ATTRIBUTE_DIRECTORY for the folder, or 0 for the file.
static int inspections_before_link;
static int writes;

// Wine has no junctions.
static void disguise(DWORD *attributes) {
    if ((*attributes & FILE_ATTRIBUTE_DIRECTORY) == linked && inspections_before_link-- <= 0) {
        *attributes |= FILE_ATTRIBUTE_REPARSE_POINT;
    }
}

static BOOL WINAPI inspect(HANDLE handle, BY_HANDLE_FILE_INFORMATION *facts) {
    typedef BOOL WINAPI real(HANDLE, BY_HANDLE_FILE_INFORMATION *);
    const BOOL is_known = ((real *)wv_fake_call_real("GetFileInformationByHandle"))(handle, facts);
    disguise(&facts->dwFileAttributes);
    return is_known;
}

static BOOL WINAPI inspect_basics(HANDLE handle, int kind, FILE_BASIC_INFO *facts, DWORD size) {
    typedef BOOL WINAPI real(HANDLE, int, void *, DWORD);
    ck_assert_int_eq(kind, FileBasicInfo);
    const BOOL is_known =
        ((real *)wv_fake_call_real("GetFileInformationByHandleEx"))(handle, kind, facts, size);
    disguise(&facts->FileAttributes);
    return is_known;
}

static BOOL WINAPI write_to_full_disk(HANDLE file, const void *bytes, DWORD size, DWORD *written,
                                      OVERLAPPED *position) {
    (void)file, (void)bytes, (void)size, (void)position;
    *written = 0;
    writes++;
    SetLastError(ERROR_DISK_FULL);
    return FALSE;
}

static void expect_refusal(const char *reason, int expected_writes) {
    wv_log_file file = {0};
    char problem[1024] = "";
    ck_assert(wv_log_file_init(&file, "append"));
    writes = 0;
    wv_fake_call_install("WriteFile", write_to_full_disk);
    const bool written = wv_log_file_write(&file, 0, WV_LOG_INFO, "line", problem, sizeof problem);
    wv_fake_call_remove_all();
    ck_assert(!written);
    ck_assert_msg(strstr(problem, reason), "%s", problem);
    ck_assert_int_eq(writes, expected_writes);
    wv_log_file_free(&file);
}

START_TEST(nothing_is_written_through_a_reparse_point) {
    // The file, the folder, and a folder that becomes one after it was opened.
    linked = _i == 0 ? 0 : FILE_ATTRIBUTE_DIRECTORY;
    inspections_before_link = _i == 2;
    wv_fake_call_install("GetFileInformationByHandle", inspect);
    wv_fake_call_install("GetFileInformationByHandleEx", inspect_basics);
    expect_refusal("is a link", 0);
}
END_TEST

START_TEST(a_full_disk_is_named) {
    expect_refusal("(error 112)", 1);
}
END_TEST

Suite *wv_test_suite(void) {
    TCase *tests = tcase_create("log_append");
    tcase_add_loop_test(tests, nothing_is_written_through_a_reparse_point, 0, 3);
    tcase_add_test(tests, a_full_disk_is_named);
    Suite *suite = suite_create("log_append");
    suite_add_tcase(suite, tests);
    return suite;
}
