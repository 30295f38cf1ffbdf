// One thread stays for the next task. A host that has run out of memory can start none, and that is
// when the log and the history matter most.
#include "base/task.h"

#include <windows.h>

#include <process.h>

static SRWLOCK lock = SRWLOCK_INIT; // Guards the rest.
static CONDITION_VARIABLE has_news = CONDITION_VARIABLE_INIT;
static bool has_spare;
static wv_thread_start *for_spare;

// NULL if another thread is the spare already.
static wv_thread_start *wait_as_spare(void) {
    wv_thread_start *start = NULL;
    AcquireSRWLockExclusive(&lock);
    if (!has_spare) {
        has_spare = true;
        while (!for_spare) {
            (void)SleepConditionVariableSRW(&has_news, &lock, INFINITE, 0);
        }
        start = for_spare;
        for_spare = NULL;
        has_spare = false;
    }
    ReleaseSRWLockExclusive(&lock);
    return start;
}

static bool give_to_spare(wv_thread_start *start) {
    AcquireSRWLockExclusive(&lock);
    const bool is_free = has_spare && !for_spare;
    for_spare = is_free ? start : for_spare;
    ReleaseSRWLockExclusive(&lock);
    WakeConditionVariable(&has_news);
    return is_free;
}

static unsigned __stdcall enter(void *first) {
    for (wv_thread_start *start = first; start; start = wait_as_spare()) {
        start->run(start);
    }
    return 0;
}

bool wv_thread_start_detached(wv_thread_start *start) {
    if (give_to_spare(start)) {
        return true;
    }
    const uintptr_t thread = _beginthreadex(NULL, 0, enter, start, 0, NULL);
    if (thread != 0) {
        (void)CloseHandle((HANDLE)thread);
    }
    return thread != 0;
}
