// A scrape over loopback, while each allocation and socket call of the sink fails in turn.
#include "faults/allocation.h"
#include "support/open_handles.h"
#include "support/output_harness.h"
#include "support/test.h"

#include <string.h>

// The scraper closes once it has this, as one does that goes by Content-Length.
#define END_OF_PAGE "n=\"0\"} 1\n"

static wv_output_harness harness;

// The sink's sockets.
typedef struct sockets {
    wv_endpoint listener; // Zeroed while it does not listen.
    size_t connections;
} sockets;

static struct {
    uv_loop_t loop; // Its own, so that its calls do not count.
    uv_tcp_t socket;
    uv_connect_t connect;
    uv_write_t write;
    char reply[1024];
    size_t size;
} scraper;

static void note_socket(uv_handle_t *handle, void *context) {
    sockets *const found = context;
    int size = sizeof found->listener;
    if (handle->type != UV_TCP) {
        return;
    }
    if (uv_is_closing(handle) || uv_is_readable((uv_stream_t *)handle) || !uv_is_active(handle)) {
        found->connections++;
    } else {
        (void)uv_tcp_getsockname((uv_tcp_t *)handle, &found->listener.any, &size);
    }
}

// Waits until the sink listens and has no connection.
static wv_endpoint await_listener(void) {
    for (const uint64_t since_ns = uv_hrtime();; wv_output_harness_spin(&harness.loop, since_ns)) {
        sockets found = {0};
        wv_hold_faults(true);
        uv_walk(&harness.loop, note_socket, &found);
        wv_hold_faults(false);
        if (found.listener.v4.sin_port != 0 && found.connections == 0) {
            return found.listener;
        }
    }
}

static void lend_room(uv_handle_t *socket, size_t wanted, uv_buf_t *room) {
    (void)socket, (void)wanted;
    *room = uv_buf_init(scraper.reply + scraper.size,
                        (unsigned)(sizeof scraper.reply - 1 - scraper.size));
}

static void on_read(uv_stream_t *socket, ssize_t size, const uv_buf_t *room) {
    (void)room;
    scraper.size += size > 0 ? (size_t)size : 0;
    if (size < 0 || strstr(scraper.reply, END_OF_PAGE)) {
        uv_close((uv_handle_t *)socket, NULL);
    }
}

static void on_connected(uv_connect_t *connect, int error) {
    static char text[] = "GET /metrics HTTP/1.1\r\n\r\n";
    const uv_buf_t request = uv_buf_init(text, sizeof text - 1);
    if (error != 0 || uv_write(&scraper.write, connect->handle, &request, 1, NULL) != 0 ||
        uv_read_start(connect->handle, lend_room, on_read) != 0) {
        uv_close((uv_handle_t *)connect->handle, NULL);
    }
}

// Returns all that came before the connection ended. A new value has the page written anew.
static const char *scrape(size_t successes) {
    const wv_endpoint listener = await_listener();
    wv_output_harness_send(&harness, "m", 0, 1);
    memset(&scraper, 0, sizeof scraper);
    ck_assert(!uv_loop_init(&scraper.loop) && !uv_tcp_init(&scraper.loop, &scraper.socket) &&
              !uv_tcp_connect(&scraper.connect, &scraper.socket, &listener.any, on_connected));
    wv_fail_allocation_after(successes);
    bool is_open = true;
    for (const uint64_t since_ns = uv_hrtime(); is_open;) {
        wv_hold_faults(true);
        is_open = uv_run(&scraper.loop, UV_RUN_NOWAIT) != 0;
        wv_hold_faults(false);
        wv_output_harness_spin(&harness.loop, since_ns);
    }
    (void)await_listener();
    (void)wv_stop_failing_allocation();
    ck_assert_int_eq(uv_loop_close(&scraper.loop), 0);
    return scraper.reply;
}

START_TEST(a_reply_is_whole_or_absent_and_the_next_is_whole) {
    wv_output_harness_open(&harness, NULL, NULL);
    harness.config = wv_output_harness_parse(&harness, "{'sinks':[{'listen':'127.0.0.1:@'}]}");
    // Any free port, which no config can ask for.
    wv_sink_config *sink = NULL;
    memcpy((void *)&sink, (const void *)&harness.config->sinks, sizeof(void *));
    sink->port = 0;
    harness.output = wv_output_open(&harness.loop, harness.config);
    char whole[sizeof scraper.reply];
    memcpy(whole, scrape(SIZE_MAX), sizeof whole);
    ck_assert_ptr_nonnull(strstr(whole, END_OF_PAGE));
    const size_t handles = wv_test_open_handles();
    uint64_t replies = 1;
    size_t successes = 0;
    for (const char *failed = ""; failed; successes++) {
        const char *const reply = scrape(successes);
        failed = wv_failed_call();
        ck_assert_msg(*reply ? strcmp(reply, whole) == 0 : failed != NULL, "%s failing: %s",
                      failed ? failed : "nothing", reply);
        replies += *reply ? 2 : 1;
        ck_assert_str_eq(scrape(SIZE_MAX), whole);
    }
    const wv_sink_health health = wv_output_sink_health(harness.output, 0);
    ck_assert_uint_eq(health.sent, replies);
    ck_assert(!health.is_failing && wv_output_harness_logged("cannot listen") > 0);
    ck_assert_uint_le(wv_test_open_handles(), handles);
    printf("%zu failures\n", successes - 1);
    ck_assert_uint_gt(successes, 4);
    wv_output_harness_close(&harness);
}
END_TEST

Suite *wv_test_suite(void) {
    wv_spare_libuv_allocations();
    wv_fail_windows_calls_too();
    TCase *const tests = tcase_create("faults_scrape");
    tcase_add_test(tests, a_reply_is_whole_or_absent_and_the_next_is_whole);
    Suite *const suite = suite_create("faults_scrape");
    suite_add_tcase(suite, tests);
    return suite;
}
