// The source `dotnet_runtime` on a scripted clock, against a runtime that this process plays on a
// real pipe: one that is old, silent or hostile; and with failing allocations and Windows calls.
// Those also fail in the fetches of `managed_stacks` and `dotnet_version`.
#include "faults/allocation.h"
#include "formats/dotnet_pipes.h"
#include "formats/managed_stacks.h"
#include "formats/process_list.h"
#include "sources/dotnet_targets.h"
#include "sources/source.h"
#include "support/nettrace_builder.h"
#include "support/open_handles.h"
#include "support/test.h"

#include <inttypes.h>
#include <stdlib.h>

#ifndef _WIN32
#include "sources/linux/processes.h"
#endif

enum {
    MAX_CLIENTS = 16,
    STOP = 1,
    PROCESS_SET = 4,
    PATIENCE_SECONDS = 60,
    THREAD = 7,
    CODE = 0x1000
};

typedef struct client {
    uv_pipe_t pipe; // First.
    bool is_used, is_session, has_meters;
    wv_buffer command;
    wv_fake_stream stream;
    size_t sent;
    struct client *stopped; // A sampling session, whose rundown follows when this one has gone.
} client;

static struct {
    uv_pipe_t listener;
    client clients[MAX_CLIENTS];
    const char *version;
    bool is_sampled;
    unsigned commands, sessions_opened, stops;
    unsigned overlaps; // Clients that came while another had no reply yet.
} runtime;

static uv_loop_t loop;
static wv_dotnet_targets targets;
static uint64_t clock_ms;
static uint32_t pid;
static uint64_t created;
static wv_buffer argument, answer;
static wv_dotnet_process seen;

static uint64_t now_ms(void) {
    return clock_ms;
}

static void forget_client(uv_handle_t *pipe) {
    client *const gone = (client *)pipe;
    wv_buffer_free(&gone->command);
    wv_fake_stream_free(&gone->stream);
    *gone = (client){0};
}

static void hang_up(client *each) {
    each->is_session = false;
    if (each->is_used && !uv_is_closing((uv_handle_t *)&each->pipe)) {
        uv_close((uv_handle_t *)&each->pipe, forget_client);
    }
}

static void free_write(uv_write_t *write, int status) {
    (void)status;
    free(write);
}

static void send_bytes(client *to, const void *bytes, size_t size) {
    uv_write_t *const write = malloc(sizeof *write + size);
    const uv_buf_t copy = uv_buf_init(memcpy(write + 1, bytes, size), (unsigned)size);
    if (uv_write(write, (uv_stream_t *)&to->pipe, &copy, 1, free_write) != 0) {
        free(write);
    }
}

static void send_events(client *to) {
    wv_fake_stream_flush(&to->stream);
    send_bytes(to, to->stream.bytes.data + to->sent, to->stream.bytes.size - to->sent);
    to->sent = to->stream.bytes.size;
}

// Two, so that a reader who loses the first need not wait.
static void add_samples(client *to, wv_buffer *reply) {
    to->stream.thread = THREAD;
    for (int i = 0; i < 2; i++) {
        wv_fake_stream_stack(&to->stream, CODE);
        wv_fake_stream_event(&to->stream, WV_SAMPLE_PROFILER, "", 0);
    }
    wv_fake_stream_flush(&to->stream);
    to->sent = to->stream.bytes.size;
    wv_buffer_add(reply, to->stream.bytes.data, to->sent);
}

// One MethodDCEndVerbose, and the end of the stream.
static void send_rundown(client *to) {
    wv_buffer_add(&to->stream.payload, (uint32_t[9]){[4] = CODE, [6] = 16}, 36);
    wv_fake_stream_string(&to->stream, "Shop");
    wv_fake_stream_string(&to->stream, "Main");
    wv_fake_stream_event(&to->stream, "Microsoft-Windows-DotNETRuntimeRundown", "", 144);
    wv_fake_stream_flush(&to->stream);
    wv_buffer_add_char(&to->stream.bytes, 1);
    send_events(to);
}

static void add_counted_string(wv_buffer *out, const char *text) {
    wv_buffer_add_u32(out, (uint32_t)strlen(text) + 1);
    for (size_t i = 0; i <= strlen(text); i++) {
        wv_buffer_add(out, (char[]){text[i], 0}, 2);
    }
}

static void obey(client *from) {
    const uint8_t *const command = from->command.data;
    wv_buffer reply = {0};
    wv_buffer_add(&reply, "DOTNET_IPC_V1\0\0\0\xff\0\0\0", 20);
    runtime.commands++;
    if (command[16] == PROCESS_SET) {
        wv_buffer_extend(&reply, 24);
        const char *const texts[] = {"shop --key", "Windows", "x64", "Shop", runtime.version};
        for (size_t i = 0; i < 5; i++) {
            add_counted_string(&reply, texts[i]);
        }
    } else if (command[17] == STOP) {
        runtime.stops++;
        client *const session = &runtime.clients[wv_load_u64(command + 20)];
        if (runtime.is_sampled) {
            from->stopped = session;
        } else {
            hang_up(session);
        }
        wv_buffer_add(&reply, command + 20, 8);
    } else {
        runtime.sessions_opened++;
        from->is_session = true;
        from->has_meters = wv_load_u32(command + 29) == 2; // The number of providers.
        wv_buffer_add_u64(&reply, (uint64_t)(from - runtime.clients));
    }
    reply.data[14] = (uint8_t)reply.size;
    if (from->is_session && runtime.is_sampled) {
        add_samples(from, &reply); // In one write, so that the reads are the same each time.
    }
    send_bytes(from, reply.data, reply.size);
    wv_buffer_free(&reply);
}

static void lend(uv_handle_t *pipe, size_t suggested, uv_buf_t *room) {
    static char bytes[4096];
    (void)pipe, (void)suggested;
    *room = uv_buf_init(bytes, sizeof bytes);
}

static void on_command(uv_stream_t *pipe, ssize_t count, const uv_buf_t *room) {
    client *const from = (client *)pipe;
    wv_hold_faults(true);
    wv_buffer_add(&from->command, room->base, count > 0 ? (size_t)count : 0);
    if (count < 0) {
        if (from->stopped && from->stopped->is_session) {
            send_rundown(from->stopped);
        }
        hang_up(from);
    } else if (count > 0 && from->command.size >= 20 &&
               from->command.size == wv_load_u16(from->command.data + 14)) {
        obey(from);
    }
    wv_hold_faults(false);
}

static void on_connection(uv_stream_t *listener, int status) {
    client *next = runtime.clients;
    while (next->is_used) {
        next++;
    }
    for (const client *each = runtime.clients; each < runtime.clients + MAX_CLIENTS; each++) {
        runtime.overlaps += each->is_used && each->command.size == 0;
    }
    next->is_used = true;
    wv_hold_faults(true);
    (void)uv_pipe_init(&loop, &next->pipe, 0);
    if (status != 0 || uv_accept(listener, (uv_stream_t *)&next->pipe) != 0 ||
        uv_read_start((uv_stream_t *)&next->pipe, lend, on_command) != 0) {
        hang_up(next);
    }
    wv_hold_faults(false);
}

static client *session_of(bool has_meters) {
    for (client *each = runtime.clients; each < runtime.clients + MAX_CLIENTS; each++) {
        if (each->is_session && each->has_meters == has_meters) {
            return each;
        }
    }
    return NULL;
}

static void ask_for(const char *meter, bool names_process) {
    wv_buffer_clear(&argument);
    wv_dotnet_ask(&argument, &(wv_dotnet_settings){10, 100, .meters = {&meter, meter != NULL}});
    if (names_process) {
        wv_dotnet_ask_process(&argument, pid, created);
    }
}

// Turns the loop and asks, without moving the clock.
static void step(void) {
    (void)uv_run(&loop, UV_RUN_NOWAIT);
    wv_buffer_clear(&answer);
    const uint32_t error = wv_dotnet_targets_answer(&targets, wv_buffer_text(&argument), &answer);
    wv_reader list = {answer.data, error || answer.failed ? 0 : answer.size};
    if (!wv_dotnet_next_process(&list, &seen)) {
        seen = (wv_dotnet_process){0};
    }
}

static void step_within(uint64_t began_ns, int line) {
    step();
    if (uv_hrtime() - began_ns > PATIENCE_SECONDS * UINT64_C(1000000000)) {
        (void)wv_stop_failing_allocation();
        ck_abort_msg("line %d waits in vain, with error %x", line,
                     (unsigned)seen.facts[WV_DOTNET_ERROR]);
    }
    uv_sleep(1);
}

#define UNTIL(condition)                                                                           \
    for (const uint64_t began_ns = (step(), uv_hrtime()); !(condition);)                           \
    step_within(began_ns, __LINE__)

static double exceptions(void) {
    wv_reader list = seen.series;
    wv_dotnet_series series;
    return wv_dotnet_next_series(&list, &series) ? series.figures[WV_DOTNET_AMOUNT] : 0;
}

static void report(double thrown) {
    const double expected = exceptions() + thrown;
    wv_fake_stream_sum(&session_of(false)->stream, "System.Runtime", "exception-count", thrown);
    send_events(session_of(false));
    UNTIL(exceptions() == expected);
}

// Listens in the name of this process, or of another that runs.
static void play(const char *version, bool is_impostor) {
    wv_fetch fetch = {.argument = "", .tuning = ""};
    (void)wv_source_fetch(wv_source_find(WV_SOURCE_PROCESS_LIST), &fetch);
    wv_process_walk walk = wv_process_walk_start(fetch.data.data, fetch.data.size);
    pid = 0;
    for (wv_process each; !pid && wv_process_walk_next(&walk, &each);) {
        pid = (each.pid != (uint32_t)uv_os_getpid()) == is_impostor ? each.pid : 0;
        created = each.created;
    }
    wv_buffer_free(&fetch.data);
    char name[128];
#ifdef _WIN32
    (void)snprintf(name, sizeof name, "\\\\.\\pipe\\dotnet-diagnostic-%" PRIu32, pid);
#else
    uint64_t ticks = 0;
    char folder[] = "/tmp/winvitals-XXXXXX";
    ck_assert(wv_process_start_ticks(pid, created, &ticks) && mkdtemp(folder));
    ck_assert_int_eq(setenv("TMPDIR", folder, 1), 0);
    (void)snprintf(name, sizeof name, "%s/dotnet-diagnostic-%" PRIu32 "-%" PRIu64 "-socket", folder,
                   pid, ticks);
#endif
    memset(&runtime, 0, sizeof runtime);
    runtime.version = version;
    ck_assert(!uv_loop_init(&loop) && !uv_pipe_init(&loop, &runtime.listener, 0) &&
              !uv_pipe_bind(&runtime.listener, name) &&
              !uv_listen((uv_stream_t *)&runtime.listener, MAX_CLIENTS, on_connection));
    clock_ms = 1000000;
    targets = (wv_dotnet_targets){.reader = {.loop = &loop, .now_ms = now_ms}};
    ask_for(NULL, true);
}

static void attach(const char *meter) {
    play("8.0.15+commit", false);
    ask_for(meter, true);
    UNTIL(seen.facts[WV_DOTNET_IS_ATTACHED] && (!meter || session_of(true)));
}

static void finish(void) {
    wv_dotnet_targets_free(&targets);
    uv_close((uv_handle_t *)&runtime.listener, NULL);
    for (size_t i = 0; i < MAX_CLIENTS; i++) {
        hang_up(&runtime.clients[i]);
    }
    (void)uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(uv_loop_close(&loop), 0);
    wv_buffer_free(&argument);
    wv_buffer_free(&answer);
#ifndef _WIN32
    (void)remove(getenv("TMPDIR"));
#endif
}

START_TEST(nothing_is_sent_to_a_pipe_that_another_process_serves) {
    play("8.0.15", true);
    UNTIL(seen.facts[WV_DOTNET_ERROR] != 0);
    ck_assert_uint_eq(seen.facts[WV_DOTNET_ERROR], WV_DIAGNOSTICS_IMPOSTOR);
    ck_assert_uint_eq(runtime.commands, 0);
}
END_TEST

START_TEST(nothing_is_sent_to_a_later_process_with_the_same_pid) {
    play("8.0.15", false);
    created -= 1234;
    ask_for(NULL, true);
    UNTIL(seen.facts[WV_DOTNET_ERROR] != 0);
    ck_assert_uint_eq(seen.facts[WV_DOTNET_ERROR], WV_DIAGNOSTICS_GONE);
    ck_assert_uint_eq(runtime.commands, 0);
}
END_TEST

START_TEST(a_runtime_whose_other_listeners_would_suffer_is_left_alone) {
    static const char *const versions[] = {"5.0.17", "6.0.19", "7.0.8"};
    play(versions[_i], false);
    UNTIL(seen.facts[WV_DOTNET_ERROR] == WV_DOTNET_TOO_OLD);
    ck_assert_uint_eq(runtime.sessions_opened, 0);
}
END_TEST

START_TEST(a_process_that_never_speaks_is_tried_twice_and_then_left) {
    attach("Shop");
    clock_ms += WV_DOTNET_FIRST_EVENT_MS + 1;
    UNTIL(runtime.stops == 2);
    clock_ms += WV_DOTNET_YIELD_MS;
    UNTIL(runtime.sessions_opened == 4 && seen.facts[WV_DOTNET_IS_ATTACHED]);
    UNTIL((clock_ms += 1000, runtime.stops == 4));
    for (int hour = 0; hour < 20; hour++) {
        clock_ms += 3600000;
        step_within(uv_hrtime(), __LINE__);
    }
    ck_assert_uint_eq(seen.facts[WV_DOTNET_ERROR], WV_DOTNET_NO_EVENTS);
    ck_assert_uint_eq(runtime.sessions_opened, 4);
    ck_assert_uint_eq(runtime.overlaps, 0);
}
END_TEST

START_TEST(a_process_that_falls_silent_keeps_its_session) {
    attach(NULL);
    report(5);
    clock_ms += 30001;
    UNTIL(seen.facts[WV_DOTNET_ERROR] == WV_DOTNET_SILENT);
    report(6);
    ck_assert(seen.facts[WV_DOTNET_ERROR] == 0 && runtime.sessions_opened == 1);
}
END_TEST

START_TEST(damage_or_a_flood_closes_the_session_and_the_totals_go_on_later) {
    const bool is_flood = _i;
    attach(NULL);
    report(5);
    client *const session = session_of(false);
    for (int i = 0; i < (is_flood ? 11 : 0); i++) {
        wv_buffer_extend(&session->stream.payload, 1000000);
        wv_fake_stream_event(&session->stream, "Chatty", "", 1);
        send_events(session);
    }
    send_bytes(session, "damage", 6);
    UNTIL(!session_of(false));
    ck_assert_uint_eq(seen.facts[WV_DOTNET_ERROR],
                      is_flood ? WV_DOTNET_FLOOD : WV_DIAGNOSTICS_BAD_DATA);
    clock_ms += WV_DOTNET_MAX_RETRY_MS;
    UNTIL(seen.facts[WV_DOTNET_IS_ATTACHED]);
    report(6);
    ck_assert(exceptions() == 11 && runtime.stops == 0);
}
END_TEST

START_TEST(meters_are_left_to_another_tool_for_five_minutes) {
    attach("Shop");
    report(1);
    wv_fake_stream_meters(&session_of(true)->stream, 17, "another tool|100|10");
    send_events(session_of(true));
    UNTIL(!session_of(true));
    clock_ms += WV_DOTNET_YIELD_MS - 1;
    report(1);
    report(1);
    ck_assert_uint_eq(seen.facts[WV_DOTNET_METERS_ERROR], WV_DOTNET_METERS_YIELDED);
    ck_assert(runtime.sessions_opened == 2 && runtime.stops == 1);
    clock_ms++;
    UNTIL(session_of(true));
}
END_TEST

// Reports over ten seconds are hurried for a reader that asks for a minute.
START_TEST(an_interval_that_another_tool_shortened_is_restored_by_one_new_session) {
    attach(NULL);
    report(1);
    targets.request.settings.seconds = 60;
    wv_buffer_clear(&argument); // From here on, pulses.
    for (int i = 0; i < 2; i++) {
        clock_ms += WV_DOTNET_HASTE_MS + 1;
        wv_dotnet_attachment *const attachment = wv_map_first(&targets.each);
        wv_fake_stream_sum(&session_of(false)->stream, "System.Runtime", "exception-count", 1);
        send_events(session_of(false));
        UNTIL(attachment->counters.heard_ms == clock_ms && runtime.sessions_opened == 2 &&
              attachment->counters.is_open);
        ck_assert(runtime.stops == 1 && !attachment->counters.is_stopping);
    }
}
END_TEST

START_TEST(new_settings_renew_the_sessions_and_a_process_that_is_not_named_is_left) {
    attach(NULL);
    report(5);
    ask_for("Shop", true);
    UNTIL(session_of(true) && seen.facts[WV_DOTNET_IS_ATTACHED]);
    ck_assert(runtime.stops == 1 && runtime.sessions_opened == 3);
    ask_for("Shop", false);
    clock_ms += 20000;
    UNTIL(runtime.stops == 3);
    ck_assert_double_eq(exceptions(), 5);
    clock_ms += 20000;
    UNTIL(answer.size == 0);
    ck_assert_uint_eq(targets.reader.attached, 0);
}
END_TEST

START_TEST(a_failed_call_delays_the_session_and_miscounts_nothing) {
    play("8.0.15", false);
    wv_fail_windows_calls_too();
    bool has_failed = true;
    for (size_t successes = 0; has_failed; successes++) {
        wv_dotnet_targets_free(&targets);
        UNTIL((wv_dotnet_targets_free(&targets), !session_of(false)));
        double reported = 0;
        wv_fail_allocation_after(successes);
        for (const uint64_t began_ns = (step(), uv_hrtime()); exceptions() == 0;) {
            client *const session = session_of(false);
            wv_hold_faults(true);
            if (session &&
                (session->sent == 0 || seen.facts[WV_DOTNET_IS_CUT] || wv_failed_call())) {
                wv_fake_stream_sum(&session->stream, "System.Runtime", "exception-count", 7);
                send_events(session);
                reported += 7;
            }
            wv_hold_faults(false);
            clock_ms += seen.facts[WV_DOTNET_ERROR] && !session ? WV_DOTNET_MAX_RETRY_MS : 0;
            step_within(began_ns, __LINE__);
        }
        has_failed = wv_stop_failing_allocation();
        ck_assert_msg(exceptions() <= reported && (has_failed || exceptions() == 7),
                      "%g of %g after %u", exceptions(), reported, (unsigned)successes);
    }
}
END_TEST

// A fetch blocks, so it has a thread of its own while this one plays the runtime.
typedef struct attempt {
    const char *source;
    size_t successes;
    wv_fetch fetch;
    wv_answer answer;
    _Atomic bool is_done;
} attempt;

static void fetch_failing(void *context) {
    attempt *const own = context;
    wv_fail_allocation_after(own->successes);
    own->answer = wv_source_fetch(wv_source_find(own->source), &own->fetch);
    (void)wv_stop_failing_allocation();
    own->is_done = true;
}

static bool has_clients(void) {
    bool is_found = false;
    for (size_t i = 0; i < MAX_CLIENTS; i++) {
        is_found |= runtime.clients[i].is_used;
    }
    return is_found;
}

static bool is_usual(wv_reader bytes) {
    if (!runtime.is_sampled) {
        const wv_dotnet_version version = {8, 0, 15};
        return bytes.size == sizeof version && memcmp(bytes.data, &version, sizeof version) == 0;
    }
    wv_stack_group group;
    return wv_read_u32(&bytes) == 0 && wv_stack_group_next(&bytes, &group) && bytes.size == 0 &&
           group.thread_count == 1 && wv_read_u32(&group.threads) == THREAD &&
           strcmp(group.innermost, "Shop.Main") == 0;
}

// A session that stayed would go on pausing the process.
static void fetch_once(const char *source, size_t successes) {
    char process[64];
    (void)snprintf(process, sizeof process, "%" PRIu32 " %" PRIu64, pid, created);
    attempt own = {source, successes, {.argument = process, .tuning = ""}};
    uv_thread_t thread = {0};
    ck_assert_int_eq(uv_thread_create(&thread, fetch_failing, &own), 0);
    UNTIL(own.is_done);
    ck_assert_int_eq(uv_thread_join(&thread), 0);
    UNTIL(!has_clients());
    const char *const failed = wv_failed_call();
    ck_assert_msg(own.answer.error ? failed != NULL
                                   : is_usual((wv_reader){own.answer.data, own.answer.size}),
                  "%s failing after %u calls: error %x", failed ? failed : "nothing",
                  (unsigned)successes, (unsigned)own.answer.error);
    wv_buffer_free(&own.fetch.data);
}

START_TEST(a_fetch_gives_an_error_or_the_usual_answer_and_leaves_no_session) {
    const char *const source = _i ? WV_SOURCE_DOTNET_VERSION : WV_SOURCE_MANAGED_STACKS;
    play("8.0.15", false);
    ask_for(NULL, false);
    runtime.is_sampled = _i == 0;
    wv_fail_windows_calls_too();
    wv_spare_this_thread(true);
    fetch_once(source, SIZE_MAX);
    const size_t handles = wv_test_open_handles();
    size_t successes = 0;
    do {
        fetch_once(source, successes++);
    } while (wv_failed_call());
    wv_spare_this_thread(false);
    printf("%zu failures in %s\n", successes - 1, source);
    ck_assert_uint_gt(successes, 4);
    ck_assert_uint_le(wv_test_open_handles(), handles);
}
END_TEST

Suite *wv_test_suite(void) {
    wv_spare_libuv_allocations();
    TCase *tests = tcase_create("dotnet_source");
    tcase_add_checked_fixture(tests, NULL, finish);
    tcase_add_test(tests, nothing_is_sent_to_a_pipe_that_another_process_serves);
    tcase_add_test(tests, nothing_is_sent_to_a_later_process_with_the_same_pid);
    tcase_add_loop_test(tests, a_runtime_whose_other_listeners_would_suffer_is_left_alone, 0, 3);
    tcase_add_test(tests, a_process_that_never_speaks_is_tried_twice_and_then_left);
    tcase_add_test(tests, a_process_that_falls_silent_keeps_its_session);
    tcase_add_loop_test(tests, damage_or_a_flood_closes_the_session_and_the_totals_go_on_later, 0,
                        2);
    tcase_add_test(tests, meters_are_left_to_another_tool_for_five_minutes);
    tcase_add_test(tests, an_interval_that_another_tool_shortened_is_restored_by_one_new_session);
    tcase_add_test(tests, new_settings_renew_the_sessions_and_a_process_that_is_not_named_is_left);
    tcase_add_test(tests, a_failed_call_delays_the_session_and_miscounts_nothing);
    tcase_add_loop_test(tests, a_fetch_gives_an_error_or_the_usual_answer_and_leaves_no_session, 0,
                        wv_source_find(WV_SOURCE_DOTNET_VERSION) ? 2 : 1); // Linux lacks that one.
    Suite *suite = suite_create("faults dotnet source");
    suite_add_tcase(suite, tests);
    return suite;
}
