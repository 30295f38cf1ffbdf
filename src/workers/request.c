#include "workers/request.h"

#include "base/clock.h"
#include "workers/pool.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    // For how many intervals a request is remembered after it was last asked. One that is slow or
    // in quarantine is remembered for longer, in case it is asked only now and then.
    REMEMBERED_INTERVALS = 3,
    TROUBLE_REMEMBERED_MS = 2 * WV_MAX_BACKOFF_MS,
    // Places in the pool that only requests known to be quick may take.
    QUICK_PLACES = 4,
};

static const wv_request_state transitions[WV_STATE_COUNT][WV_EVENT_COUNT] = {
    [WV_IDLE] = {[WV_ON_WANT] = WV_QUEUED, [WV_ON_ANSWER] = WV_ANSWERED},
    [WV_QUEUED] = {[WV_ON_ASSIGN] = WV_STARTING, [WV_ON_DROP] = WV_IDLE},
    [WV_STARTING] =
        {[WV_ON_SEND] = WV_RUNNING, [WV_ON_REQUEUE] = WV_QUEUED, [WV_ON_DROP] = WV_IDLE},
    [WV_RUNNING] =
        {[WV_ON_ANSWER] = WV_ANSWERED, [WV_ON_REQUEUE] = WV_QUEUED, [WV_ON_DIE] = WV_SUSPECT},
    [WV_ANSWERED] = {[WV_ON_DROP] = WV_IDLE},
    [WV_SUSPECT] = {[WV_ON_BLAME] = WV_QUARANTINED, [WV_ON_DROP] = WV_IDLE},
    [WV_QUARANTINED] = {[WV_ON_WANT] = WV_QUEUED},
};

typedef struct wv_shared_answer {
    size_t holders;
    wv_answer answer;
    uint8_t data[];
} shared_answer;

void wv_request_move(wv_scheduled_request *moved, wv_request_event cause) {
    const wv_request_state next = transitions[moved->state][cause];
    if (!next) {
        abort();
    }
    moved->state = next;
}

bool wv_request_is_in_flight(const wv_scheduled_request *asked) {
    return asked->state == WV_QUEUED || asked->state == WV_STARTING || asked->state == WV_RUNNING;
}

bool wv_request_is_control(const wv_scheduled_request *asked) {
    return asked == &asked->family->control;
}

bool wv_request_is_wanted(const wv_scheduled_request *asked) {
    const wv_waiter *waiter = asked->waiters;
    while (waiter && waiter->wait == WV_WAIT_OVER) {
        waiter = waiter->next;
    }
    return waiter || wv_request_is_control(asked) || asked->lane == WV_LANE_RESIDENT ||
           (asked->lane == WV_LANE_RETRY && !asked->family->is_down);
}

bool wv_request_is_held(const wv_scheduled_request *asked) {
    const wv_family *const own = asked->family;
    return own->in_doubt && own->in_doubt->next_in_doubt &&
           wv_request_is_in_flight(&own->control) && !wv_request_is_control(asked);
}

bool wv_request_has_room(const wv_requests *table, const wv_scheduled_request *asked) {
    size_t taken = 0;
    for (const wv_family *each = wv_map_first(&table->families); each; each = wv_map_next(each)) {
        taken += each->workers;
    }
    const bool is_quick =
        wv_request_is_control(asked) || (asked->lane == WV_LANE_QUICK && asked->has_cost);
    return asked->family->workers + (is_quick ? 0 : QUICK_PLACES) < WV_MAX_WORKERS - taken;
}

void wv_request_back_off(wv_scheduled_request *failed, uint64_t now_ns) {
    const uint64_t interval_ms = failed->limits.interval_ms;
    uint64_t delay_ms = interval_ms;
    for (uint32_t i = 0; i < failed->backoff.failures && delay_ms < WV_MAX_BACKOFF_MS; i++) {
        delay_ms *= 2;
    }
    delay_ms = wv_earlier(delay_ms, WV_MAX_BACKOFF_MS);
    failed->backoff.failures += failed->backoff.failures < UINT32_MAX;
    failed->backoff.retry_at_ns =
        now_ns + (delay_ms - wv_earlier(interval_ms / 2, delay_ms)) * WV_NS_PER_MS;
}

static shared_answer *share(const wv_answer *answer) {
    shared_answer *const shared = malloc(sizeof *shared + answer->size);
    if (shared) {
        shared->holders = 1;
        shared->answer = *answer;
        shared->answer.data =
            answer->size ? memcpy(shared->data, answer->data, answer->size) : NULL;
    }
    return shared;
}

static void release(shared_answer **shared) {
    if (*shared && --(*shared)->holders == 0) {
        free(*shared);
    }
    *shared = NULL;
}

static void tell(wv_requests *table, wv_waiter *waiter, wv_answer answer) {
    waiter->cost_ns = waiter->request->cost_ns;
    waiter->usual_ns = waiter->request->usual_ns;
    wv_waiter_answer(waiter, &answer);
    table->has_news = true;
}

static void tell_blocked(wv_requests *table, wv_waiter *waiter, const void *cause,
                         const char *reason) {
    waiter->cause = (uintptr_t)cause;
    waiter->shared = share(&(wv_answer){
        .status = WV_ANSWER_BLOCKED, .data = (const uint8_t *)reason, .size = strlen(reason)});
    tell(table, waiter,
         waiter->shared ? waiter->shared->answer : (wv_answer){.status = WV_ANSWER_BLOCKED});
}

static void tell_late(wv_requests *table, wv_waiter *waiter, wv_delay delay) {
    waiter->delay = delay;
    const bool is_its_fault = delay != WV_DELAY_QUEUE && delay != WV_DELAY_UNKNOWN;
    tell(table, waiter, (wv_answer){.status = is_its_fault ? WV_ANSWER_LATE : WV_ANSWER_PENDING});
}

static void tell_no_room(wv_requests *table, wv_waiter *waiter) {
    const wv_scheduled_request *const asked = waiter->request;
    const wv_source_group *const group = asked->source->group;
    char reason[320];
    (void)snprintf(reason, sizeof reason,
                   "no more workers are started for %s%s while %zu are held by requests that have "
                   "not answered; any that outlive their timeout are stuck in the kernel, and only "
                   "the driver that holds them, or a restart of Windows, frees them",
                   group ? "" : "source ", group ? group->subject : asked->source->name,
                   asked->family->workers);
    tell_blocked(table, waiter, &asked->family->workers, reason);
}

// A sample waits for what was started in its own round, and not for what was stuck already.
static bool is_given_up(const wv_scheduled_request *stuck, const wv_waiter *waiter, bool is_last) {
    return stuck->state == WV_RUNNING && stuck->is_overdue &&
           (is_last || stuck->limits.round < waiter->set->limits.round);
}

static bool is_blocked_by_group(const wv_scheduled_request *asked, const wv_waiter *waiter,
                                bool is_last) {
    const wv_family *const own = asked->family;
    if (asked->is_in_doubt || (asked->state == WV_QUEUED && wv_request_is_held(asked))) {
        return own->control.backoff.failures > 0 || is_given_up(&own->control, waiter, is_last);
    }
    return own->is_down && asked->state != WV_RUNNING;
}

static void review_running(wv_requests *table, wv_waiter *waiter, bool is_last) {
    const wv_scheduled_request *const asked = waiter->request;
    const wv_limits *const limits = &waiter->set->limits;
    if (table->now_ns - asked->started_ns >= limits->timeout_ms * WV_NS_PER_MS) {
        tell_late(table, waiter, asked->is_in_doubt ? WV_DELAY_UNKNOWN : WV_DELAY_TIMEOUT);
    } else if (is_given_up(asked, waiter, is_last)) {
        tell_late(table, waiter, asked->is_in_doubt ? WV_DELAY_UNKNOWN : WV_DELAY_OVERDUE);
    } else if (is_last && waiter->wait == WV_WAIT_REQUIRED) {
        const bool is_too_slow = asked->cost_ns > limits->interval_ms * WV_NS_PER_MS / 10 * 9;
        tell_late(table, waiter, is_too_slow ? WV_DELAY_COST : WV_DELAY_QUEUE);
    }
}

void wv_request_review(wv_requests *table, wv_waiter *waiter, bool is_last) {
    wv_scheduled_request *const asked = waiter->request;
    if (waiter->wait == WV_WAIT_OVER) {
        return;
    }
    if (asked->state == WV_ANSWERED) {
        asked->was_delivered = true;
        waiter->shared = asked->answer;
        waiter->shared->holders++;
        tell(table, waiter, waiter->shared->answer);
    } else if (asked->backoff.failures > 0) {
        const bool has_turn = asked->state != WV_QUEUED || !asked->has_to_wait;
        if (!wv_request_is_in_flight(asked) || !has_turn || asked->is_overdue || is_last) {
            tell(table, waiter, (wv_answer){.status = asked->death});
        }
    } else if (is_last && asked->state == WV_QUEUED && !wv_request_has_room(table, asked)) {
        tell_no_room(table, waiter);
    } else if (is_blocked_by_group(asked, waiter, is_last)) {
        tell_blocked(table, waiter, asked->family, asked->family->reason);
    } else if (asked->state == WV_RUNNING) {
        review_running(table, waiter, is_last);
    } else if (is_last && waiter->wait == WV_WAIT_REQUIRED) {
        const bool was_queued = asked->state == WV_QUEUED && !wv_request_is_held(asked);
        tell_late(table, waiter, was_queued ? WV_DELAY_QUEUE : WV_DELAY_UNKNOWN);
    }
}

void wv_request_review_all(wv_requests *table, const wv_scheduled_request *asked) {
    for (wv_waiter *waiter = asked->waiters; waiter; waiter = waiter->next) {
        wv_request_review(table, waiter, false);
    }
}

void wv_requests_review_family(wv_requests *table, const wv_family *own) {
    for (wv_scheduled_request *each = wv_map_first(&table->by_key); each;
         each = wv_map_next(each)) {
        if (each->family == own) {
            wv_request_review_all(table, each);
        }
    }
}

void wv_request_refuse(wv_requests *table, wv_scheduled_request *asked, const void *cause,
                       const char *reason) {
    wv_request_move(asked, WV_ON_DROP);
    for (wv_waiter *waiter = asked->waiters; waiter; waiter = waiter->next) {
        if (waiter->wait != WV_WAIT_OVER) {
            tell_blocked(table, waiter, cause, reason);
        }
    }
}

void wv_request_answer(wv_requests *table, wv_scheduled_request *asked, const wv_answer *answer,
                       uint64_t took_ns) {
    wv_log(WV_LOG_DEBUG, "outcome %" PRIu64 ": %zu bytes, error %" PRIu32 ", %" PRIu64 " ms",
           asked->id, answer->size, answer->error, took_ns / WV_NS_PER_MS);
    wv_request_move(asked, WV_ON_ANSWER);
    release(&asked->answer);
    asked->answer = share(answer);
    asked->last_size = answer->size;
    asked->was_delivered = false;
    asked->backoff = (wv_backoff){0};
    if (asked->answer) {
        wv_request_review_all(table, asked);
    } else {
        wv_request_refuse(table, asked, table, "out of memory");
    }
}

static wv_family *family_of(wv_requests *table, const wv_source *source) {
    const wv_source_group *const group = source->group;
    const uintptr_t key = group ? (uintptr_t)group : (uintptr_t)source;
    wv_family *const own = wv_map_obtain(&table->families, &key, sizeof key, sizeof *own);
    if (own && !own->control.state) {
        own->control = (wv_scheduled_request){.state = WV_IDLE,
                                              .source = group ? group->control_source : NULL,
                                              .argument = group ? group->control_argument : NULL,
                                              .family = own};
    }
    return own;
}

wv_scheduled_request *wv_requests_obtain(wv_requests *table, const wv_source *source,
                                         const char *argument) {
    wv_buffer *const key = &table->key;
    wv_family *const own = family_of(table, source);
    wv_scheduled_request *const asked =
        own && wv_request_key(key, source->name, argument)
            ? wv_map_obtain(&table->by_key, key->data, key->size, sizeof *asked)
            : NULL;
    if (asked && !asked->state) {
        asked->state = WV_IDLE;
        asked->source = source;
        asked->argument = wv_map_key(asked) + strlen(source->name) + 1;
        asked->family = own;
    }
    return asked;
}

// A collector with a long timeout is not cut short by one that asks more often with a short one.
static void merge_limits(wv_requests *table, wv_scheduled_request *asked, const wv_limits *limits) {
    const uint64_t now_ns = table->now_ns;
    const uint64_t until_ns = now_ns + REMEMBERED_INTERVALS * limits->interval_ms * WV_NS_PER_MS;
    if (limits->timeout_ms >= asked->limits.timeout_ms ||
        (now_ns > asked->timeout_until_ns && asked->state != WV_RUNNING)) {
        asked->limits.timeout_ms = limits->timeout_ms;
        asked->timeout_until_ns = until_ns;
    }
    if (limits->interval_ms <= asked->limits.interval_ms || now_ns > asked->interval_until_ns) {
        asked->limits.interval_ms = limits->interval_ms;
        asked->interval_until_ns = until_ns;
    }
    asked->forget_at_ns = wv_later(asked->forget_at_ns, until_ns);
}

static bool is_kept(const wv_scheduled_request *asked) {
    return asked->state == WV_ANSWERED && asked->source->answer_keeps && !asked->was_delivered;
}

static void drop_if_stale(wv_scheduled_request *asked, uint64_t round) {
    if (asked->state == WV_ANSWERED && asked->limits.round < round && !is_kept(asked)) {
        wv_request_move(asked, WV_ON_DROP);
        release(&asked->answer);
    }
}

bool wv_request_prepare(wv_requests *table, wv_scheduled_request *asked, const wv_limits *limits) {
    merge_limits(table, asked, limits);
    drop_if_stale(asked, limits->round);
    const bool is_due = asked->state == WV_QUARANTINED && asked->limits.round < limits->round &&
                        table->now_ns >= asked->backoff.retry_at_ns;
    const bool must_fetch = (asked->state == WV_IDLE || is_due) && !asked->family->is_down;
    // An overdue fetch stays with its own round, so that later samples do not wait for it.
    if (asked->state != WV_RUNNING || !asked->is_overdue) {
        asked->limits.round = wv_later(asked->limits.round, limits->round);
        asked->limits.deadline_ns =
            wv_later(must_fetch ? 0 : asked->limits.deadline_ns, limits->deadline_ns);
    }
    return must_fetch;
}

void wv_request_attach(wv_scheduled_request *asked, wv_waiter *waiter) {
    waiter->request = asked;
    waiter->next = asked->waiters;
    asked->waiters = waiter;
    const bool is_optional = asked->source->isolation == WV_IN_OWN_WORKER;
    wv_waiter_wait(waiter, is_optional ? WV_WAIT_OPTIONAL : WV_WAIT_REQUIRED);
}

void wv_request_detach(wv_waiter *waiter) {
    release(&waiter->shared);
    if (waiter->request) {
        wv_waiter **link = &waiter->request->waiters;
        while (*link != waiter) {
            link = &(*link)->next;
        }
        *link = waiter->next;
    }
}

static void free_request(wv_scheduled_request *asked) {
    release(&asked->answer);
    wv_buffer_free(&asked->tuning);
}

static bool is_forgotten(const wv_requests *table, const wv_scheduled_request *asked) {
    const bool has_trouble = asked->backoff.failures > 0 || asked->lane != WV_LANE_QUICK;
    const uint64_t longer_ns = has_trouble ? TROUBLE_REMEMBERED_MS * WV_NS_PER_MS : 0;
    return !asked->waiters && !asked->is_in_doubt && asked->state != WV_STARTING &&
           asked->state != WV_RUNNING && table->now_ns > asked->forget_at_ns + longer_ns;
}

bool wv_requests_sweep(wv_requests *table, uint64_t oldest_round) {
    bool was_queued = false;
    wv_scheduled_request *next = NULL;
    for (wv_scheduled_request *each = wv_map_first(&table->by_key); each; each = next) {
        next = wv_map_next(each);
        drop_if_stale(each, oldest_round);
        if (is_forgotten(table, each)) {
            was_queued |= each->state == WV_QUEUED;
            free_request(each);
            wv_map_remove(&table->by_key, each);
        }
    }
    return was_queued;
}

void wv_requests_free(wv_requests *table) {
    for (wv_scheduled_request *each = wv_map_first(&table->by_key); each;
         each = wv_map_next(each)) {
        free_request(each);
    }
    for (wv_family *each = wv_map_first(&table->families); each; each = wv_map_next(each)) {
        free_request(&each->control);
    }
    wv_map_free(&table->by_key);
    wv_map_free(&table->families);
    wv_buffer_free(&table->key);
}
