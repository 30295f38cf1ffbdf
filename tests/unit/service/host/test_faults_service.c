// Each allocation and Windows call fails in turn while the service starts, answers `status` and
// `reload`, and stops. The service runs on a fiber, so that the calls of both sides keep one order.
#include "support/output_harness.h"

#include "base/task.h"
#include "faults/allocation.h"
#include "faults/windows/failing_command.h"
#include "support/heap.h"
#include "support/open_handles.h"
#include "support/test.h"
#include "support/windows/fake_calls.h"
#include "support/windows/fake_machine.h"

#include <cjson/cJSON.h>

#include <string.h>

static wv_test_service *const service = &wv_machine.service;
static void *test_fiber, *service_fiber;
static bool is_in_service, has_ended, will_restart;
static LPHANDLER_FUNCTION_EX handler;
static unsigned error_events;
static wv_inbox inbox;

static void leave_service(void) {
    is_in_service = false;
    SwitchToFiber(test_fiber);
}

// Until it is idle, or its process ends.
static void run_service(void) {
    if (!has_ended) {
        is_in_service = true;
        SwitchToFiber(service_fiber);
    }
}

// A stop may wait on the loop's timers, which go by the real clock.
static void run_service_meanwhile(void) {
    if (service->state == SERVICE_STOP_PENDING) {
        (void)WaitForSingleObject(GetCurrentProcess(), 100);
    }
    run_service();
}

static BOOL WINAPI poll_or_leave(HANDLE port, void *entries, ULONG room, ULONG *count,
                                 DWORD patience_ms) {
    typedef BOOL WINAPI real(HANDLE, void *, ULONG, ULONG *, DWORD, BOOL);
    if (((real *)wv_fake_call_real("GetQueuedCompletionStatusEx"))(port, entries, room, count, 0,
                                                                   FALSE)) {
        return TRUE;
    }
    if (is_in_service && patience_ms > 0) {
        leave_service();
    }
    SetLastError(WAIT_TIMEOUT);
    return FALSE;
}

// Windows restarts a service that ends without having stopped.
static void WINAPI end_process(void) {
    will_restart = service->state != SERVICE_STOPPED;
    service->state = SERVICE_STOPPED;
    has_ended = true;
    leave_service();
}

static void WINAPI run_process(void *unused) {
    (void)unused;
    (void)wv_machine_run("service");
    end_process();
}

static void start(void) {
    if (service_fiber) {
        DeleteFiber(service_fiber);
    }
    service_fiber = CreateFiber(0, run_process, NULL);
    service->state = SERVICE_START_PENDING;
    has_ended = false;
    error_events = 0;
}

static BOOL WINAPI dispatch(const SERVICE_TABLE_ENTRYW *table) {
    table->lpServiceProc(0, NULL);
    while (service->state != SERVICE_STOPPED) {
        leave_service();
    }
    return TRUE;
}

static void *WINAPI register_handler(const wchar_t *name, LPHANDLER_FUNCTION_EX function) {
    (void)name;
    handler = function;
    return service;
}

static BOOL WINAPI set_status(void *handle, const SERVICE_STATUS *status) {
    (void)handle;
    service->state = status->dwCurrentState;
    return TRUE;
}

static void control(DWORD code) {
    wv_hold_faults(false); // The handler is the service's own code.
    (void)handler(code, 0, NULL, NULL);
    wv_hold_faults(true);
}

static HANDLE WINAPI make_handle(void) {
    return CreateEventW(NULL, FALSE, FALSE, NULL);
}

// The thread that reads the config does all its work at once, and does not stay for more.
static HANDLE WINAPI run_thread(void *security, unsigned stack, unsigned (*enter)(void *),
                                wv_thread_start *start) {
    (void)security, (void)stack, (void)enter;
    wv_hold_faults(false);
    start->run(start);
    wv_hold_faults(true);
    return make_handle();
}

static void *WINAPI succeed(void) {
    return service;
}

static BOOL WINAPI report_event(HANDLE source, WORD type) {
    (void)source;
    error_events += type == EVENTLOG_ERROR_TYPE;
    return TRUE;
}

static void configure(const char *format) {
    char settings[192];
    (void)snprintf(settings, sizeof settings,
                   "\"interval\": \"1h\", \"log\": {\"file\": true}, \"sinks\": [{\"address\": "
                   "\"127.0.0.1:%u\", \"format\": \"%s\"}], \"history\": false",
                   (unsigned)inbox.port, format);
    wv_machine_configure(settings);
}

// Whether the console holds a whole status, of a service that sends in this format.
static bool shows(const char *format) {
    cJSON *const status = cJSON_Parse(wv_machine.console);
    const cJSON *const sink = cJSON_GetArrayItem(cJSON_GetObjectItem(status, "sinks"), 0);
    const char *const shown = cJSON_GetStringValue(cJSON_GetObjectItem(sink, "format"));
    const bool is_right =
        shown && strcmp(shown, format) == 0 && strstr(wv_machine.console, "winvitals.json") != NULL;
    cJSON_Delete(status);
    return is_right;
}

static bool sends(const char *format) {
    (void)wv_machine_run("status --format json");
    return shows(format);
}

static bool stops(void) {
    return wv_machine_run("stop") == 0 && has_ended;
}

// Returns whether the turn came as far as its failure.
static bool judge(bool is_right, size_t successes) {
    const char *const failed = wv_failed_call();
    ck_assert_msg(is_right, "%s failing after %u calls: state %lu\n%.1000s",
                  failed ? failed : "nothing", (unsigned)successes, service->state,
                  wv_machine.console);
    if (!failed) {
        printf("%zu failures\n", successes);
        ck_assert_uint_gt(successes, 10);
    }
    return failed != NULL;
}

START_TEST(it_starts_or_says_why_and_is_restarted) {
    configure("json");
    bool is_right = false;
    size_t successes = 0;
    do {
        start();
        wv_fail_allocation_after(successes);
        run_service();
        (void)wv_stop_failing_allocation();
        is_right = has_ended ? will_restart && error_events > 0
                             : service->state == SERVICE_RUNNING && sends("json") && stops();
    } while (judge(is_right, successes++));
    ck_assert(!will_restart);
}
END_TEST

// The reload fails or takes effect. Only if its answer is lost may it do both.
static bool reloads_rightly(size_t successes) {
    configure("ndjson");
    const int status = wv_run_failing("reload", successes);
    const bool is_refused = strstr(wv_machine.console, "previous config") != NULL;
    const bool is_right = status == 0 ? sends("ndjson")
                                      : status == 1 && wv_failed_call() && !is_refused &&
                                            (sends("json") || sends("ndjson"));
    configure("json");
    return is_right && wv_machine_run("reload") == 0 && sends("json");
}

static bool reports_rightly(size_t successes) {
    return (wv_run_failing("status --format json", successes) == 0 ? shows("json")
                                                                   : wv_failed_call() != NULL) &&
           sends("json");
}

START_TEST(an_answer_is_right_or_missing_and_the_next_one_comes) {
    bool (*const ask)(size_t) = _i == 0 ? reports_rightly : reloads_rightly;
    configure("json");
    ck_assert(wv_machine_run("start") == 0 && ask(SIZE_MAX) && ask(SIZE_MAX));
    const size_t handles = wv_test_open_handles();
    const size_t heap = wv_test_heap_in_use();
    bool is_right = false;
    size_t successes = 0;
    do {
        is_right = ask(successes);
    } while (judge(is_right, successes++));
    ck_assert_uint_le(wv_test_heap_in_use(), heap);
    ck_assert_uint_le(wv_test_open_handles(), handles);
    ck_assert(stops());
}
END_TEST

START_TEST(it_stops_or_the_command_fails) {
    configure("json");
    bool is_right = false;
    size_t successes = 0;
    do {
        ck_assert_int_eq(wv_machine_run("start"), 0);
        is_right = wv_run_failing("stop", successes) == 0 ? has_ended : wv_failed_call() && stops();
    } while (judge(is_right, successes++));
}
END_TEST

static void set_up(void) {
    static uv_loop_t loop;
    ck_assert_int_eq(uv_loop_init(&loop), 0);
    wv_inbox_open(&inbox, &loop, "127.0.0.1", 0);
    test_fiber = ConvertThreadToFiber(NULL);
    wv_machine_open();
    *service = (wv_test_service){.exists = true, .state = SERVICE_STOPPED};
    wv_machine.on_start = start;
    wv_machine.on_control = control;
    wv_machine.on_sleep = run_service_meanwhile;
    wv_fake_call_install("RegisterServiceCtrlHandlerExW", register_handler);
    wv_fake_call_install("SetServiceStatus", set_status);
    wv_fake_call_install("RegisterEventSourceW", succeed);
    wv_fake_call_install("DeregisterEventSource", succeed);
    wv_fake_call_install("ReportEventW", report_event);
    wv_fake_call_install("_beginthreadex", run_thread);
    wv_fake_call_install("CreateThread", make_handle); // For the deadline of a stop.
    wv_fake_call_install("TerminateProcess", end_process);
    wv_fake_call_install("StartServiceCtrlDispatcherW", dispatch);
    wv_fail_windows_calls_too();
}

Suite *wv_test_suite(void) {
    // libuv looks this up once.
    wv_fake_call_install("GetQueuedCompletionStatusEx", poll_or_leave);
    wv_spare_libuv_allocations();
    TCase *tests = tcase_create("faults_service");
    tcase_add_unchecked_fixture(tests, set_up, wv_machine_close);
    tcase_add_test(tests, it_starts_or_says_why_and_is_restarted);
    tcase_add_loop_test(tests, an_answer_is_right_or_missing_and_the_next_one_comes, 0, 2);
    tcase_add_test(tests, it_stops_or_the_command_fails);
    Suite *suite = suite_create("faults service");
    suite_add_tcase(suite, tests);
    return suite;
}
