// Batches, the map under them, and rates.
#include "base/batch.h"
#include "base/clock.h"
#include "base/rate.h"
#include "support/test.h"

#include <math.h>

START_TEST(a_map_agrees_with_an_array_and_keeps_its_order) {
    enum { KEYS = 300 };
    uint32_t added_at[KEYS] = {0};
    wv_test_random random = {1};
    wv_map map = {.is_packed = _i == 1};
    for (uint32_t step = 1; step <= 20000; step++) {
        const uint64_t key = wv_test_random_below(&random, KEYS);
        uint32_t *const value = wv_map_find(&map, &key, sizeof key);
        if ((value ? *value : 0) != added_at[key]) {
            ck_abort_msg("step %u", step);
        }
        added_at[key] = value ? 0 : step;
        if (value) {
            wv_map_remove(&map, value);
        } else {
            *(uint32_t *)wv_map_obtain(&map, &key, sizeof key, sizeof step) = step;
        }
    }
    size_t count = 0;
    uint32_t previous = 0;
    for (const uint32_t *value = wv_map_first(&map); value; value = wv_map_next(value), count++) {
        ck_assert_uint_gt(*value, previous);
        previous = *value;
    }
    ck_assert(count > 0 && count == map.count);
    wv_map_free(&map);
}
END_TEST

START_TEST(keys_asked_for_in_turn_are_found_while_others_come_and_go) {
    // Each key is the start of the next.
    static const char keys[] = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa";
    void *held[sizeof keys] = {0};
    wv_test_random random = {2};
    wv_map map = {0};
    for (size_t step = 0; step < 200 * sizeof keys; step++) {
        const size_t size = step % sizeof keys;
        void *const value = wv_map_obtain(&map, keys, size, 1);
        if (wv_map_key_size(value) != size || (held[size] && held[size] != value)) {
            ck_abort_msg("step %u", (unsigned)step);
        }
        held[size] = value;
        const size_t near = (size + wv_test_random_below(&random, 3)) % sizeof keys;
        if (held[near] && wv_test_random_below(&random, 8) == 0) {
            wv_map_remove(&map, held[near]);
            held[near] = NULL;
        }
    }
    wv_map_free(&map);
}
END_TEST

START_TEST(a_key_can_join_where_it_is_asked_for) {
    wv_map map = {.adds_after_latest = true};
    for (const char *key = "acabcd"; *key; key++) {
        ck_assert_ptr_nonnull(wv_map_obtain(&map, key, 1, 1));
    }
    char order[5] = "";
    for (void *value = wv_map_first(&map); value; value = wv_map_first(&map)) {
        order[4 - map.count] = *wv_map_key(value);
        wv_map_remove(&map, value);
    }
    ck_assert_str_eq(order, "abcd");
    wv_map_free(&map);
}
END_TEST

START_TEST(a_metric_is_not_taken_for_one_that_shares_its_name) {
    const wv_metric metrics[] = {{.name = "first"},
                                 {.name = "m", .unit = "seconds", .shares_name = true},
                                 {.name = "first"},
                                 {.name = "m", .unit = "bytes"}};
    wv_batch batch = {0};
    for (size_t i = 0; i < WV_COUNT_OF(metrics); i++) {
        const wv_tag tags[] = {{"half", i < 2 ? "1" : "2"}};
        ck_assert(wv_batch_add(&batch, &metrics[i], wv_whole(1), WV_TAGS(tags)));
    }
    ck_assert_str_eq(batch.points.last->metric->unit, "bytes");
    wv_batch_free(&batch);
}
END_TEST

START_TEST(held_tags_name_the_same_series_and_a_part_of_them_another) {
    const wv_metric metric = {.name = "m"};
    const wv_tag tags[] = {{"a", "1"}, {"empty", ""}, {"b", "2"}};
    wv_batch batch = {0};
    const wv_tags held = wv_batch_hold_tags(&batch, WV_TAGS(tags));
    ck_assert_uint_eq(batch.points.count, 0);
    const wv_tags turns[] = {held, {held.items, 1}, held, WV_TAGS(tags)};
    for (size_t i = 0; i < WV_COUNT_OF(turns); i++) {
        ck_assert(wv_batch_add(&batch, &metric, wv_whole(1), turns[i]));
    }
    ck_assert_uint_eq(batch.points.count, 2);
    ck_assert_uint_eq(wv_batch_first(&batch)->value.whole, 3);
    wv_batch_free(&batch);
}
END_TEST

START_TEST(a_held_metric_names_the_same_series_and_keeps_its_own_rule) {
    const wv_metric summed = {.name = "m", .merge = WV_MERGE_SUM};
    const wv_metric highest = {.name = "m", .merge = WV_MERGE_MAX};
    wv_batch batch = {0};
    const wv_metric *const held = wv_batch_hold_metric(&batch, &summed);
    ck_assert_uint_eq(batch.points.count, 0);
    const wv_metric *const turns[] = {held, &summed, held, wv_batch_hold_metric(&batch, &highest)};
    for (size_t i = 0; i < WV_COUNT_OF(turns); i++) {
        ck_assert(wv_batch_add(&batch, turns[i], wv_whole(5), WV_NO_TAGS));
    }
    ck_assert_uint_eq(batch.points.count, 1);
    ck_assert_uint_eq(wv_batch_first(&batch)->value.whole, 15);
    wv_batch_free(&batch);
}
END_TEST

START_TEST(tags_that_resemble_the_last_ones_make_a_series_of_their_own) {
    const wv_metric metric = {.name = "m"};
    const wv_tag sets[][2] = {
        {{"a", "1"}, {"b", "2"}}, {{"a", "1"}, {"b", ""}},  {{"a", "1"}, {"b", "3"}},
        {{"a", "1"}, {"c", "3"}}, {{"a", NULL}, {"c", ""}}, {{"a", NULL}, {"c", "3"}},
    };
    wv_batch batch = {0};
    for (size_t i = 0; i < 2 * WV_COUNT_OF(sets); i++) {
        ck_assert(wv_batch_add(&batch, &metric, wv_whole(1), WV_TAGS(sets[i % WV_COUNT_OF(sets)])));
    }
    ck_assert_uint_eq(batch.points.count, WV_COUNT_OF(sets));
    for (const wv_point *point = wv_batch_first(&batch); point; point = wv_batch_next(point)) {
        ck_assert_uint_eq(point->value.whole, 2);
    }
    wv_batch_free(&batch);
}
END_TEST

START_TEST(a_series_merges_by_its_rule_and_keeps_64_bits) {
    static const uint64_t expected[] = {
        [WV_MERGE_SUM] = UINT64_C(9007246310473734),
        [WV_MERGE_MAX] = UINT64_C(9007199254740993),
        [WV_MERGE_MIN] = 5,
        [WV_MERGE_LAST] = UINT64_C(47055732736),
    };
    const wv_metric metric = {.name = "m", .merge = (wv_merge)_i};
    const wv_tag tags[] = {{"a", "1"}, {"empty", ""}, {"absent", NULL}};
    wv_batch batch = {0};
    ck_assert(wv_batch_add(&batch, &metric, wv_whole(5), WV_TAGS(tags)));
    ck_assert(wv_batch_add(&batch, &metric, wv_whole(UINT64_C(9007199254740993)), WV_TAGS(tags)));
    ck_assert(wv_batch_add(&batch, &metric, wv_whole(UINT64_C(47055732736)), (wv_tags){tags, 1}));
    ck_assert(wv_batch_add(&batch, &metric, wv_real((double)NAN), WV_TAGS(tags)));
    ck_assert(wv_batch_add(&batch, &metric, wv_real(HUGE_VAL), WV_NO_TAGS));
    ck_assert(wv_batch_add(&batch, &metric, (wv_value){0}, WV_NO_TAGS));
    const wv_point *const point = wv_batch_first(&batch);
    ck_assert_uint_eq(batch.points.count, 1);
    ck_assert_uint_eq(point->tags.count, 1);
    ck_assert(point->value.kind == WV_VALUE_WHOLE && point->value.whole == expected[_i]);
    wv_batch_free(&batch);
}
END_TEST

START_TEST(sums_agree_with_an_array_in_any_order_of_metrics_and_tags) {
    enum { METRICS = 60, SETS = 20 };
    uint64_t sums[METRICS][SETS] = {0};
    size_t count = 0;
    wv_test_random random = {3 + (uint64_t)_i};
    wv_batch batch = {0};
    for (size_t step = 0; step < 3000; step++) {
        // Runs in order, as collectors emit them, among jumps.
        const uint64_t m = wv_test_random_below(&random, 3)
                               ? step % METRICS
                               : wv_test_random_below(&random, METRICS);
        const uint64_t s = wv_test_random_below(&random, SETS);
        const char name[] = {(char)('A' + m), 0};
        const char value[] = {(char)('A' + s), 0};
        const wv_tag tags[] = {{"set", value}};
        count += sums[m][s] == 0;
        sums[m][s] += step + 1;
        (void)wv_batch_add(&batch, &(wv_metric){.name = name, .merge = WV_MERGE_SUM},
                           wv_whole(step + 1), WV_TAGS(tags));
    }
    ck_assert_uint_eq(batch.points.count, count);
    for (const wv_point *point = wv_batch_first(&batch); point; point = wv_batch_next(point)) {
        ck_assert_uint_eq(point->value.whole,
                          sums[point->name[0] - 'A'][point->tags.items[0].value[0] - 'A']);
        count--;
    }
    ck_assert_uint_eq(count, 0);
    wv_batch_free(&batch);
}
END_TEST

START_TEST(a_sum_that_overflows_is_left_out_and_does_not_start_again) {
    const wv_metric metric = {.name = "m", .merge = WV_MERGE_SUM};
    wv_batch batch = {0};
    for (int i = 0; i < 3; i++) {
        ck_assert(wv_batch_add(&batch, &metric, wv_real(1e308), WV_NO_TAGS));
    }
    ck_assert(batch.points.count == 0 && !wv_batch_first(&batch));
    wv_batch_free(&batch);
}
END_TEST

static double rate_after(wv_baseline *baseline, uint64_t total, uint64_t second, wv_fall fall) {
    const wv_value rate =
        wv_baseline_advance(baseline, total, second * WV_NS_PER_SECOND, fall).per_second;
    return rate.kind == WV_VALUE_NONE ? -1 : rate.real;
}

START_TEST(a_fall_is_a_glitch_a_reset_or_a_wrap) {
    static const struct {
        wv_fall fall;
        uint64_t totals[5];
        double rates[5]; // -1 for none.
    } cases[] = {
        {WV_FALL_IS_GLITCH, {1050, 1100, 0, 1150, 1200}, {-1, 5, -1, 2.5, 5}},
        {WV_FALL_IS_RESET, {49000, 50000, 12, 32, 32}, {-1, 100, -1, 2, 0}},
        {WV_FALL_MAY_WRAP, {4294967286, 10, 50000, 12, 22}, {-1, 2, 4999, -1, 1}},
    };
    wv_baseline baseline = {0};
    for (size_t i = 0; i < 5; i++) {
        ck_assert_double_eq_tol(rate_after(&baseline, cases[_i].totals[i], 10 * i, cases[_i].fall),
                                cases[_i].rates[i], 1e-9);
    }
}
END_TEST

START_TEST(one_sample_that_was_too_high_does_not_silence_a_rate_for_good) {
    wv_baseline baseline = {0};
    double rate = rate_after(&baseline, UINT64_MAX, 0, WV_FALL_IS_GLITCH);
    for (uint64_t second = 1; second < 10; second++) {
        rate = rate_after(&baseline, second * 3, second, WV_FALL_IS_GLITCH);
    }
    ck_assert_double_eq_tol(rate, 3, 1e-9);
}
END_TEST

Suite *wv_test_suite(void) {
    TCase *const cases = tcase_create("series");
    tcase_add_loop_test(cases, a_map_agrees_with_an_array_and_keeps_its_order, 0, 2);
    tcase_add_test(cases, keys_asked_for_in_turn_are_found_while_others_come_and_go);
    tcase_add_test(cases, a_key_can_join_where_it_is_asked_for);
    tcase_add_test(cases, a_metric_is_not_taken_for_one_that_shares_its_name);
    tcase_add_test(cases, held_tags_name_the_same_series_and_a_part_of_them_another);
    tcase_add_test(cases, a_held_metric_names_the_same_series_and_keeps_its_own_rule);
    tcase_add_test(cases, tags_that_resemble_the_last_ones_make_a_series_of_their_own);
    tcase_add_loop_test(cases, sums_agree_with_an_array_in_any_order_of_metrics_and_tags, 0, 3);
    tcase_add_test(cases, a_sum_that_overflows_is_left_out_and_does_not_start_again);
    tcase_add_loop_test(cases, a_series_merges_by_its_rule_and_keeps_64_bits, 0, 4);
    tcase_add_loop_test(cases, a_fall_is_a_glitch_a_reset_or_a_wrap, 0, 3);
    tcase_add_test(cases, one_sample_that_was_too_high_does_not_silence_a_rate_for_good);
    Suite *const suite = suite_create("series");
    suite_add_tcase(suite, cases);
    return suite;
}
