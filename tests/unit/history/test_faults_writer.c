// The history's writer, its queue and a real folder, while each allocation and each start of a
// thread fails in turn.
#include "base/clock.h"
#include "base/log.h"
#include "base/task.h"
#include "faults/allocation.h"
#include "history/folder.h"
#include "history/history.h"
#include "history/writer.h"
#include "support/heap.h"
#include "support/test.h"

#include <uv.h>

static char folder[32];
static wv_instant now;
static bool is_disk_slow;
static wv_thread_start *task;
static char warning[WV_MAX_LOG_MESSAGE];
static char state[8], loaded[8];

// In place of the platform's. Tasks run on this thread, so that the calls have one order.
bool wv_thread_start_detached(wv_thread_start *start) {
    task = wv_fails_now("a thread") ? NULL : start;
    return task != NULL;
}

static void let_disk_work(void) {
    wv_history_wait_for_disk(0, 0);
    wv_thread_start *const start = task;
    task = NULL;
    if (start) {
        start->run(start);
    }
}

static void keep_warning(wv_log_level level, const char *message) {
    if (level == WV_LOG_WARNING) {
        (void)snprintf(warning, sizeof warning, "%s", message);
    }
}

static void save(const void *text, wv_buffer *bytes) {
    wv_buffer_add_text(bytes, text);
}

static const char *load(void *unused, const uint8_t *data, size_t size) {
    (void)unused;
    (void)snprintf(loaded, sizeof loaded, "%.*s", (int)size, (const char *)data);
    return NULL;
}

// From a start to a stop. It saves `text` as its state, and records each letter as a change.
static void run(const char *text) {
    static const wv_saved_type type = {"test", .interval_ms = 60000, .save = save, .load = load};
    (void)snprintf(state, sizeof state, "%s", text);
    warning[0] = loaded[0] = '\0';
    wv_history_writer *const writer =
        wv_history_writer_open(folder, (wv_history_limits){604800000, 1048576}, now, true);
    if (!writer) {
        return;
    }
    let_disk_work();
    (void)wv_history_writer_advance(writer, now);
    wv_recorder *const recorder = wv_history_recorder(writer);
    wv_recorder_keep_state(recorder, &type, state, true);
    for (; *text; text++) {
        wv_hold_faults(true); // What the recorder loses is the subject of test_faults_history.
        wv_recorder_add_change(recorder, now, (wv_history_change){"letter", (char[]){*text, 0}});
        wv_hold_faults(false);
        (void)wv_history_writer_advance(writer, now);
        if (!is_disk_slow) {
            let_disk_work();
        }
    }
    let_disk_work();
    wv_history_writer_close(writer, now, NULL);
    let_disk_work();
    let_disk_work(); // If there was no thread.
}

// Reads the letters that were recorded, and empties the folder.
static void take_letters(char letters[16]) {
    wv_history *history = NULL;
    ck_assert_int_eq(wv_history_read(folder, WV_ALL_HISTORY, &history), 0);
    ck_assert_uint_eq(history->damaged_bytes, 0);
    for (size_t i = 0, count = 0; i < history->change_count && count < 15; i++) {
        if (strcmp(history->changes[i].kind, "letter") == 0) {
            letters[count++] = history->changes[i].subject[0];
        }
    }
    wv_history_free(history);
    wv_history_files files = {0};
    ck_assert_int_eq(wv_history_list(folder, &files), 0);
    for (size_t i = 0; i < files.count; i++) {
        ck_assert(files.items[i].number > 0 || files.items[i].state);
        ck_assert_int_eq(remove(files.items[i].path), 0);
    }
    wv_history_files_free(&files);
}

START_TEST(a_record_is_written_once_and_in_order_or_the_log_says_so) {
    is_disk_slow = _i;
    now = wv_now();
    uv_fs_t request;
    ck_assert_int_eq(uv_fs_mkdtemp(NULL, &request, "history-XXXXXX", NULL), 0);
    (void)snprintf(folder, sizeof folder, "%s", request.path);
    uv_fs_req_cleanup(&request);
    size_t successes = 0;
    for (bool has_failed = true; has_failed; successes++) {
        run("a");
        const size_t heap = wv_test_heap_in_use();
        wv_fail_allocation_after(successes);
        run("bc");
        has_failed = wv_stop_failing_allocation();
        const bool has_warned = warning[0] != '\0';
        const bool has_loaded = strcmp(loaded, "a") == 0 || (has_failed && !loaded[0]);
        const bool blames_disk = strstr(warning, "damaged") != NULL;
        run("d");
        ck_assert_uint_le(wv_test_heap_in_use(), heap);
        ck_assert(has_loaded && !blames_disk && (has_failed || !has_warned));
        ck_assert_str_eq(warning, "");
        ck_assert_str_eq(loaded, has_failed && loaded[0] == 'a' ? "a" : "bc");
        char letters[16] = "";
        take_letters(letters);
        const bool is_part =
            !strcmp(letters, "abd") || !strcmp(letters, "acd") || !strcmp(letters, "ad");
        ck_assert_msg(!strcmp(letters, "abcd") || (has_warned && is_part), "%s after %u calls",
                      letters, (unsigned)successes);
    }
    printf("%zu failures\n", successes - 1);
    ck_assert_uint_gt(successes, 20);
    ck_assert_int_eq(uv_fs_rmdir(NULL, &request, folder, NULL), 0);
    uv_fs_req_cleanup(&request);
}
END_TEST

Suite *wv_test_suite(void) {
    wv_spare_libuv_allocations();
    wv_log_set_writer(keep_warning);
    TCase *const tests = tcase_create("faults_writer");
    tcase_add_loop_test(tests, a_record_is_written_once_and_in_order_or_the_log_says_so, 0, 2);
    Suite *const suite = suite_create("faults_writer");
    suite_add_tcase(suite, tests);
    return suite;
}
