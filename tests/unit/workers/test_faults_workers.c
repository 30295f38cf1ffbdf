// Real worker processes, while each allocation and Windows call fails in turn: first those of the
// agent, then those of the worker. An answer is whole or missing, and nothing is left open.
#include "agent/runner.h"
#include "faults/allocation.h"
#include "sources/source.h"
#include "support/heap.h"
#include "support/open_handles.h"
#include "support/test.h"
#include "workers/process.h"
#include "workers/serve.h"

#include <uv.h>

#include <stdlib.h>
#include <string.h>

// Marks a worker, and holds the number of its calls that succeed.
#define WORKER_VARIABLE "WINVITALS_TEST_WORKER"
#define KIND_VARIABLE "WINVITALS_TEST_WORKER_KIND"

// Longer than the suite may take, so a failure must show without any timeout.
enum { PATIENCE_MS = 600000, FILLER = 0x5A, LOOP_TURNED = 42 };

// These follow the last fetch, and no answer shows that one of them failed.
enum { FOOTPRINT_CALLS = 2 };

// One that goes with its header, and one that takes several reads.
static const char *const sizes[] = {"37", "70000"};

typedef struct tally {
    size_t whole, wrong;
    bool worker_has_failed;
} tally;

static void exit_from_loop(uv_timer_t *timer) {
    (void)timer;
    _Exit(LOOP_TURNED);
}

// The first byte says whether this worker has met its failure.
static uint32_t fetch_filler(wv_fetch *fetch) {
    if (strstr(fetch->argument, "then exit")) {
        static uv_timer_t timer;
        (void)uv_timer_init(uv_default_loop(), &timer);
        (void)uv_timer_start(&timer, exit_from_loop, 1, 0);
    }
    const size_t size = strtoul(fetch->argument, NULL, 10);
    if (strstr(fetch->argument, "as status")) {
        _Exit((int)size);
    }
    uint8_t *const data = wv_buffer_extend(&fetch->data, size);
    if (data) {
        memset(data, FILLER, size);
        data[0] = wv_failed_call() != NULL;
    }
    return 0;
}

// What the resident one adds is portable, and each turn starts processes, which is slow on Windows.
#ifdef _WIN32
static const wv_isolation isolations[] = {WV_IN_WORKER};
#else
static const wv_isolation isolations[] = {WV_IN_WORKER, WV_IN_RESIDENT_WORKER};
#endif

static wv_source filler = {.name = "filler", .fetch = fetch_filler};

const wv_source *wv_source_find(const char *name) {
    return strcmp(name, filler.name) == 0 ? &filler : NULL;
}

static const wv_answer *ask(wv_sample *sample, size_t index) {
    return wv_ask(sample, &(wv_request){.source = "filler", .argument = sizes[index]});
}

static void plan(void *state, wv_sample *sample) {
    (void)state;
    for (size_t i = 0; i < WV_COUNT_OF(sizes); i++) {
        (void)ask(sample, i);
    }
}

static void collect(void *state, wv_sample *sample) {
    tally *const counted = state;
    for (size_t i = 0; i < WV_COUNT_OF(sizes); i++) {
        const wv_answer *const answer = ask(sample, i);
        if (answer->status == WV_ANSWER_OK) {
            bool is_whole = answer->size == strtoul(sizes[i], NULL, 10);
            for (size_t at = 1; is_whole && at < answer->size; at++) {
                is_whole = answer->data[at] == FILLER;
            }
            ++*(is_whole ? &counted->whole : &counted->wrong);
            counted->worker_has_failed |= is_whole && answer->data[0];
        }
    }
}

static tally inquire(size_t agent_successes, size_t worker_successes) {
    static const wv_config config = {.hostname = "test"};
    char text[32];
    (void)snprintf(text, sizeof text, "%zu", worker_successes);
    (void)uv_os_setenv(WORKER_VARIABLE, text);
    (void)uv_os_setenv(KIND_VARIABLE, filler.isolation == WV_IN_WORKER ? "plain" : "resident");
    tally counted = {0};
    wv_fail_allocation_after(agent_successes);
    wv_runner *const runner = wv_runner_open(&config, PATIENCE_MS);
    if (runner) {
        (void)wv_runner_sample(runner, plan, collect, &counted);
    }
    wv_runner_close(runner);
    (void)wv_stop_failing_allocation();
    return counted;
}

START_TEST(a_failure_in_the_agent_gives_no_wrong_answer_and_leaves_nothing) {
    ck_assert_uint_eq(inquire(SIZE_MAX, SIZE_MAX).whole, WV_COUNT_OF(sizes));
    const size_t handles = wv_test_open_handles();
    size_t successes = 0;
    for (const char *failed = ""; failed; successes++) {
        const size_t heap = wv_test_heap_in_use();
        const tally counted = inquire(successes, SIZE_MAX);
        const size_t heap_after = wv_test_heap_in_use();
        failed = wv_failed_call();
        ck_assert_uint_le(heap_after, heap);
        ck_assert_uint_eq(counted.wrong, 0);
        ck_assert(failed || counted.whole == WV_COUNT_OF(sizes));
    }
    printf("%zu failures in the agent\n", successes - 1);
    ck_assert_uint_gt(successes, 10);
    ck_assert_uint_le(wv_test_open_handles(), handles);
}
END_TEST

START_TEST(a_failure_in_the_worker_gives_no_wrong_answer) {
    filler.isolation = isolations[_i];
    ck_assert_uint_eq(inquire(SIZE_MAX, SIZE_MAX).whole, WV_COUNT_OF(sizes));
    size_t successes = 0;
    for (int unnoticed = 0; unnoticed <= FOOTPRINT_CALLS; successes++) {
        const tally counted = inquire(SIZE_MAX, successes);
        ck_assert_uint_eq(counted.wrong, 0);
        unnoticed =
            counted.worker_has_failed || counted.whole < WV_COUNT_OF(sizes) ? 0 : unnoticed + 1;
    }
    printf("%zu failures in the worker\n", successes - 1 - FOOTPRINT_CALLS);
    ck_assert_uint_gt(successes, 5);
}
END_TEST

static void on_worker_exit(uv_process_t *process, int64_t status, int signal_number) {
    (void)signal_number;
    *(int64_t *)process->data = status;
    uv_close((uv_handle_t *)process, NULL);
}

// Sends a new worker the frames in one write, reads nothing, and returns its exit status.
static int64_t status_after(const char *kind, const wv_frame *frames, size_t count) {
    char executable[4096];
    size_t size = sizeof executable;
    uv_loop_t loop;
    uv_pipe_t pipe;
    ck_assert_int_eq(uv_exepath(executable, &size), 0);
    ck_assert_int_eq(uv_loop_init(&loop), 0);
    ck_assert_int_eq(uv_pipe_init(&loop, &pipe, 0), 0);
    (void)uv_os_setenv(WORKER_VARIABLE, "1000000");
    (void)uv_os_setenv(KIND_VARIABLE, kind);
    const bool is_resident = strcmp(kind, "resident") == 0;
    uv_stdio_container_t descriptors[WV_WORKER_DESCRIPTOR + 1] = {
        [WV_WORKER_DESCRIPTOR] = {.flags = UV_CREATE_PIPE | UV_READABLE_PIPE | UV_WRITABLE_PIPE |
                                           (is_resident ? UV_NONBLOCK_PIPE : 0),
                                  .data.stream = (uv_stream_t *)&pipe}};
    const uv_process_options_t options = {.exit_cb = on_worker_exit,
                                          .file = executable,
                                          .args = (char *[]){executable, NULL},
                                          .stdio_count = WV_COUNT_OF(descriptors),
                                          .stdio = descriptors};
    int64_t status = 0;
    uv_process_t process = {.data = &status};
    ck_assert_int_eq(uv_spawn(&loop, &process, &options), 0);

    wv_buffer request = {0};
    for (size_t i = 0; i < count; i++) {
        wv_frame_encode(&request, &frames[i]);
    }
    const uv_buf_t bytes = uv_buf_init((char *)request.data, (unsigned)request.size);
    uv_write_t write;
    ck_assert_int_eq(uv_write(&write, (uv_stream_t *)&pipe, &bytes, 1, NULL), 0);
    (void)uv_run(&loop, UV_RUN_DEFAULT);

    uv_close((uv_handle_t *)&pipe, NULL);
    (void)uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(uv_loop_close(&loop), 0);
    wv_buffer_free(&request);
    return status;
}

// As beside a suspended agent: the answer is larger than any pipe holds, and is never read.
START_TEST(the_resident_loop_turns_while_an_answer_is_unread) {
    const wv_frame frame = {WV_FRAME_REQUEST, .request = {"filler", "4000000 then exit"}};
    ck_assert_int_eq(status_after("resident", &frame, 1), LOOP_TURNED);
}
END_TEST

START_TEST(a_worker_drops_a_request_that_it_comes_to_too_late) {
    const wv_frame frames[] = {
        {WV_FRAME_REQUEST, .request = {"filler", "37"}},
        {WV_FRAME_REQUEST, .request = {"filler", "11 as status"}, .start_by_ns = 1},
        {WV_FRAME_REQUEST, .request = {"filler", "12 as status"}, .start_by_ns = UINT64_MAX},
    };
    ck_assert_int_eq(status_after("plain", frames, WV_COUNT_OF(frames)), 12);
}
END_TEST

Suite *wv_test_suite(void) {
    wv_spare_libuv_allocations();
    wv_fail_windows_calls_too();
    const char *const worker_successes = getenv(WORKER_VARIABLE);
    const char *const kind = getenv(KIND_VARIABLE);
    if (worker_successes && kind) {
        wv_fail_allocation_after((size_t)strtoull(worker_successes, NULL, 10));
        (strcmp(kind, "resident") == 0 ? wv_worker_serve_resident : wv_worker_serve)();
        _Exit(EXIT_FAILURE);
    }
    TCase *tests = tcase_create("faults_workers");
    tcase_add_test(tests, a_failure_in_the_agent_gives_no_wrong_answer_and_leaves_nothing);
    tcase_add_loop_test(tests, a_failure_in_the_worker_gives_no_wrong_answer, 0,
                        WV_COUNT_OF(isolations));
    tcase_add_test(tests, the_resident_loop_turns_while_an_answer_is_unread);
    tcase_add_test(tests, a_worker_drops_a_request_that_it_comes_to_too_late);
    Suite *suite = suite_create("faults workers");
    suite_add_tcase(suite, tests);
    return suite;
}
