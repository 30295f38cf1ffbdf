#include "base/sweep.h"
#include "support/test.h"

#include <string.h>

static int destroyed;

static void destroy(void *value) {
    destroyed += *(const int *)value;
}

START_TEST(a_sweep_removes_only_what_is_older_than_the_age) {
    wv_map map = {0};
    destroyed = 0;
    *(int *)wv_map_mark(&map, "a", 1, sizeof(int), 10) = 1;
    *(int *)wv_map_mark(&map, "b", 1, sizeof(int), 10) = 20;
    *(int *)wv_map_mark(&map, "c", 1, sizeof(int), 15) = 300;
    ck_assert_int_eq(*(int *)wv_map_mark(&map, "b", 1, sizeof(int), 30), 20);
    wv_map_sweep(&map, 20, 5, destroy);
    ck_assert_int_eq(destroyed, 1);
    ck_assert_ptr_null(wv_map_find(&map, "a", 1));
    wv_map_sweep(&map, 20, 0, destroy);
    ck_assert_int_eq(destroyed, 301);
    ck_assert_uint_eq(wv_map_marked_at(wv_map_first(&map)), 30);
    wv_map_destroy(&map, destroy);
    ck_assert_int_eq(destroyed, 321);
    ck_assert_uint_eq(map.count, 0);
}
END_TEST

START_TEST(what_has_gone_is_swept_however_often_the_rest_is_marked_or_removed) {
    wv_map map = {0};
    for (const char *key = "abc"; *key; key++) {
        ck_assert_ptr_nonnull(wv_map_mark(&map, key, 1, 1, 1));
    }
    for (const char *key = _i == 0 ? "aab" : "ab"; *key; key++) {
        ck_assert_ptr_nonnull(wv_map_mark(&map, key, 1, 1, 2));
    }
    if (_i == 1) {
        wv_map_remove(&map, wv_map_find(&map, "b", 1));
    }
    wv_map_sweep(&map, 2, 0, NULL);
    ck_assert_ptr_nonnull(wv_map_find(&map, "a", 1));
    ck_assert_ptr_null(wv_map_find(&map, "c", 1));
    wv_map_free(&map);
}
END_TEST

START_TEST(a_mark_shares_no_byte_with_the_value_or_the_key) {
    const size_t size = (size_t)_i;
    wv_map map = {0};
    void *const value = wv_map_mark(&map, "key", 3, size, 7);
    memset(value, 0xFF, size);
    ck_assert_uint_eq(wv_map_marked_at(value), 7);
    ck_assert_str_eq(wv_map_key(value), "key");
    wv_map_sweep(&map, 8, 0, NULL);
    ck_assert_uint_eq(map.count, 0);
    wv_map_free(&map);
}
END_TEST

Suite *wv_test_suite(void) {
    TCase *tests = tcase_create("sweep");
    tcase_add_test(tests, a_sweep_removes_only_what_is_older_than_the_age);
    tcase_add_loop_test(tests, a_mark_shares_no_byte_with_the_value_or_the_key, 0, 18);
    tcase_add_loop_test(tests, what_has_gone_is_swept_however_often_the_rest_is_marked_or_removed,
                        0, 2);
    Suite *suite = suite_create("sweep");
    suite_add_tcase(suite, tests);
    return suite;
}
