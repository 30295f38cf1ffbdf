#include "faults/allocation.h"

#include <uv.h>
#include <cjson/cJSON.h>

#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names.
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *block, size_t size);

static _Atomic size_t countdown; // 0 while nothing is to fail.
static _Atomic int holds;
static _Atomic uintptr_t spared_thread;
static const char *failed;

bool wv_fails_now(const char *name) {
    const bool fails =
        wv_this_thread() != spared_thread && holds == 0 && countdown > 0 && --countdown == 0;
    if (fails) {
        failed = name;
    }
    return fails;
}

void *__wrap_malloc(size_t size) {
    return wv_fails_now("malloc") ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
    return wv_fails_now("calloc") ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *block, size_t size) {
    return wv_fails_now("realloc") ? NULL : __real_realloc(block, size);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

void wv_fail_allocation_after(size_t successes) {
    // The linker cannot wrap the calls of a shared library.
    cJSON_InitHooks(&(cJSON_Hooks){__wrap_malloc, free});
    countdown = successes + 1;
    failed = NULL;
}

bool wv_stop_failing_allocation(void) {
    countdown = 0;
    return failed != NULL;
}

const char *wv_failed_call(void) {
    return failed;
}

void wv_hold_faults(bool begins) {
    if (wv_this_thread() != spared_thread) {
        holds += begins ? 1 : -1;
    }
}

void wv_spare_this_thread(bool begins) {
    spared_thread = begins ? wv_this_thread() : 0;
}

void wv_spare_libuv_allocations(void) {
    (void)uv_replace_allocator(__real_malloc, __real_realloc, __real_calloc, free);
}
