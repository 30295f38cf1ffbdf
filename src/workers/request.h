// The requests that the scheduler knows: the state of each, and what its waiters are told.
#ifndef WV_WORKERS_REQUEST_H
#define WV_WORKERS_REQUEST_H

#include "sources/source.h"
#include "workers/fair_queue.h"
#include "workers/waiter.h"

enum { WV_MAX_BACKOFF_MS = 5 * 60 * 1000 };

typedef enum wv_request_state {
    WV_IDLE = 1,    // Nobody waits for it. What it costs is remembered.
    WV_QUEUED,      //
    WV_STARTING,    // Its worker is not ready yet, or has others to run first.
    WV_RUNNING,     //
    WV_ANSWERED,    // The answer is shared with the other samples of its round.
    WV_SUSPECT,     // It died, perhaps as a victim of its group. The control query decides.
    WV_QUARANTINED, // It died through its own fault, and is tried again with back-off.
    WV_STATE_COUNT,
} wv_request_state;

typedef enum wv_request_event {
    WV_ON_WANT,   // A waiter needs a new answer.
    WV_ON_ASSIGN, // It is its turn, and there is a worker.
    WV_ON_SEND,
    WV_ON_ANSWER,
    WV_ON_REQUEUE, // Its worker crashed, perhaps through another request, or did not get to it.
    WV_ON_DIE,     // It passed the longest timeout of its waiters, or crashed a new worker.
    WV_ON_BLAME,
    WV_ON_DROP, // It is wanted no more, cannot be asked, or was a victim.
    WV_EVENT_COUNT,
} wv_request_event;

// In the order in which they are given idle workers.
typedef enum wv_lane {
    WV_LANE_QUICK,    // Quicker than the patience, or never run before.
    WV_LANE_SLOW,     // Up to a third of its interval.
    WV_LANE_LONG,     //
    WV_LANE_ALONE,    // In a new worker: control queries, second chances and WV_IN_OWN_WORKER.
    WV_LANE_RETRY,    // Out of quarantine, in a new worker.
    WV_LANE_RESIDENT, // WV_IN_RESIDENT_WORKER, always in the same worker.
    WV_LANE_COUNT,
} wv_lane;

typedef struct wv_backoff {
    uint32_t failures;
    uint64_t retry_at_ns;
} wv_backoff;

// One request, across its fetches.
typedef struct wv_scheduled_request {
    wv_queue_entry entry; // First, so that a queue's entries are requests.
    wv_request_state state;
    const wv_source *source;
    const char *argument;
    wv_buffer tuning;
    struct wv_family *family;
    wv_waiter *waiters;
    struct wv_shared_answer *answer;
    bool was_delivered;

    // The shortest interval and the longest timeout of its recent waiters, and until when they
    // count.
    wv_limits limits;
    uint64_t interval_until_ns, timeout_until_ns, forget_at_ns;

    bool has_cost;              // It has been answered before.
    uint64_t cost_ns;           // Rises at once, and falls by halves.
    uint64_t last_ns, usual_ns; // Its last fetch, and the shorter of its last two.
    size_t last_size;           // Of its last answer.
    wv_backoff backoff;         // With failures, it has not been answered since its quarantine.
    wv_answer_status death;     // How it last died.

    // The latest fetch.
    uint64_t id;
    wv_lane lane;
    wv_flow *flow;
    uint64_t started_ns;
    uint64_t loaded_ns; // When its worker last loaded a provider.
    bool has_to_wait;   // Its lane was full when it was queued.
    bool is_overdue;
    bool is_cold;     // Its worker had not loaded the group's DLLs.
    bool is_in_doubt; // Overdue or dead, and perhaps a victim of its group.
    bool is_cleared;  // It was in doubt, and its group has been shown to work.
    struct wv_scheduled_request *next_in_doubt;
    struct wv_scheduled_request *next_in_lane; // While it has a worker.
    struct wv_scheduled_request *next_in_pipeline;
} wv_scheduled_request;

// The requests that one fault can stop together: those of a group, or else of one source.
typedef struct wv_family {
    size_t workers; // Busy with its requests, or lingering after one.
    // The rest is for a group.
    wv_scheduled_request control;
    wv_scheduled_request *in_doubt;
    uint64_t control_at_ns; // When the doubt has lasted long enough for a control query.
    uint64_t answered_ns;   // When the latest request that got an answer had started.
    bool is_down;
    char reason[512];
} wv_family;

// Start it zeroed.
typedef struct wv_requests {
    wv_map by_key; // By wv_request_key.
    wv_map families;
    wv_buffer key;
    uint64_t now_ns;
    bool has_news; // A waiter has been answered.
} wv_requests;

// NULL when out of memory.
wv_scheduled_request *wv_requests_obtain(wv_requests *table, const wv_source *source,
                                         const char *argument);

// Frees the answers that no sample of `oldest_round` or later can share, and the requests that
// nobody asks for any more. Returns whether one of those was queued.
bool wv_requests_sweep(wv_requests *table, uint64_t oldest_round);

void wv_requests_free(wv_requests *table);

// Follows the table of transitions in request.c.
void wv_request_move(wv_scheduled_request *moved, wv_request_event cause);

bool wv_request_is_in_flight(const wv_scheduled_request *asked);
bool wv_request_is_control(const wv_scheduled_request *asked);
bool wv_request_is_wanted(const wv_scheduled_request *asked);

// While two requests of a group are in doubt the others wait, or each might take a worker for good.
bool wv_request_is_held(const wv_scheduled_request *asked);

// A family may take a place in the pool only while it has fewer than are left, so there is always
// room for another family, however many requests of this one hang.
bool wv_request_has_room(const wv_requests *table, const wv_scheduled_request *asked);

// Takes note of a waiter's limits. Returns whether that waiter needs a new fetch.
bool wv_request_prepare(wv_requests *table, wv_scheduled_request *asked, const wv_limits *limits);

void wv_request_attach(wv_scheduled_request *asked, wv_waiter *waiter);
void wv_request_detach(wv_waiter *waiter);

// Doubles from one interval. Half an interval comes off, so that the retry is due at a tick rather
// than just after one.
void wv_request_back_off(wv_scheduled_request *failed, uint64_t now_ns);

void wv_request_answer(wv_requests *table, wv_scheduled_request *asked, const wv_answer *answer,
                       uint64_t took_ns);

// For a request that could not be asked, through no fault of its own.
void wv_request_refuse(wv_requests *table, wv_scheduled_request *asked, const void *cause,
                       const char *reason);

// Ends a wait if there is an answer, or no point in waiting on. With `is_last` the sample waits no
// longer anyway.
void wv_request_review(wv_requests *table, wv_waiter *waiter, bool is_last);
void wv_request_review_all(wv_requests *table, const wv_scheduled_request *asked);
void wv_requests_review_family(wv_requests *table, const wv_family *own);

#endif
