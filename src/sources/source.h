// A source asks the operating system for one kind of measurement, and returns bytes. The format of
// those bytes, with the source's name and argument, is defined under formats/.
#ifndef WV_SOURCES_SOURCE_H
#define WV_SOURCES_SOURCE_H

#include "base/buffer.h"
#include "base/error.h"
#include "winvitals/request.h"

// Up to this size, a caller keeps a fetch's buffer for the next. Windows' heap gives larger blocks
// straight back to the system.
enum { WV_MAX_KEPT_FETCH = 1024 * 1024 };

typedef struct wv_fetch {
    const char *argument; // Never NULL.
    const char *tuning;   // Never NULL.
    uint64_t budget_ms;   // What is left of the tick. Waiting to retry for longer is of no use.
    wv_buffer data;       // Starts empty. The caller checks `failed`, and owns it.
    uint32_t retries;
} wv_fetch;

typedef enum wv_isolation {
    WV_IN_WORKER,     // Quick, but it might block or crash.
    WV_IN_AGENT,      // It cannot block.
    WV_IN_OWN_WORKER, // It takes seconds. A sample waits half its time, then goes on and is not
                      // late.
    // It holds connections on libuv's default loop, which its worker runs, and answers at once.
    // Between requests it is asked with an empty argument, to show that the loop still turns.
    WV_IN_RESIDENT_WORKER,
} wv_isolation;

// Requests that one bad third party can block all at once. When one of them hangs or crashes, a
// fresh worker runs the control request; only if that is answered does the first get the blame.
typedef struct wv_source_group {
    const char *subject; // For the log, as in "performance counters".
    const struct wv_source *control_source;
    const char *control_argument;
    // Optional. Of the DLLs that a request loads, those that the log may name if the group is down.
    // It runs inside the loader.
    bool (*may_be_suspect)(const char *module);
} wv_source_group;

// How `doctor` speaks of a source. It tries each one that has a title, with no argument.
typedef struct wv_source_description {
    const char *title; // As in "page files".
    const char *loss;  // What goes missing without it, as in "page file metrics".
    // The rest is optional.
    uint32_t absent_error;                 // Means that this host has no such thing to read,
    const char *absent_text;               // as in "IIS is not installed".
    const char *file;                      // What it reads, to be named when it fails.
    const char *(*advice)(uint32_t error); // With `file`: how to fix that error.
} wv_source_description;

typedef struct wv_source {
    const char *name;
    wv_isolation isolation;
    // It returns facts, not measurements: an answer that missed its sample is kept for the next.
    bool answer_keeps;
    const wv_source_group *group;
    // Returns 0 or an error code. A worker runs one fetch at a time, always on the same thread, so
    // statics may carry a buffer size from one to the next.
    uint32_t (*fetch)(wv_fetch *fetch);
    // Optional. Runs on a thread of the agent when a worker ended in the middle of this request.
    void (*clean_up)(const char *argument);
    wv_source_description doctor;
} wv_source;

// Runs the fetch and stamps its answer, whose data is that of `fetch`.
wv_answer wv_source_fetch(const wv_source *source, wv_fetch *fetch);

// Every source of this platform (windows/table.c or linux/table.c), in the order in which
// `doctor` lists them. Ends with NULL.
extern const wv_source *const wv_sources[];

// This platform's source of that name, or NULL.
const wv_source *wv_source_find(const char *name);

#endif
