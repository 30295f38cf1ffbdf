// Tasks on a host that can start no more threads.
#include "base/task.h"
#include "support/test.h"
#include "support/windows/fake_calls.h"

#include <uv.h>

enum { PATIENCE_MS = 60000 };

static uintptr_t refuse_thread(void) {
    return 0;
}

static void count(void *runs) {
    ++*(int *)runs;
}

static void block(void *semaphore) {
    uv_sem_wait(semaphore);
}

// The thread is spare only some time after its task is done.
static wv_task *start_when_possible(const wv_task_work *work) {
    wv_task *task = wv_task_start(work);
    for (int waited_ms = 0; !task && waited_ms < PATIENCE_MS; waited_ms += 10) {
        uv_sleep(10);
        task = wv_task_start(work);
    }
    return task;
}

static void finish(wv_task *task) {
    ck_assert(task && wv_task_wait(task, PATIENCE_MS));
    wv_task_release(task);
}

START_TEST(the_spare_thread_runs_task_after_task_and_holds_up_no_other) {
    int runs = 0;
    const wv_task_work counting = {.run = count, .state = &runs};
    finish(wv_task_start(&counting));
    wv_fake_call_install("_beginthreadex", refuse_thread);
    for (int i = 0; i < 10; i++) {
        finish(start_when_possible(&counting));
    }
    ck_assert_int_eq(runs, 11);

    uv_sem_t may_go_on;
    ck_assert_int_eq(uv_sem_init(&may_go_on, 0), 0);
    wv_task *const blocked =
        start_when_possible(&(wv_task_work){.run = block, .state = &may_go_on});
    ck_assert_ptr_null(wv_task_start(&counting));
    wv_fake_call_remove_all();
    finish(wv_task_start(&counting));
    ck_assert_int_eq(runs, 12);
    uv_sem_post(&may_go_on);
    finish(blocked);
    uv_sem_destroy(&may_go_on);
}
END_TEST

Suite *wv_test_suite(void) {
    TCase *tests = tcase_create("spare_thread");
    tcase_add_test(tests, the_spare_thread_runs_task_after_task_and_holds_up_no_other);
    Suite *suite = suite_create("spare_thread");
    suite_add_tcase(suite, tests);
    return suite;
}
