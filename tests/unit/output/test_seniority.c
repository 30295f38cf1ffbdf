#include "output/seniority.h"
#include "support/test.h"

enum { SERIES = 3000, TICKS = 60 };

START_TEST(it_agrees_with_an_array_while_series_come_and_go) {
    static uint64_t since[SERIES];
    static uint64_t expiry[SERIES];
    wv_test_random random = {(uint64_t)_i};
    wv_seniority seniority = {0};
    for (size_t id = 0; id < SERIES; id++) {
        expiry[id] = 0;
    }
    for (uint64_t tick = 1; tick <= TICKS; tick++) {
        // A window that moves on, with gaps.
        for (uint64_t id = 40 * tick; id < 40 * tick + 500; id++) {
            const uint64_t fate = wv_test_random_below(&random, 8);
            if (fate == 0) {
                wv_seniority_forget(&seniority, id);
                expiry[id] = 0;
            } else if (fate > 3) {
                since[id] = expiry[id] > seniority.expired_ms ? since[id] : tick;
                expiry[id] = tick + fate - 3;
                wv_seniority_renew(&seniority, id, tick, expiry[id]);
            }
        }
        seniority.expired_ms = tick;
        size_t wrong = 0;
        for (uint64_t id = 0; id < SERIES; id++) {
            wrong +=
                wv_seniority_since(&seniority, id) != (expiry[id] > tick ? since[id] : UINT64_MAX);
        }
        ck_assert_uint_eq(wrong, 0);
        // What has expired is given up: at most 700 are alive.
        ck_assert_uint_lt(seniority.by_identity.count, 1200);
    }
    wv_seniority_free(&seniority);
}
END_TEST

START_TEST(the_memory_of_a_burst_is_given_back) {
    wv_seniority seniority = {0};
    for (uint64_t tick = 1; tick < 400; tick++) {
        for (uint64_t id = 0; id < (tick == 1 ? SERIES : 10); id++) {
            wv_seniority_renew(&seniority, id, tick, tick + 3);
        }
        seniority.expired_ms = tick;
    }
    ck_assert_uint_eq(seniority.by_identity.count, 10);
    ck_assert_uint_eq(wv_seniority_since(&seniority, 9), 1);
    wv_seniority_free(&seniority);
}
END_TEST

Suite *wv_test_suite(void) {
    TCase *const cases = tcase_create("seniority");
    tcase_add_loop_test(cases, it_agrees_with_an_array_while_series_come_and_go, 0, 5);
    tcase_add_test(cases, the_memory_of_a_burst_is_given_back);
    Suite *const suite = suite_create("seniority");
    suite_add_tcase(suite, cases);
    return suite;
}
