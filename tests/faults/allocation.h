// Makes one malloc, calloc or realloc fail, in a test_faults_* suite. cJSON's count too.
#ifndef WV_TESTS_FAULTS_ALLOCATION_H
#define WV_TESTS_FAULTS_ALLOCATION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The next `successes` allocations succeed, and the one after them fails.
void wv_fail_allocation_after(size_t successes);

// Returns whether that one was reached. Call it before any assertion, since Check allocates.
bool wv_stop_failing_allocation(void);

// The name of the function that failed, or NULL if it has not come to that.
const char *wv_failed_call(void);

// Nothing fails or counts from a call with true to one with false: for the test's own work.
void wv_hold_faults(bool begins);

// Likewise for the calling thread alone, whose holds then do nothing. So it can play the peer of
// work that runs on another.
void wv_spare_this_thread(bool begins);

// libuv aborts at some failed allocations of its own. Call this before it has made any.
void wv_spare_libuv_allocations(void);

// From now on, the calls listed in windows/calls.c count and fail as allocations do. Install any
// stand-ins first. On Linux it does nothing.
void wv_fail_windows_calls_too(void);

// Counts one call, and says whether it is the one to fail.
bool wv_fails_now(const char *name);

// Never 0. Unlike thread-local storage, it neither allocates nor changes Windows' last error.
uintptr_t wv_this_thread(void);

#endif
