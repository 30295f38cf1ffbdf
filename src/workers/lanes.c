#include "workers/lanes.h"

#include "base/clock.h"

#include <math.h>

#define MAX_PATIENCE_NS WV_NS_PER_SECOND

static const struct {
    size_t max_workers;
    bool is_shared; // Its requests follow one another on as few workers as will do.
    bool needs_new_worker;
    bool replaces_overdue; // An overdue request does not count against `max_workers`.
} lane_rules[WV_LANE_COUNT] = {
    [WV_LANE_QUICK] = {.max_workers = 4, .is_shared = true, .replaces_overdue = true},
    [WV_LANE_SLOW] = {.max_workers = 4, .is_shared = true, .replaces_overdue = true},
    [WV_LANE_LONG] = {.max_workers = 6, .replaces_overdue = true},
    [WV_LANE_ALONE] = {.max_workers = 12, .needs_new_worker = true, .replaces_overdue = true},
    [WV_LANE_RETRY] = {.max_workers = 2, .needs_new_worker = true},
    [WV_LANE_RESIDENT] = {.max_workers = 1, .needs_new_worker = true},
};

static uint64_t interval_ns(const wv_scheduled_request *asked) {
    return asked->limits.interval_ms * WV_NS_PER_MS;
}

// Moving on is of no use before a new worker could have started, and on an overloaded host each
// start would only slow down more requests.
uint64_t wv_lanes_patience_ns(const wv_lanes *lanes) {
    const uint64_t shortest_ns = lanes->shortest_interval_ms * WV_NS_PER_MS;
    const uint64_t start_ns = wv_earlier(lanes->start_took_ns, shortest_ns / 2);
    return wv_earlier(wv_later(shortest_ns / 10, start_ns), MAX_PATIENCE_NS);
}

wv_lane wv_lanes_choose(const wv_lanes *lanes, const wv_scheduled_request *asked) {
    if (asked->source->isolation == WV_IN_RESIDENT_WORKER) {
        return WV_LANE_RESIDENT;
    }
    if (wv_request_is_control(asked) || asked->source->isolation == WV_IN_OWN_WORKER) {
        return WV_LANE_ALONE;
    }
    if (asked->backoff.failures > 0) {
        return WV_LANE_RETRY;
    }
    const uint64_t shortest_ns = lanes->shortest_interval_ms * WV_NS_PER_MS;
    if (asked->cost_ns <= wv_earlier(wv_lanes_patience_ns(lanes), shortest_ns / 4)) {
        return WV_LANE_QUICK;
    }
    return asked->cost_ns <= interval_ns(asked) / 3 ? WV_LANE_SLOW : WV_LANE_LONG;
}

// A shared worker is planned to be busy for half of the interval at most.
static double load_of(const wv_scheduled_request *asked, uint64_t cost_ns) {
    return lane_rules[asked->lane].is_shared ? 2.0 * (double)cost_ns / (double)interval_ns(asked)
                                             : 1;
}

// A request that has never run may hang, so those that are known to answer get a head start.
static void add_to_flow(wv_lanes *lanes, wv_scheduled_request *asked) {
    wv_fair_queue_add(&lanes->each[asked->lane].queue, asked->flow, &asked->entry,
                      asked->has_cost ? 0 : wv_lanes_patience_ns(lanes));
}

// A source has a flow for each order of cost and each interval, so its cheap requests do not wait
// for its dear ones, nor its frequent ones for its rare ones. Within a flow, the one that ran
// longest ago is next.
bool wv_lanes_add(wv_lanes *lanes, wv_scheduled_request *asked, wv_request_event cause,
                  wv_lane chosen) {
    uint64_t key[] = {(uintptr_t)asked->source, asked->has_cost, asked->limits.interval_ms};
    for (uint64_t cost_ms = asked->cost_ns / WV_NS_PER_MS; cost_ms >= 4; cost_ms /= 4) {
        key[1]++;
    }
    wv_flow *const flow = wv_fair_queue_flow(&lanes->each[chosen].queue, key, sizeof key);
    if (!flow) {
        return false;
    }
    wv_request_move(asked, cause);
    asked->id = ++lanes->fetches;
    asked->lane = chosen;
    asked->flow = flow;
    asked->is_overdue = asked->is_cleared = false;
    asked->entry.rank = asked->started_ns ? asked->started_ns : asked->id;
    asked->entry.load = load_of(asked, asked->cost_ns);
    add_to_flow(lanes, asked);
    const wv_lane_state *const own = &lanes->each[chosen];
    asked->has_to_wait = own->running + own->queue.count > lane_rules[chosen].max_workers;
    return true;
}

static bool may_go(void *context, const wv_queue_entry *entry) {
    const wv_scheduled_request *const asked = (const wv_scheduled_request *)entry;
    return !wv_request_is_wanted(asked) ||
           (!wv_request_is_held(asked) && wv_request_has_room(context, asked));
}

// How many of the lane's requests may run at once.
static size_t width_of(wv_lanes *lanes, wv_lane id, const wv_scheduled_request *next) {
    wv_lane_state *const own = &lanes->each[id];
    const size_t most = lane_rules[id].max_workers;
    if (!lane_rules[id].is_shared) {
        return most;
    }
    const size_t needed = (size_t)fmin(ceil(wv_fair_queue_load(&own->queue)), (double)most);
    if (needed > own->width) {
        own->width = needed;
        own->reset_at_ns = wv_later(own->reset_at_ns, next->limits.deadline_ns);
    }
    return (size_t)wv_later(wv_later(own->width, 1), own->setbacks ? 2 * own->setbacks - 1 : 0);
}

static bool counts_in_lane(const wv_scheduled_request *asked) {
    return !asked->is_overdue || !lane_rules[asked->lane].replaces_overdue;
}

// The running requests that `next` can afford to wait for. What is short for a collector with a
// long interval may outlast the whole of a short one.
static size_t count_ahead(const wv_lane_state *own, const wv_scheduled_request *next) {
    size_t ahead = own->running;
    for (const wv_scheduled_request *each = own->with_worker; each; each = each->next_in_lane) {
        ahead -= lane_rules[each->lane].is_shared && counts_in_lane(each) &&
                 interval_ns(each) > interval_ns(next) && each->cost_ns > interval_ns(next) / 3;
    }
    return ahead;
}

wv_scheduled_request *wv_lanes_next(wv_lanes *lanes, wv_lane id, wv_requests *table) {
    wv_lane_state *const own = &lanes->each[id];
    if (table->now_ns >= own->reset_at_ns || own->queue.count + own->running == 0) {
        own->width = own->setbacks = 0;
        own->reset_at_ns = 0;
    }
    while (own->queue.count > 0) {
        wv_flow *const flow = wv_fair_queue_next(&own->queue, may_go, table);
        wv_scheduled_request *const next = flow ? (wv_scheduled_request *)flow->first : NULL;
        if (!next || wv_request_is_wanted(next)) {
            return next && count_ahead(own, next) < width_of(lanes, id, next) ? next : NULL;
        }
        wv_fair_queue_take(&own->queue, flow, 0);
        wv_request_move(next, WV_ON_DROP);
    }
    return NULL;
}

void wv_lanes_take(wv_lanes *lanes, const wv_scheduled_request *next) {
    wv_fair_queue_take(&lanes->each[next->lane].queue, next->flow,
                       wv_later(next->cost_ns, WV_NS_PER_MS));
}

uint64_t wv_lanes_brief_cost_ns(const wv_scheduled_request *asked) {
    if (asked->lane != WV_LANE_QUICK || asked->source->group) {
        return UINT64_MAX;
    }
    if (asked->has_cost) {
        return asked->cost_ns;
    }
    // It is new, or so seldom asked that it was forgotten. Its flow may have seen others like it.
    const double last_load = asked->flow->last_load;
    return last_load > 0 ? (uint64_t)(last_load / 2 * (double)interval_ns(asked)) : UINT64_MAX;
}

typedef struct brief_search {
    const wv_requests *table;
    uint64_t most_ns;
} brief_search;

static bool is_brief(void *context, const wv_queue_entry *entry) {
    const brief_search *const search = context;
    const wv_scheduled_request *const asked = (const wv_scheduled_request *)entry;
    return wv_lanes_brief_cost_ns(asked) <= search->most_ns && wv_request_is_wanted(asked) &&
           wv_request_has_room(search->table, asked);
}

wv_scheduled_request *wv_lanes_take_brief(wv_lanes *lanes, wv_requests *table, uint64_t most_ns) {
    const wv_flow *const flow = wv_fair_queue_next(&lanes->each[WV_LANE_QUICK].queue, is_brief,
                                                   &(brief_search){table, most_ns});
    wv_scheduled_request *const next = flow ? (wv_scheduled_request *)flow->first : NULL;
    if (next) {
        wv_lanes_take(lanes, next);
    }
    return next;
}

bool wv_lane_needs_new_worker(wv_lane id) {
    return lane_rules[id].needs_new_worker;
}

bool wv_lanes_will_free_worker(const wv_lanes *lanes, wv_lane id) {
    return lane_rules[id].is_shared && lanes->each[id].running > 0;
}

void wv_lanes_note_start(wv_lanes *lanes, wv_scheduled_request *asked) {
    wv_lane_state *const own = &lanes->each[asked->lane];
    asked->next_in_lane = own->with_worker;
    own->with_worker = asked;
    own->running++;
}

void wv_lanes_note_end(wv_lanes *lanes, const wv_scheduled_request *asked) {
    wv_lane_state *const own = &lanes->each[asked->lane];
    wv_scheduled_request **link = &own->with_worker;
    while (*link != asked) {
        link = &(*link)->next_in_lane;
    }
    *link = asked->next_in_lane;
    own->running -= counts_in_lane(asked);
}

void wv_lanes_note_overdue(wv_lanes *lanes, wv_scheduled_request *asked) {
    asked->is_overdue = true;
    lanes->each[asked->lane].running -= !counts_in_lane(asked);
    wv_lanes_note_setback(lanes, asked);
}

void wv_lanes_note_setback(wv_lanes *lanes, const wv_scheduled_request *asked) {
    wv_lane_state *const own = &lanes->each[asked->lane];
    own->setbacks++;
    own->reset_at_ns = wv_later(own->reset_at_ns, asked->limits.deadline_ns);
    asked->flow->used_ns += wv_lanes_patience_ns(lanes);
}

uint64_t wv_lanes_overdue_at(const wv_lanes *lanes, const wv_scheduled_request *asked) {
    if (asked->state != WV_RUNNING || asked->is_overdue ||
        asked->source->isolation == WV_IN_OWN_WORKER) {
        return UINT64_MAX;
    }
    // A control query always meets a new worker, which has every provider still to load. One that
    // is only slow to load must not be taken for the one that blocks.
    if (wv_request_is_control(asked)) {
        return wv_later(asked->started_ns, asked->loaded_ns) + MAX_PATIENCE_NS;
    }
    return asked->started_ns + asked->cost_ns + asked->cost_ns / 4 + wv_lanes_patience_ns(lanes);
}

void wv_lanes_learn_cost(wv_scheduled_request *asked, uint64_t took_ns) {
    if (!asked->has_cost) {
        // Two in a row must be dear before the flow's others are taken to be: one may load a DLL.
        const double load = lane_rules[asked->lane].is_shared ? load_of(asked, took_ns) : 0;
        asked->flow->extra_load = fmin(load, asked->flow->last_load);
        asked->flow->last_load = load;
        asked->flow->used_ns += asked->is_overdue ? 0 : took_ns;
    }
    asked->has_cost = true;
    asked->cost_ns = wv_later(took_ns, asked->cost_ns / 2);
    asked->usual_ns = wv_earlier(took_ns, asked->last_ns);
    asked->last_ns = took_ns;
}

void wv_lanes_refill(wv_lanes *lanes, const wv_requests *table) {
    for (wv_lane id = 0; id < WV_LANE_COUNT; id++) {
        wv_fair_queue_clear(&lanes->each[id].queue);
    }
    for (wv_scheduled_request *each = wv_map_first(&table->by_key); each;
         each = wv_map_next(each)) {
        if (each->state == WV_QUEUED) {
            add_to_flow(lanes, each);
        }
    }
    for (wv_family *each = wv_map_first(&table->families); each; each = wv_map_next(each)) {
        if (each->control.state == WV_QUEUED) {
            add_to_flow(lanes, &each->control);
        }
    }
}

void wv_lanes_free(wv_lanes *lanes) {
    for (wv_lane id = 0; id < WV_LANE_COUNT; id++) {
        wv_fair_queue_free(&lanes->each[id].queue);
    }
}
