// For walks over more than the cache holds, in steps that the processor cannot foresee.
#ifndef WV_BASE_PREFETCH_H
#define WV_BASE_PREFETCH_H

#include <stddef.h>

// Starts to bring the bytes into the cache. It reads nothing, so they need not exist.
static inline void wv_prefetch(const void *bytes, size_t size) {
#ifdef __GNUC__
    enum { CACHE_LINE = 64 };
    for (size_t at = 0; at < size; at += CACHE_LINE) {
        __builtin_prefetch((const char *)bytes + at);
    }
    __builtin_prefetch((const char *)bytes + size - 1);
#else
    (void)bytes, (void)size;
#endif
}

#endif
