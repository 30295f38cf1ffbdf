#include "workers/pipeline.h"

#include "base/clock.h"
#include "workers/blame.h"

enum {
    MAX_PAUSE_MS = 30,            // Well under the shortest `timeout`.
    MAX_UNREAD_BYTES = 32 * 1024, // Half of a pipe, since a full one would hold the worker up.
};

uint64_t wv_pipeline_fill(wv_pipeline *pipeline, const wv_scheduled_request *leader,
                          wv_lanes *lanes, wv_requests *table) {
    // Whatever is queued later waits for all of it, so it must be well within the patience.
    const uint64_t patience_ns = wv_lanes_patience_ns(lanes);
    const uint64_t allowed_ns = patience_ns / 8;
    uint64_t expected_ns = wv_lanes_brief_cost_ns(leader);
    size_t size = leader->last_size;
    *pipeline = (wv_pipeline){0};
    wv_scheduled_request **end = &pipeline->waiting;
    for (size_t count = 1; count < WV_MAX_PIPELINE && expected_ns < allowed_ns; count++) {
        *end = wv_lanes_take_brief(lanes, table, allowed_ns - expected_ns);
        if (!*end) {
            break;
        }
        wv_request_move(*end, WV_ON_ASSIGN);
        expected_ns += wv_lanes_brief_cost_ns(*end);
        size += (*end)->last_size;
        end = &(*end)->next_in_pipeline;
        *end = NULL;
    }
    pipeline->until_ns = pipeline->waiting ? table->now_ns + patience_ns / 2 : 0;
    return pipeline->waiting && size <= MAX_UNREAD_BYTES
               ? wv_earlier(2 * expected_ns, MAX_PAUSE_MS * WV_NS_PER_MS)
               : 0;
}

void wv_pipeline_recall(wv_pipeline *pipeline, wv_lanes *lanes, wv_requests *table) {
    while (pipeline->waiting) {
        wv_scheduled_request *const asked = pipeline->waiting;
        pipeline->waiting = asked->next_in_pipeline;
        pipeline->was_recalled = true;
        if (!wv_lanes_add(lanes, asked, WV_ON_REQUEUE, WV_LANE_QUICK)) {
            wv_blame_note_refusal(table, asked, "out of memory");
        }
    }
}
