// Requests that should be brief go to a worker together, and their answers are read together, which
// spares both processes a wake-up for each. The worker still runs and answers one at a time, so the
// first that has no answer is the one that is running.
#ifndef WV_WORKERS_PIPELINE_H
#define WV_WORKERS_PIPELINE_H

#include "workers/lanes.h"
#include "workers/pool.h"

enum { WV_MAX_PIPELINE = 16 }; // With the request that leads it.

// Takes brief requests from the queue, to wait behind the worker's own. Returns how long their
// answers may be left unread, which may be 0.
uint64_t wv_pipeline_fill(wv_pipeline *pipeline, const wv_scheduled_request *leader,
                          wv_lanes *lanes, wv_requests *table);

// Queues those that are still waiting again.
void wv_pipeline_recall(wv_pipeline *pipeline, wv_lanes *lanes, wv_requests *table);

#endif
