// From batches to a real socket: filters, the cap, queues, names, and receivers that fail.
#include "base/clock.h"
#include "output/sink.h"
#include "output/udp/client.h"
#include "support/heap.h"
#include "support/output_harness.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

#define STATSD_AT(host, more) "{'address':'" host ":@','format':'dogstatsd'" more "}"
#define STATSD(more) STATSD_AT("127.0.0.1", more)
#define CONFIG(more, sinks) "{" more "'sinks':[" sinks "]}"

static wv_output_harness harness;

// The stand-in for DNS. Each look-up hangs until it is given an answer: addresses with a space
// after each, or "" for a failure.
static uv_sem_t answer_given;
static uv_sem_t answer_taken;
static const char *dns_answer;

static int resolve(const char *host, wv_endpoints *found) {
    (void)host;
    uv_sem_wait(&answer_given);
    for (const char *next = dns_answer; *next; next += strcspn(next, " ") + 1) {
        char text[64];
        wv_endpoint endpoint;
        (void)snprintf(text, sizeof text, "%.*s", (int)strcspn(next, " "), next);
        if (uv_ip4_addr(text, 0, &endpoint.v4) == 0 || uv_ip6_addr(text, 0, &endpoint.v6) == 0) {
            wv_endpoints_add(found, &endpoint.any);
        }
    }
    uv_sem_post(&answer_taken);
    return found->count > 0 ? 0 : UV_EAI_NONAME;
}

static void answer(const char *addresses) {
    dns_answer = addresses;
    uv_sem_post(&answer_given);
    for (const uint64_t since_ns = uv_hrtime(); uv_sem_trywait(&answer_taken) != 0;) {
        wv_output_harness_spin(&harness.loop, since_ns);
    }
}

static void open_harness(const char *json) {
    static bool has_dns;
    has_dns = has_dns || (uv_sem_init(&answer_given, 0) == 0 && uv_sem_init(&answer_taken, 0) == 0);
    wv_output_harness_open(&harness, json, resolve);
}

static void reload(const char *json) {
    wv_config *const config = wv_output_harness_parse(&harness, json);
    ck_assert(wv_output_configure(harness.output, config));
    wv_config_free(harness.config);
    harness.config = config;
}

static void expect_lines(const char *lines) {
    wv_inbox_await(&harness.inbox, lines);
    ck_assert_str_eq(wv_buffer_text(&harness.inbox.text), lines);
    wv_buffer_clear(&harness.inbox.text);
}

static size_t received(const char *text) {
    return wv_count_occurrences(&harness.inbox.text, text);
}

static wv_sink_health health(void) {
    return wv_output_sink_health(harness.output, 0);
}

START_TEST(filters_see_the_name_before_its_prefix_and_what_they_drop_is_no_series) {
    open_harness(CONFIG("'exclude':['*.secret'],",
                        STATSD(",'prefix':'wv','include':['a.*','B.?'],'exclude':['a.no*']")));
    static const char *const names[] = {"a.yes", "a.nope", "a.secret", "c", "b.xy", "b.x"};
    for (size_t i = 0; i < 2 * WV_COUNT_OF(names); i++) {
        wv_output_harness_send(&harness, names[i % WV_COUNT_OF(names)], 0, 1);
    }
    expect_lines("wv.a.yes:1|g|#n:0\nwv.b.x:1|g|#n:0\nwv.a.yes:1|g|#n:0\nwv.b.x:1|g|#n:0\n");
    ck_assert_uint_eq(wv_output_series(harness.output), 2);
    ck_assert_uint_eq(health().dropped, 0);
    wv_output_harness_close(&harness);
}
END_TEST

START_TEST(a_local_receiver_gets_the_host_only_on_request) {
    static const struct {
        const char *json;
        bool has_host;
    } cases[] = {
        {CONFIG("", STATSD("")), false},
        {CONFIG("", STATSD_AT("localhost", "")), false},
        {CONFIG("", STATSD(",'host_tag':'always'")), true},
        {CONFIG("'hostname':'h',", STATSD("")), true},
        {CONFIG("'hostname':'h',", STATSD(",'host_tag':'never'")), false},
    };
    open_harness(cases[_i].json);
    wv_output_harness_send(&harness, "m", 0, 1);
    char line[512];
    (void)snprintf(line, sizeof line, cases[_i].has_host ? "m:1|g|#n:0,host:%s\n" : "m:1|g|#n:0\n",
                   harness.config->hostname);
    expect_lines(line);
    wv_output_harness_close(&harness);
}
END_TEST

static void count_call(void *calls) {
    ++*(int *)calls;
}

static wv_locality claim_remote(void *state) {
    (void)state;
    return WV_REMOTE;
}

// Test traffic stays on this machine, so the sink is only made to believe that its peer is not.
START_TEST(a_remote_receiver_gets_the_host) {
    open_harness(NULL);
    harness.config = wv_output_harness_parse(&harness, CONFIG("", STATSD("")));
    harness.config->hostname = "web-01";
    wv_transport transport = wv_udp_transport;
    transport.locality = claim_remote;
    wv_sink *const sink = wv_sink_create(&(wv_format){&wv_dogstatsd_encoder, &transport}, "remote");
    wv_sink_open(sink, &harness.loop, resolve, harness.config->sinks, harness.config);
    wv_batch batch = {0};
    ck_assert(wv_batch_add(&batch, &(wv_metric){.name = "m"}, wv_whole(1), WV_NO_TAGS));
    wv_sink_begin(sink, &batch, &(wv_datadog){0});
    wv_sink_add(sink, wv_batch_first(&batch));
    int calls = 0;
    wv_sink_close(sink, 0, count_call, &calls);
    expect_lines("m:1|g|#host:web-01\n");
    wv_batch_free(&batch);
    wv_output_harness_close(&harness);
    ck_assert_int_eq(calls, 1);
}
END_TEST

// A transport of another kind: it has only the required functions, and keeps the last sample.
static wv_buffer page;

static void open_page(void *state, const wv_transport_setup *setup, const wv_sink_config *sink) {
    (void)sink;
    *(wv_transport_setup *)state = *setup;
}

static void configure_page(void *state, const wv_sink_config *sink, const wv_config *config) {
    (void)state, (void)sink, (void)config;
}

static void begin_page(void *state, const wv_batch *batch) {
    (void)state, (void)batch;
    wv_buffer_clear(&page);
}

static void add_to_page(void *state, const wv_point *point) {
    const wv_transport_setup *const setup = state;
    wv_buffer_printf(&page, "# %s\n", point->metric->help);
    wv_encoder_add(setup->encoder, point, &page);
    setup->status->sent++;
}

static void close_page(void *state, uint64_t timeout_ms, wv_close_function *on_closed,
                       void *context) {
    (void)state, (void)timeout_ms;
    wv_buffer_free(&page);
    on_closed(context);
}

START_TEST(any_transport_gets_filters_prefix_tags_and_health) {
    static const wv_transport transport = {
        sizeof(wv_transport_setup), open_page,          configure_page,
        .begin = begin_page,        .add = add_to_page, .close = close_page};
    open_harness(NULL);
    harness.config =
        wv_output_harness_parse(&harness, CONFIG("'hostname':'h','tags':['a:b'],",
                                                 STATSD(",'prefix':'p','exclude':['x']")));
    wv_sink *const sink = wv_sink_create(&(wv_format){&wv_dogstatsd_encoder, &transport}, "page");
    wv_sink_open(sink, &harness.loop, resolve, harness.config->sinks, harness.config);
    wv_batch batch = {0};
    ck_assert(
        wv_batch_add(&batch, &(wv_metric){.name = "m", .help = "Help."}, wv_whole(1), WV_NO_TAGS));
    wv_sink_begin(sink, &batch, &(wv_datadog){0});
    ck_assert(wv_sink_takes(sink, wv_batch_first(&batch)) &&
              !wv_sink_takes(sink, &(wv_point){.name = "x"}));
    wv_sink_add(sink, wv_batch_first(&batch));
    wv_sink_flush(sink);
    ck_assert_str_eq(wv_buffer_text(&page), "# Help.\np.m:1|g|#a:b,host:h\n");
    wv_batch_free(&batch);
    wv_sink_end_tick(sink, &batch);
    ck_assert_str_eq(wv_batch_first(&batch)->name, "winvitals.sink.sent");
    ck_assert_uint_eq(wv_batch_first(&batch)->value.whole, 1);
    int calls = 0;
    wv_sink_close(sink, 0, count_call, &calls);
    ck_assert_int_eq(calls, 1);
    wv_batch_free(&batch);
    wv_output_harness_close(&harness);
}
END_TEST

START_TEST(a_record_that_cannot_fit_is_dropped_whole_and_counted) {
    char name[64] = {0};
    open_harness(CONFIG("", STATSD(",'max_datagram':64")));
    memset(name, 'a', 64 - strlen(":1|g|#n:9\n"));
    wv_output_harness_send(&harness, name, 9, 12);
    wv_output_harness_end_tick(&harness);
    wv_inbox_await(&harness.inbox, "winvitals.series.dropped:0|c\n");
    ck_assert(received("#n:") == 1 && received("a:1|g|#n:9\n") == 1);
    ck_assert_uint_eq(received("winvitals.sink.sent:1|c|#sink:127.0.0.1:"), 1);
    ck_assert_uint_eq(received("winvitals.sink.dropped:2|c|#sink:127.0.0.1:"), 1);
    ck_assert_uint_eq(harness.inbox.largest, 64);
    ck_assert_uint_eq(wv_output_harness_logged("does not fit in max_datagram (64)"), 1);
    wv_output_harness_close(&harness);
}
END_TEST

START_TEST(a_large_batch_is_paced_and_health_overtakes_it) {
    open_harness(_i == 0 ? CONFIG("", STATSD("")) : CONFIG("", STATSD(",'max_datagram':64")));
    const int count = _i == 0 ? 2000 : 200;
    wv_output_harness_send(&harness, "a.name.that.is.long.enough.to.fill", 0, count);
    ck_assert(health().sent > 0 && health().sent < (uint64_t)count / 2);
    wv_output_harness_end_tick(&harness);
    wv_inbox_await(&harness.inbox, _i == 0 ? "#n:1999\n" : "#n:199\n");
    const char *const text = wv_buffer_text(&harness.inbox.text);
    const char *const overtaker = strstr(text, "winvitals.series:");
    ck_assert(overtaker && strstr(overtaker, _i == 0 ? "#n:1999\n" : "#n:199\n"));
    ck_assert_int_eq((int)received("#n:"), count);
    ck_assert_uint_le(harness.inbox.largest, 1432);
    wv_output_harness_close(&harness);
}
END_TEST

START_TEST(closing_sends_what_is_queued) {
    open_harness(CONFIG("", STATSD("")));
    wv_output_harness_send(&harness, "m", 0, 5000);
    int calls = 0;
    wv_output_close(harness.output, 200, count_call, &calls);
    harness.output = NULL;
    wv_inbox_await(&harness.inbox, "#n:4999\n");
    ck_assert_uint_eq(received("#n:"), 5000);
    wv_output_harness_close(&harness);
    ck_assert_int_eq(calls, 1);
}
END_TEST

START_TEST(past_the_cap_the_largest_gives_way_and_health_goes_on) {
    open_harness(CONFIG("'max_series':100,", STATSD("")));
    wv_output_harness_send(&harness, "large", 0, 100);
    wv_output_harness_end_tick(&harness);
    for (int tick = 0; tick < 10; tick++) {
        wv_output_harness_send(&harness, "small", 0, 7);
        wv_output_harness_send(&harness, "large", 0, 100);
        wv_output_harness_end_tick(&harness);
    }
    wv_series_cut cuts[2];
    ck_assert_uint_eq(wv_output_cuts(harness.output, cuts, 2), 1);
    ck_assert(strcmp(cuts[0].collector, "large") == 0 && cuts[0].sent == 93 &&
              cuts[0].dropped == 7);
    for (int tick = 0; tick < 3; tick++) {
        wv_output_harness_end_tick(&harness);
    }
    wv_output_harness_send(&harness, "last", 0, 1);
    wv_inbox_await(&harness.inbox, "last:");
    ck_assert(received("large:") == 1030 && received("small:") == 70);
    ck_assert_uint_eq(received("winvitals.series.dropped:7|c"), 10);
    ck_assert_uint_eq(received("winvitals.series:100|g"), 13);
    ck_assert_uint_eq(wv_output_harness_logged("warning: max_series (100) is reached, so collector "
                                               "large sends 93 of the 100 series"),
                      1);
    ck_assert_uint_eq(wv_output_harness_logged("70 metrics were lost"), 1);
    wv_output_harness_close(&harness);
}
END_TEST

// Each record is just over half a datagram, or nearly a whole one.
START_TEST(all_that_the_cap_admits_arrives_however_long_its_tags) {
    wv_buffer json = {0};
    wv_buffer_add_text(&json,
                       "{'interval':'2s','max_series':1200,'sinks':[" STATSD("") "],'tags':{");
    for (int i = 0; i < (_i == 0 ? 20 : 30); i++) {
        wv_buffer_printf(&json, "%s't%02d':'%034d'", i > 0 ? "," : "", i, i);
    }
    wv_buffer_add_text(&json, "}}");
    open_harness(wv_buffer_text(&json));
    wv_output_harness_send(&harness, "m", 0, 1200);
    wv_inbox_await(&harness.inbox, ",n:1199\n");
    ck_assert(health().dropped == 0 && health().sent == 1200);
    ck_assert_uint_eq(received(",n:0\n"), 1);
    wv_output_harness_close(&harness);
    wv_buffer_free(&json);
}
END_TEST

START_TEST(tags_that_would_overflow_a_datagram_are_shortened_and_stay_apart) {
    open_harness(CONFIG("", "'127.0.0.1:@'"));
    wv_batch batch = {0};
    for (int i = 0; i < 3; i++) {
        char text[2001];
        (void)snprintf(text, sizeof text, "%0*d", i < 2 ? 2000 : 1000, i);
        ck_assert(wv_batch_add(&batch, &(wv_metric){.name = "m"}, wv_whole(1),
                               (wv_tags){&(wv_tag){"k", text}, 1}));
    }
    wv_output_send(harness.output, &batch);
    wv_output_flush(harness.output);
    wv_inbox_await(&harness.inbox, "0002\"}}");
    const char *const first = strstr(wv_buffer_text(&harness.inbox.text), "0_");
    ck_assert(received("0_") == 2 && strncmp(first, strstr(first + 1, "0_"), 10) != 0);
    ck_assert_uint_eq(health().dropped, 0);
    wv_batch_free(&batch);
    wv_output_harness_close(&harness);
}
END_TEST

static uint64_t sum_received(const char *start) {
    uint64_t sum = 0;
    for (const char *next = wv_buffer_text(&harness.inbox.text);
         (next = strstr(next, start)) != NULL;) {
        next += strlen(start);
        sum += strtoul(next, NULL, 10);
    }
    return sum;
}

static void end_tick_with_an_error(void) {
    wv_batch batch = {.is_health = true};
    ck_assert(wv_batch_add(&batch, &(wv_metric){.name = "errors", .type = WV_COUNT}, wv_whole(1),
                           WV_NO_TAGS));
    wv_output_end_tick(harness.output, &batch);
    wv_output_send(harness.output, &batch);
    wv_output_flush(harness.output);
    wv_batch_free(&batch);
}

// The health of a tick is one datagram, or one for each metric.
START_TEST(health_counts_are_carried_until_they_are_sent_without_a_refusal) {
    open_harness(_i == 0 ? CONFIG("'interval':'100ms',", STATSD(""))
                         : CONFIG("'interval':'100ms',", STATSD(",'max_datagram':64")));
    const uint16_t port = harness.inbox.port;
    wv_inbox_close(&harness.inbox);
    for (int tick = 0; tick < 6; tick++) {
        end_tick_with_an_error();
        wv_output_harness_spin(&harness.loop, uv_hrtime());
    }
    wv_inbox_open(&harness.inbox, &harness.loop, "127.0.0.1", port);
    uint64_t ticks = 6;
    for (const uint64_t since_ns = uv_hrtime(); received("errors:") < 2; ticks++) {
        end_tick_with_an_error();
        wv_output_harness_spin(&harness.loop, since_ns);
    }
    wv_output_harness_send(&harness, "last", 0, 1);
    wv_inbox_await(&harness.inbox, "last:");
    ck_assert_uint_eq(sum_received("winvitals.sink.dropped:"), health().dropped);
    ck_assert_uint_ge(health().dropped, 5);
    ck_assert_uint_eq(sum_received("errors:"), ticks);
    wv_output_harness_close(&harness);
}
END_TEST

enum { SERIES = 40 };

// Each value is the tick's number, and so is its time.
static void send_tick(uint64_t tick) {
    wv_batch batch = {.unix_ns = tick * WV_NS_PER_SECOND};
    for (int i = 0; i < SERIES; i++) {
        char number[16];
        (void)snprintf(number, sizeof number, "%d", i);
        const wv_metric metric = {.name = i % 2 ? "count" : "gauge",
                                  .type = i % 2 ? WV_COUNT : WV_GAUGE};
        ck_assert(
            wv_batch_add(&batch, &metric, wv_whole(tick), (wv_tags){&(wv_tag){"n", number}, 1}));
    }
    wv_output_send(harness.output, &batch);
    wv_output_flush(harness.output);
    wv_batch_free(&batch);
}

// Tick 1 finds the receiver gone, and it is back after tick `last`. The one after that is sent too.
static void live_through_an_outage(uint64_t last, uint64_t pause_after, uint64_t pause_ms) {
    const uint16_t port = harness.inbox.port;
    wv_inbox_close(&harness.inbox);
    for (uint64_t tick = 1; tick <= last; tick++) {
        send_tick(tick);
        const uint64_t since_ns = uv_hrtime();
        do {
            wv_output_harness_spin(&harness.loop, since_ns);
        } while (tick == pause_after && uv_hrtime() - since_ns < pause_ms * WV_NS_PER_MS);
    }
    ck_assert(health().is_failing);
    wv_inbox_open(&harness.inbox, &harness.loop, "127.0.0.1", port);
}

// Long enough for several compressed chunks, and with a pause for several refused probes.
START_TEST(json_is_kept_through_an_outage_and_arrives_once_in_order_with_its_own_time) {
    open_harness(
        _i == 0 ? CONFIG("'interval':'100ms',", "'127.0.0.1:@'")
                : CONFIG("'interval':'100ms',", "{'address':'127.0.0.1:@','format':'ndjson'}"));
    live_through_an_outage(50, 10, 400);
    send_tick(51);
    for (const uint64_t since_ns = uv_hrtime(); received("\"value\":51,") < SERIES;) {
        wv_output_harness_spin(&harness.loop, since_ns);
    }
    const char *previous = wv_buffer_text(&harness.inbox.text);
    for (int tick = 2; tick <= 51; tick++) {
        char text[64];
        (void)snprintf(text, sizeof text, "\"value\":%d,\"timestamp\":%d,", tick, tick);
        ck_assert_uint_eq(received(text), SERIES);
        ck_assert_ptr_nonnull(previous = strstr(previous, text));
    }
    ck_assert_uint_eq(received("\"value\":1,") + health().dropped, SERIES);
    ck_assert_uint_eq(health().sent, 51 * SERIES);
    wv_output_harness_close(&harness);
}
END_TEST

START_TEST(dogstatsd_carries_its_counts_over_an_outage_and_no_old_gauge) {
    open_harness(CONFIG("'interval':'100ms',", STATSD("")));
    live_through_an_outage(20, 20, 400);
    send_tick(21);
    wv_inbox_await(&harness.inbox, "gauge:21|g|#n:38\n");
    ck_assert_uint_eq(sum_received("count:"), (21 * 22 / 2 - 1) * SERIES / 2);
    ck_assert_uint_eq(sum_received("gauge:"), 21 * SERIES / 2);
    ck_assert_uint_eq(health().dropped, SERIES + 19 * SERIES / 2);
    wv_output_harness_close(&harness);
}
END_TEST

START_TEST(past_its_buffer_the_oldest_is_lost_and_the_receiver_is_told_how_much) {
    open_harness(CONFIG("'interval':'100ms',", "{'address':'127.0.0.1:@','buffer':'1s'}"));
    live_through_an_outage(30, 30, 1500);
    wv_output_harness_end_tick(&harness);
    send_tick(31);
    for (const uint64_t since_ns = uv_hrtime(); received("\"value\":31,") < SERIES;) {
        wv_output_harness_spin(&harness.loop, since_ns);
    }
    wv_output_harness_end_tick(&harness);
    wv_inbox_await(&harness.inbox, "sink.dropped\",\"type\":\"count\",\"value\":1200,");
    ck_assert_uint_eq(received("\"name\":\"gauge\""), SERIES / 2);
    ck_assert_uint_eq(wv_output_harness_logged("for longer than its \"buffer\""), 1);
    wv_output_harness_close(&harness);
}
END_TEST

START_TEST(counts_wait_for_a_name_that_does_not_resolve_and_then_lose_the_host_tag) {
    open_harness(CONFIG("", STATSD_AT("metrics.invalid", "")));
    send_tick(1);
    answer("");
    for (const uint64_t since_ns = uv_hrtime(); !health().is_failing;) {
        wv_output_harness_spin(&harness.loop, since_ns);
    }
    send_tick(2);
    answer("127.0.0.1 ");
    wv_inbox_await(&harness.inbox, "count:2|c|#n:39\n");
    ck_assert_uint_eq(sum_received("count:"), 3 * SERIES / 2);
    ck_assert_uint_eq(received("gauge:") + received("host:"), 0);
    wv_output_harness_close(&harness);
}
END_TEST

START_TEST(a_slow_collector_keeps_its_series_between_samples) {
    open_harness(CONFIG("", STATSD("")));
    wv_batch batch = {.interval_ms = 3600000};
    ck_assert(wv_batch_add(&batch, &(wv_metric){.name = "m"}, wv_whole(1), WV_NO_TAGS));
    wv_output_send(harness.output, &batch);
    for (int tick = 0; tick < 400; tick++) {
        wv_output_end_tick(harness.output, &batch);
    }
    ck_assert_uint_eq(wv_output_series(harness.output), 1);
    wv_batch_free(&batch);
    wv_output_harness_close(&harness);
}
END_TEST

START_TEST(a_reload_keeps_the_sink_and_the_oldest_series) {
    open_harness(CONFIG("", STATSD("")));
    wv_output_harness_send(&harness, "m", 0, 100);
    wv_output_harness_end_tick(&harness);
    wv_output_harness_send(&harness, "m", 0, 150);
    reload(CONFIG("'max_series':100,", STATSD(",'prefix':'a'") "," STATSD(",'prefix':'b'")));
    wv_output_harness_send(&harness, "m", 0, 150);
    wv_inbox_await(&harness.inbox, "b.m:1|g|#n:99\n");
    ck_assert(received("a.m:") == 100 && received("b.m:") == 100);
    ck_assert_uint_eq(received("a.m:1|g|#n:1"), 11);
    ck_assert_uint_eq(health().sent, 100 + 4 + 150 + 100);
    ck_assert_str_ne(health().name, wv_output_sink_health(harness.output, 1).name);
    wv_output_harness_close(&harness);
}
END_TEST

#define PREFIXED(prefix) "{'address':'127.0.0.1:@','prefix':'" prefix "'}"

START_TEST(of_two_sinks_with_one_address_the_one_that_stays_keeps_what_it_held) {
    open_harness(CONFIG("'interval':'100ms',", PREFIXED("a") "," PREFIXED("b")));
    const uint16_t port = harness.inbox.port;
    wv_inbox_close(&harness.inbox);
    for (const uint64_t since_ns = uv_hrtime();
         !health().is_failing || !wv_output_sink_health(harness.output, 1).is_failing;) {
        wv_output_harness_send(&harness, "early", 0, 1);
        wv_output_harness_spin(&harness.loop, since_ns);
    }
    wv_output_harness_send(&harness, "held", 0, 3);
    reload(CONFIG("'interval':'100ms',", PREFIXED("b")));
    for (const uint64_t since_ns = uv_hrtime(); !wv_output_harness_logged("had kept are lost");) {
        wv_output_harness_spin(&harness.loop, since_ns);
    }
    wv_inbox_open(&harness.inbox, &harness.loop, "127.0.0.1", port);
    wv_output_harness_send(&harness, "last", 0, 1);
    wv_inbox_await(&harness.inbox, "b.last");
    ck_assert_uint_eq(received("b.held"), 3);
    ck_assert_uint_eq(received("a.held"), 0);
    ck_assert_ptr_null(strchr(health().name, '/'));
    wv_output_harness_close(&harness);
}
END_TEST

START_TEST(a_lesser_fault_does_not_hide_why_a_sink_is_down) {
    static const wv_sink_fault outage = {"up", .is_outage = true};
    static const wv_sink_fault lesser = {"fine"};
    wv_output_harness_open(&harness, NULL, NULL);
    wv_sink_status status = {0};
    wv_sink_status_raise(&status, &outage, 1, "cannot connect");
    wv_sink_status_raise(&status, &lesser, 2, "two series clash");
    ck_assert_str_eq(status.last_error, "cannot connect");
    ck_assert_uint_eq(wv_output_harness_logged("two series clash"), 1);
    wv_sink_status_end(&status, &outage, 3, 0);
    wv_sink_status_raise(&status, &lesser, 4, "two series clash");
    ck_assert_str_eq(status.last_error, "two series clash");
    wv_sink_status_free(&status);
    wv_output_harness_close(&harness);
}
END_TEST

START_TEST(a_refusal_is_counted_and_logged_once_and_the_sink_recovers) {
    open_harness(CONFIG("'interval':'100ms',", STATSD("")));
    const uint16_t port = harness.inbox.port;
    wv_inbox_close(&harness.inbox);
    for (const uint64_t since_ns = uv_hrtime(); health().dropped < 5;) {
        wv_output_harness_send(&harness, "lost", 0, 1);
        wv_output_harness_spin(&harness.loop, since_ns);
    }
    ck_assert(health().is_failing && health().dropped <= health().sent);
    wv_inbox_open(&harness.inbox, &harness.loop, "127.0.0.1", port);
    wv_output_harness_send(&harness, "first", 0, 1);
    wv_inbox_await(&harness.inbox, "first");
    ck_assert_uint_eq(wv_output_harness_logged("nothing listens on that UDP port"), 1);
    wv_output_harness_close(&harness);
}
END_TEST

START_TEST(metrics_wait_for_the_first_answer_and_then_lose_the_host_tag) {
    open_harness(CONFIG("", STATSD_AT("metrics.invalid", "") "," STATSD(",'prefix':'other'")));
    wv_output_harness_send(&harness, "m", 0, 1);
    expect_lines("other.m:1|g|#n:0\n");
    answer("127.0.0.1 ");
    expect_lines("m:1|g|#n:0\n");
    wv_output_harness_close(&harness);
}
END_TEST

START_TEST(a_hung_lookup_holds_a_bounded_queue_and_no_stop) {
    open_harness(CONFIG("'max_series':1000,", STATSD_AT("metrics.invalid", "")));
    for (int tick = 0; tick < 100; tick++) {
        wv_output_harness_send(&harness, "m", 0, 1000);
    }
    ck_assert(health().sent == 0 && health().dropped > 20000);
    ck_assert_uint_eq(wv_output_harness_logged("its queue is full"), 1);
    wv_output_harness_close(&harness);
    open_harness(NULL);
    answer("");
    wv_output_harness_close(&harness);
}
END_TEST

START_TEST(a_name_that_starts_to_resolve_needs_no_restart) {
    open_harness(CONFIG("", STATSD_AT("metrics.invalid", "")));
    wv_output_harness_send(&harness, "lost", 0, 3);
    answer("");
    for (const uint64_t since_ns = uv_hrtime(); !health().is_failing;) {
        wv_output_harness_spin(&harness.loop, since_ns);
    }
    ck_assert_uint_eq(health().dropped, 3);
    answer("127.0.0.1 ");
    for (const uint64_t since_ns = uv_hrtime(); health().is_failing;) {
        wv_output_harness_spin(&harness.loop, since_ns);
    }
    wv_output_harness_send(&harness, "m", 0, 1);
    expect_lines("m:1|g|#n:0\n");
    ck_assert(wv_output_harness_logged("does not resolve") == 1 &&
              wv_output_harness_logged("resolves again") == 1);
    wv_output_harness_close(&harness);
}
END_TEST

// On a simulated clock. Returns when the next look-up is due.
static uint64_t look_up(wv_resolver *resolver, uint64_t now_ms, const char *addresses) {
    uint64_t next_ms = wv_resolver_advance(resolver, now_ms);
    ck_assert_ptr_nonnull(resolver->awaited);
    answer(addresses);
    for (const uint64_t since_ns = uv_hrtime(); resolver->awaited;) {
        wv_output_harness_spin(&harness.loop, since_ns);
        next_ms = wv_resolver_advance(resolver, now_ms);
    }
    return next_ms;
}

static void expect_delivery(wv_udp_client *client, uint64_t now_ms, wv_inbox *inbox) {
    wv_queue queue = {.settings = {.limit = 64, .max_datagram = 64}};
    wv_buffer record = {0};
    wv_buffer_add_text(&record, "here");
    (void)wv_udp_client_advance(client, now_ms);
    ck_assert(wv_queue_add(&queue, &record) && wv_udp_client_send(client, now_ms, queue.oldest));
    wv_inbox_await(inbox, "here");
    wv_buffer_clear(&inbox->text);
    (void)wv_queue_clear(&queue);
    wv_buffer_free(&record);
}

START_TEST(a_name_that_moves_is_followed_and_a_failed_lookup_keeps_the_last_address) {
    static wv_inbox moved;
    wv_sink_status status = {0};
    wv_udp_client client;
    open_harness(NULL);
    wv_inbox_open(&moved, &harness.loop, "127.0.0.2", 0);
    wv_udp_client_init(&client, "metrics.invalid", harness.inbox.port, resolve, &status);
    ck_assert_uint_eq(look_up(&client.resolver, 0, "127.0.0.1 "), 60000);
    expect_delivery(&client, 0, &harness.inbox);
    client.resolver.address.port = moved.port; // Wine cannot bind one port on both addresses.
    ck_assert_uint_eq(look_up(&client.resolver, 60000, "127.0.0.2 "), 120000);
    expect_delivery(&client, 60000, &moved);
    ck_assert_uint_eq(look_up(&client.resolver, 120000, ""), 121000);
    expect_delivery(&client, 120000, &moved);
    ck_assert_uint_eq(wv_output_harness_logged("still sending to its last address"), 1);
    (void)look_up(&client.resolver, 121000, "127.0.0.1 127.0.0.2 ");
    expect_delivery(&client, 121000, &moved);
    wv_udp_client_free(&client);
    wv_sink_status_free(&status);
    wv_inbox_close(&moved);
    wv_output_harness_close(&harness);
}
END_TEST

START_TEST(failed_lookups_back_off_and_hung_ones_take_few_threads) {
    static const uint64_t pauses_s[] = {1, 2, 4, 8, 16, 30, 30};
    wv_resolver resolver;
    open_harness(NULL);
    wv_resolver_init(&resolver, "metrics.invalid", 1, resolve);
    uint64_t now_ms = 0;
    for (size_t i = 0; i < WV_COUNT_OF(pauses_s); i++, now_ms = resolver.due_ms) {
        ck_assert_uint_eq(look_up(&resolver, now_ms, ""), now_ms + pauses_s[i] * 1000);
    }
    while (now_ms < 3600000) {
        now_ms = wv_resolver_advance(&resolver, now_ms);
    }
    ck_assert_int_eq(resolver.error, UV_ETIMEDOUT);
    wv_resolver_free(&resolver);
    for (int thread = 0; thread < 3; thread++) {
        answer("");
    }
    // A fourth thread would take this one's answer.
    wv_resolver_init(&resolver, "metrics.invalid", 1, resolve);
    (void)look_up(&resolver, 0, "127.0.0.1 ");
    wv_output_harness_close(&harness);
}
END_TEST

static void expect_peer(const wv_resolver *resolver, const char *expected) {
    wv_endpoint peer;
    char text[64];
    ck_assert(wv_resolver_peer(resolver, &peer));
    ck_assert_int_eq(uv_ip_name(&peer.any, text, sizeof text), 0);
    ck_assert_str_eq(text, expected);
    ck_assert(wv_endpoint_is_loopback(&peer) == (text[0] == ':' || text[1] == '2'));
}

// A resolver opens no socket, so these addresses are only data.
START_TEST(errors_move_to_the_next_address_but_a_refusal_stays_with_ipv4) {
    wv_resolver resolver;
    open_harness(NULL);
    wv_resolver_init(&resolver, "metrics.invalid", 1, resolve);
    (void)look_up(&resolver, 0, "2001:db8::1 192.0.2.1 192.0.2.2 ");
    static const struct {
        int error;
        const char *then;
    } steps[] = {{UV_ECONNREFUSED, "192.0.2.2"},
                 {UV_ECONNREFUSED, "192.0.2.1"},
                 {UV_ENETUNREACH, "192.0.2.2"},
                 {UV_ENETUNREACH, "2001:db8::1"},
                 {UV_ECONNREFUSED, "192.0.2.1"}};
    for (size_t i = 0; i < WV_COUNT_OF(steps); i++) {
        wv_resolver_try_next(&resolver, steps[i].error);
        expect_peer(&resolver, steps[i].then);
    }
    ck_assert_uint_eq(wv_resolver_advance(&resolver, 1), 5000);
    wv_resolver_init(&resolver, "LocalHost", 1, resolve);
    expect_peer(&resolver, "127.0.0.1");
    wv_resolver_try_next(&resolver, UV_ECONNREFUSED);
    expect_peer(&resolver, "::1");
    wv_output_harness_close(&harness);
}
END_TEST

// Every tick has new series, and finds the cap reached and the receiver down; sinks come and go.
START_TEST(memory_stays_flat_while_series_come_and_go) {
    open_harness(CONFIG("'max_series':100,", STATSD(",'exclude':['x']")));
    const uint16_t port = harness.inbox.port;
    wv_inbox_close(&harness.inbox);
    // Series that have gone are freed in bulk, so it goes by the peak of each hundred ticks.
    size_t peaks[10] = {0};
    for (int tick = 0; tick < 1000; tick++) {
        wv_output_harness_send(&harness, "m", tick * 110, tick * 110 + 110);
        wv_output_harness_end_tick(&harness);
        if (tick % 10 == 9) {
            reload(CONFIG("'max_series':100,", ""));
            (void)uv_run(&harness.loop, UV_RUN_DEFAULT);
            reload(CONFIG("'max_series':100,", STATSD(",'exclude':['x']")));
        }
        const size_t heap = wv_test_heap_in_use();
        peaks[tick / 100] = heap > peaks[tick / 100] ? heap : peaks[tick / 100];
    }
    ck_assert_uint_le(peaks[9], peaks[0] + 16384);
    ck_assert_uint_gt(wv_output_series_dropped(harness.output), 1000);
    wv_inbox_open(&harness.inbox, &harness.loop, "127.0.0.1", port);
    wv_output_harness_close(&harness);
}
END_TEST

Suite *wv_test_suite(void) {
    TCase *const cases = tcase_create("output");
    tcase_add_test(cases, filters_see_the_name_before_its_prefix_and_what_they_drop_is_no_series);
    tcase_add_loop_test(cases, a_local_receiver_gets_the_host_only_on_request, 0, 5);
    tcase_add_test(cases, a_remote_receiver_gets_the_host);
    tcase_add_test(cases, any_transport_gets_filters_prefix_tags_and_health);
    tcase_add_test(cases, a_record_that_cannot_fit_is_dropped_whole_and_counted);
    tcase_add_loop_test(cases, a_large_batch_is_paced_and_health_overtakes_it, 0, 2);
    tcase_add_test(cases, closing_sends_what_is_queued);
    tcase_add_test(cases, past_the_cap_the_largest_gives_way_and_health_goes_on);
    tcase_add_loop_test(cases, all_that_the_cap_admits_arrives_however_long_its_tags, 0, 2);
    tcase_add_test(cases, tags_that_would_overflow_a_datagram_are_shortened_and_stay_apart);
    tcase_add_loop_test(cases, health_counts_are_carried_until_they_are_sent_without_a_refusal, 0,
                        2);
    tcase_add_loop_test(
        cases, json_is_kept_through_an_outage_and_arrives_once_in_order_with_its_own_time, 0, 2);
    tcase_add_test(cases, dogstatsd_carries_its_counts_over_an_outage_and_no_old_gauge);
    tcase_add_test(cases, past_its_buffer_the_oldest_is_lost_and_the_receiver_is_told_how_much);
    tcase_add_test(cases, counts_wait_for_a_name_that_does_not_resolve_and_then_lose_the_host_tag);
    tcase_add_test(cases, a_slow_collector_keeps_its_series_between_samples);
    tcase_add_test(cases, a_reload_keeps_the_sink_and_the_oldest_series);
    tcase_add_test(cases, of_two_sinks_with_one_address_the_one_that_stays_keeps_what_it_held);
    tcase_add_test(cases, a_lesser_fault_does_not_hide_why_a_sink_is_down);
    tcase_add_test(cases, a_refusal_is_counted_and_logged_once_and_the_sink_recovers);
    tcase_add_test(cases, metrics_wait_for_the_first_answer_and_then_lose_the_host_tag);
    tcase_add_test(cases, a_hung_lookup_holds_a_bounded_queue_and_no_stop);
    tcase_add_test(cases, a_name_that_starts_to_resolve_needs_no_restart);
    tcase_add_test(cases, a_name_that_moves_is_followed_and_a_failed_lookup_keeps_the_last_address);
    tcase_add_test(cases, failed_lookups_back_off_and_hung_ones_take_few_threads);
    tcase_add_test(cases, errors_move_to_the_next_address_but_a_refusal_stays_with_ipv4);
    tcase_add_test(cases, memory_stays_flat_while_series_come_and_go);
    Suite *const suite = suite_create("output");
    suite_add_tcase(suite, cases);
    return suite;
}
