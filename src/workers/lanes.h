// Which queued request runs next, and how many run at once. Requests go to lanes by what they cost,
// so that a quick one never waits for a slow one, and each lane is shared fairly among the sources.
#ifndef WV_WORKERS_LANES_H
#define WV_WORKERS_LANES_H

#include "workers/request.h"

typedef struct wv_lane_state {
    wv_fair_queue queue;
    wv_scheduled_request *with_worker;
    size_t running; // Those of them that count against its width.
    // These two only rise until the lane is empty, or the sample that raised them has ended.
    size_t width;
    size_t setbacks; // Requests that became overdue or crashed.
    uint64_t reset_at_ns;
} wv_lane_state;

// Start it zeroed.
typedef struct wv_lanes {
    uint64_t shortest_interval_ms; // Of all the running collectors.
    uint64_t start_took_ns;        // For the latest worker.
    uint64_t fetches;
    wv_lane_state each[WV_LANE_COUNT];
} wv_lanes;

// How long a request may hold up others.
uint64_t wv_lanes_patience_ns(const wv_lanes *lanes);

wv_lane wv_lanes_choose(const wv_lanes *lanes, const wv_scheduled_request *asked);

// Queues the request for a new fetch. False when out of memory.
bool wv_lanes_add(wv_lanes *lanes, wv_scheduled_request *asked, wv_request_event cause,
                  wv_lane chosen);

// The request whose turn it is, if the lane has room for it now. It stays queued until it is taken.
wv_scheduled_request *wv_lanes_next(wv_lanes *lanes, wv_lane id, wv_requests *table);
void wv_lanes_take(wv_lanes *lanes, const wv_scheduled_request *next);

// What a request of the quick lane should cost. UINT64_MAX for any other, for one that runs a third
// party's code, and where nothing is known of its source.
uint64_t wv_lanes_brief_cost_ns(const wv_scheduled_request *asked);

// Takes the next of the queued requests that have such a cost, of at most `most_ns`; or NULL.
wv_scheduled_request *wv_lanes_take_brief(wv_lanes *lanes, wv_requests *table, uint64_t most_ns);

bool wv_lane_needs_new_worker(wv_lane id);

// Whether a request that gets no new worker can expect one from its lane soon.
bool wv_lanes_will_free_worker(const wv_lanes *lanes, wv_lane id);

// A request was given a worker; it left that worker; it has run for far longer than expected.
void wv_lanes_note_start(wv_lanes *lanes, wv_scheduled_request *asked);
void wv_lanes_note_end(wv_lanes *lanes, const wv_scheduled_request *asked);
void wv_lanes_note_overdue(wv_lanes *lanes, wv_scheduled_request *asked);

// Each setback widens the lane, so that many requests that hang are found out in a few steps.
void wv_lanes_note_setback(wv_lanes *lanes, const wv_scheduled_request *asked);

// UINT64_MAX for a request that cannot become overdue.
uint64_t wv_lanes_overdue_at(const wv_lanes *lanes, const wv_scheduled_request *asked);

void wv_lanes_learn_cost(wv_scheduled_request *asked, uint64_t took_ns);

// After a queued request has been freed: a queue cannot give up an entry from its middle.
void wv_lanes_refill(wv_lanes *lanes, const wv_requests *table);

void wv_lanes_free(wv_lanes *lanes);

#endif
