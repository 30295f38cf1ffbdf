// The worker processes: starting them, choosing an idle one, and ending those that have leaked or
// are needed no more. The processes themselves are left to a launcher.
#ifndef WV_WORKERS_POOL_H
#define WV_WORKERS_POOL_H

#include "base/map.h"
#include "sources/source.h"
#include "workers/protocol.h"

enum {
    WV_MAX_WORKERS = 48, // With those that were ended, but linger in the kernel.
    // A worker is replaced past either limit. Four times its largest answer is added to the first.
    WV_MAX_WORKER_BYTES = 64 * 1024 * 1024,
    WV_MAX_WORKER_HANDLES = 5000,
};

// What a worker was sent behind its request. See pipeline.h.
typedef struct wv_pipeline {
    struct wv_scheduled_request *waiting;
    uint64_t until_ns; // The `start_by_ns` of their frames. 0 if there were none.
    bool was_recalled;
    // No limit is enforced before `heard_by_ns`: the answers may be lying in the pipe. While it is
    // paused, that is when reading goes on.
    bool is_paused;
    uint64_t heard_by_ns;
} wv_pipeline;

typedef struct wv_worker {
    void *process; // NULL for a free place.
    uint64_t serial;
    bool is_resident; // Set before the launcher starts it.
    bool is_ready;
    bool is_ended;
    uint64_t started_ns;
    uint64_t answers;
    // For the scheduler.
    struct wv_scheduled_request *request;
    struct wv_family *family; // Of its request. It stays while an ended worker lingers.
    const void *warm_group;   // The group whose DLLs it has loaded.
    wv_pipeline pipeline;
    uint32_t modules;
    wv_buffer last_module;
    // For the pool.
    uint64_t idle_since_ns;
    uint64_t interval_ms; // How soon it may be needed again.
    size_t largest_answer;
    wv_map growth;
} wv_worker;

// None of these may call back into the scheduler before it returns.
typedef struct wv_launcher {
    void *context;
    // Returns the process, or NULL and why. Its exit is reported even after `kill`.
    void *(*start)(void *context, wv_worker *worker, const char **problem);
    bool (*send)(void *process, const wv_frame *frames, size_t count);
    bool (*set_reading)(void *process, bool is_on); // It is on at first.
    void (*kill)(void *process);
    // Runs the source's `clean_up` where it cannot block the caller.
    void (*clean_up)(void *context, const wv_source *source, const char *argument);
} wv_launcher;

typedef struct wv_pool {
    wv_launcher launcher;
    wv_worker workers[WV_MAX_WORKERS];
    wv_worker *reserved; // Kept for quick requests, and never retired. May be NULL.
    wv_worker *resident; // Serves the resident lane and no other. May be NULL.
    uint64_t starts;
    uint64_t leaker; // The account that last grew a worker past its limit, or 0.
} wv_pool;

// The oldest idle worker, or NULL. The reserved one comes first if it may be had, and else never.
// The resident one never does.
wv_worker *wv_pool_idle_worker(wv_pool *pool, bool may_take_reserved);

// NULL, and why.
wv_worker *wv_pool_start(wv_pool *pool, bool is_resident, uint64_t now_ns, const char **problem);

// Charges what the worker grew by during a request to `account`, which stands for the code that ran
// and is not 0. Ends the worker if it has grown too large. Returns whether this account is to blame
// for a worker that was replaced since it last answered.
bool wv_pool_charge(wv_pool *pool, wv_worker *worker, uint64_t account, const wv_frame *answer);

void wv_pool_end(wv_pool *pool, wv_worker *worker);

// Frees the place of a worker that has exited.
void wv_pool_forget(wv_pool *pool, wv_worker *worker);

// Ends the workers that have been idle for long. Returns when the next is due, or UINT64_MAX.
uint64_t wv_pool_retire(wv_pool *pool, uint64_t now_ns);

size_t wv_pool_alive(const wv_pool *pool);

#endif
