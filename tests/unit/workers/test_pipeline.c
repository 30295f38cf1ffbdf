// Brief requests that are sent together, on a simulated clock. The interval is 10 s, so the
// patience is a second. Each request has a source of its own, and they run in the order of `ALL`.
#include "base/log.h"
#include "support/simulation.h"
#include "support/test.h"
#include "workers/pipeline.h"

#include <string.h>

#define ALL "\"plain a\", \"other b\", \"third c\", \"fact d\""

static const char *const names[] = {"plain a", "other b", "third c", "fact d"};

const wv_source *wv_source_find(const char *name) {
    return wv_simulated_source(name);
}

static wv_simulation *sim;

// Runs two ticks, in which it learns what they cost. `options` are the collector's.
static void start_with(const char *interval, const char *options, const char *requests) {
    char config[2048];
    (void)snprintf(config, sizeof config,
                   "{\"interval\": \"%s\", \"collectors\": {\"first\": {%s \"ask\": [%s]}}}",
                   interval, options, requests);
    sim = wv_simulation_open(config);
    wv_simulation_run(sim, 2);
    sim->writes = sim->pauses = 0;
}

static void start(const char *requests) {
    start_with("10s", "", requests);
}

static void finish(void) {
    wv_simulation_close(sim);
}

static const char *statuses(const char *text) {
    return wv_simulation_history(sim, "test.status", text);
}

static void expect_all_but(int culprit, uint32_t ticks) {
    for (int i = 0; i < (int)WV_COUNT_OF(names); i++) {
        if (i != culprit) {
            ck_assert_uint_eq(strspn(statuses(names[i]), "+"), ticks);
            ck_assert_uint_eq(wv_simulation_log_count(sim, names[i]), 0);
        }
    }
}

START_TEST(brief_requests_take_one_write_a_tick) {
    start(ALL);
    wv_simulation_run(sim, 5);
    ck_assert_uint_eq(sim->writes, 5);
    ck_assert_uint_eq(sim->pauses, 5);
    ck_assert_uint_eq(sim->starts, 1);
    ck_assert_uint_eq(wv_simulation_request(sim, "fact d")->fetches, 7);
    expect_all_but(-1, 7);
}
END_TEST

START_TEST(a_third_partys_code_and_what_is_not_brief_go_alone) {
    start("\"plain a\", \"other b\", \"grouped x\", \"grouped y\", \"third c\"");
    wv_simulation_request(sim, "third c")->takes_ms = 200;
    wv_simulation_run(sim, 1);
    sim->writes = 0;
    wv_simulation_run(sim, 1);
    ck_assert_uint_eq(sim->writes, 4);
}
END_TEST

START_TEST(a_pipeline_has_a_longest_length) {
    wv_buffer list = {0};
    for (int i = 0; i <= 2 * WV_MAX_PIPELINE; i++) {
        wv_buffer_printf(&list, "%s\"plain %d\"", i == 0 ? "" : ",", i);
    }
    start(wv_buffer_text(&list));
    wv_buffer_free(&list);
    wv_simulation_run(sim, 1);
    ck_assert_uint_eq(sim->writes, 3);
}
END_TEST

START_TEST(the_one_that_hangs_crashes_or_leaks_is_named_wherever_it_stands) {
    static const wv_conduct conducts[] = {WV_HANGS, WV_CRASHES, WV_LEAKS};
    static const char *const expected[] = {"++LLLLH", "++CCCCC", "+++++++"};
    const int culprit = _i % 4;
    start(ALL);
    wv_simulation_request(sim, names[culprit])->conduct = conducts[_i / 4];
    wv_simulation_run(sim, 5);
    ck_assert_str_eq(statuses(names[culprit]), expected[_i / 4]);
    ck_assert_uint_ge(wv_simulation_log_count(sim, names[culprit]), 1);
    expect_all_but(culprit, 7);
}
END_TEST

// The first is no longer than the patience, so the rest wait for the same worker.
START_TEST(a_stall_ends_no_worker_and_nothing_is_fetched_twice) {
    start(ALL);
    wv_simulation_request(sim, "other b")->takes_ms = _i == 0 ? 700 : 3000;
    wv_simulation_run(sim, 1);
    ck_assert_uint_eq(sim->starts, _i == 0 ? 1 : 2);
    ck_assert_uint_eq(wv_simulation_workers(sim), sim->starts);
    for (size_t i = 0; i < WV_COUNT_OF(names); i++) {
        ck_assert_uint_eq(wv_simulation_request(sim, names[i])->fetches, 3);
    }
    expect_all_but(-1, 3);
}
END_TEST

START_TEST(the_time_that_an_answer_lay_unread_is_not_its_cost) {
    start(ALL);
    wv_log_set_level(WV_LOG_DEBUG);
    wv_simulation_run(sim, 1);
    wv_log_set_level(WV_LOG_INFO);
    ck_assert_uint_eq(sim->pauses, 1);
    ck_assert_uint_eq(wv_simulation_log_count(sim, "error 0, 1 ms"), 4);
}
END_TEST

START_TEST(answers_that_would_fill_the_pipe_are_read_at_once) {
    start(ALL);
    wv_simulation_request(sim, "other b")->answer_size = 70000;
    wv_simulation_run(sim, 4);
    ck_assert_uint_eq(sim->writes, 4);
    ck_assert_uint_eq(sim->pauses, 1);
}
END_TEST

START_TEST(the_pause_never_outlasts_a_timeout) {
    start_with("10s", "\"timeout\": \"100ms\",", ALL);
    wv_simulation_request(sim, "third c")->takes_ms = 80;
    wv_simulation_run(sim, 5);
    ck_assert_uint_eq(sim->pauses, 5);
    ck_assert_uint_eq(sim->starts, 1);
    expect_all_but(-1, 7);
}
END_TEST

// It is longer than this interval's patience, and too short to be taken for a pause of the machine.
START_TEST(a_stall_of_the_agent_during_the_pause_counts_against_nobody) {
    start_with("1s", "", ALL);
    while (sim->pauses == 0) {
        wv_simulation_run_for(sim, 1);
    }
    wv_simulation_stall(sim, 200);
    wv_simulation_run(sim, 2);
    ck_assert_uint_eq(sim->starts, 1);
    ck_assert_uint_eq(wv_simulation_request(sim, "fact d")->fetches, 4);
    expect_all_but(-1, 4);
}
END_TEST

START_TEST(a_worker_that_went_on_with_recalled_requests_is_ended) {
    start(ALL);
    wv_simulated_request *const late = wv_simulation_request(sim, "other b");
    late->takes_ms = late->unread_ms = 3000;
    wv_simulation_run(sim, 1);
    late->takes_ms = late->unread_ms = 0;
    wv_simulation_run(sim, 1);
    ck_assert_uint_eq(wv_simulation_request(sim, "third c")->kills, 1);
    ck_assert_uint_eq(wv_simulation_workers(sim), 1);
    expect_all_but(-1, 4);
}
END_TEST

Suite *wv_test_suite(void) {
    TCase *const cases = tcase_create("pipeline");
    tcase_add_checked_fixture(cases, NULL, finish);
    tcase_add_test(cases, brief_requests_take_one_write_a_tick);
    tcase_add_test(cases, a_third_partys_code_and_what_is_not_brief_go_alone);
    tcase_add_test(cases, a_pipeline_has_a_longest_length);
    tcase_add_loop_test(cases, the_one_that_hangs_crashes_or_leaks_is_named_wherever_it_stands, 0,
                        12);
    tcase_add_loop_test(cases, a_stall_ends_no_worker_and_nothing_is_fetched_twice, 0, 2);
    tcase_add_test(cases, the_time_that_an_answer_lay_unread_is_not_its_cost);
    tcase_add_test(cases, answers_that_would_fill_the_pipe_are_read_at_once);
    tcase_add_test(cases, the_pause_never_outlasts_a_timeout);
    tcase_add_test(cases, a_stall_of_the_agent_during_the_pause_counts_against_nobody);
    tcase_add_test(cases, a_worker_that_went_on_with_recalled_requests_is_ended);
    Suite *const suite = suite_create("pipeline");
    suite_add_tcase(suite, cases);
    return suite;
}
