// Asking for one counter object, and finding it in the answer.
#ifndef WV_COUNTERS_QUERY_H
#define WV_COUNTERS_QUERY_H

#include "counters/names.h"
#include "formats/counter_block.h"

// Valid until `collect` returns.
typedef struct wv_counter_reply {
    const wv_counter_names *names;
    uint64_t at_ns;
    wv_perf_block block;
    wv_perf_object object;
    // A hash of what the object's counters are and what they are called: while it stays, so do
    // they.
    uint64_t definitions;
} wv_counter_reply;

// `object` is an English name, or an index.
void wv_counter_query_plan(wv_sample *sample, const wv_counter_names *names, const char *object);

// Fills `reply` with WV_COUNTERS_READ. Marks the collector down if the query failed or the block is
// damaged.
wv_counters_status wv_counter_query_read(wv_sample *sample, const wv_counter_names *names,
                                         const char *object, wv_counter_reply *reply);

#endif
