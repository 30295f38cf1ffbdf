#include "faults/allocation.h"

#include <pthread.h>

void wv_fail_windows_calls_too(void) {
}

uintptr_t wv_this_thread(void) {
    return (uintptr_t)pthread_self();
}
