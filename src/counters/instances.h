// The instances of an object: their names, parents, processes and namesakes.
#ifndef WV_COUNTERS_INSTANCES_H
#define WV_COUNTERS_INSTANCES_H

#include "base/arena.h"
#include "counters/query.h"

typedef struct wv_counter_instance {
    const char *name;      // As in the block, so without "#1"; "" if the object has no instances.
    const char *parent;    // The parent instance's name, or NULL.
    const char *path_name; // "parent/name".
    const char *label;     // With "#N" too, if it is a duplicate. No two instances share one.
    uint32_t pid;          // From `ID Process` or `Process ID`; 0 without one, or not known yet.
    uint32_t duplicate;    // How many before it have this parent and name.
    uint32_t namesakes;    // How many have this parent and name, itself included.
    uint32_t first;        // The position of the first of them.
    bool shares_pid;       // A namesake before it has its pid, as two runtimes in one process do.
    bool is_total;         // It is `_Total`, `__Total__` or `_Global_`.
} wv_counter_instance;

// The counters that give an instance's process and thread. One that the object lacks has no size.
typedef struct wv_identifying_counters {
    uint64_t definitions; // Those of the reply in which they were looked for.
    wv_perf_counter pid, thread;
} wv_identifying_counters;

// Start it zeroed. It holds no pointer into the block.
typedef struct wv_instance_list {
    wv_counter_instance *items;
    uint64_t *identities; // A hash of parent, name, process and thread.
    size_t count;
    bool has_namesakes;
    uint64_t fingerprint; // A hash of all that it was made from; or 0.
    wv_identifying_counters ids;
    wv_arena memory;
} wv_instance_list;

// Brings the list up to date. NULL, or else what went wrong.
const char *wv_instance_list_read(wv_instance_list *list, const wv_counter_reply *reply);

void wv_instance_list_free(wv_instance_list *list);

#endif
