#include "agent/ticker.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>

typedef struct schedule {
    uint64_t interval_ms; // 0 after a reload has changed a collector's, until it begins again.
    uint64_t due_ns;
} schedule;

struct wv_ticker {
    wv_sampler *sampler;
    uint64_t tick_limit;
    wv_tick_handler *on_tick_end;
    void *context;
    uint64_t origin_ns;
    uint64_t round;
    schedule tick_schedule;
    wv_map schedules; // Of the collectors that have begun, by name.
    uint64_t ticks;
    bool is_done;
    // The latest tick.
    bool is_tick_open;
    uint64_t tick_round;
    wv_instant tick_began;
    uint64_t tick_deadline_ns;
};

uint64_t wv_grid_origin(const char *hostname, wv_instant now, uint64_t interval_ms) {
    const uint64_t interval_ns = interval_ms * WV_NS_PER_MS;
    const uint64_t offset_ns = wv_hash(0, hostname, strlen(hostname)) % interval_ns;
    return now.monotonic_ns + (interval_ns + offset_ns - now.unix_ns % interval_ns) % interval_ns;
}

uint64_t wv_grid_next(uint64_t origin_ns, uint64_t interval_ms, uint64_t now_ns, bool is_first) {
    const uint64_t interval_ns = interval_ms * WV_NS_PER_MS;
    const uint64_t earliest_ns = now_ns + interval_ns / (is_first ? 2 : 4);
    const uint64_t phase_ns = origin_ns % interval_ns;
    return earliest_ns + (interval_ns + phase_ns - earliest_ns % interval_ns) % interval_ns;
}

wv_ticker *wv_ticker_open(wv_sampler *sampler, uint64_t tick_limit, wv_tick_handler *on_tick_end,
                          void *context) {
    wv_ticker *const ticker = malloc(sizeof *ticker);
    if (ticker) {
        *ticker = (wv_ticker){.sampler = sampler,
                              .tick_limit = tick_limit,
                              .on_tick_end = on_tick_end,
                              .context = context};
    }
    return ticker;
}

static bool is_last_tick(const wv_ticker *ticker) {
    return ticker->ticks > 0 && ticker->ticks == ticker->tick_limit;
}

static void end_tick_if_due(wv_ticker *ticker, uint64_t now_ns) {
    if (!ticker->is_tick_open || (now_ns < ticker->tick_deadline_ns &&
                                  wv_sampler_oldest_round(ticker->sampler) <= ticker->tick_round)) {
        return;
    }
    if (is_last_tick(ticker)) {
        (void)wv_sampler_advance(ticker->sampler, now_ns, true);
    }
    wv_batch health = {.unix_ns = ticker->tick_began.unix_ns, .is_health = true};
    wv_sampler_add_health(ticker->sampler, &health);
    wv_sampler_add_counter_health(ticker->sampler, &health, now_ns);
    ticker->is_tick_open = false;
    ticker->is_done = is_last_tick(ticker);
    ticker->on_tick_end(ticker->context, &health);
    wv_batch_free(&health);
}

// Sets the next due time, and returns the deadline of what begins now.
static uint64_t move_on(const wv_ticker *ticker, schedule *moved, uint64_t interval_ms,
                        uint64_t now_ns) {
    moved->interval_ms = interval_ms;
    moved->due_ns = wv_grid_next(ticker->origin_ns, interval_ms, now_ns, ticker->ticks == 0);
    return wv_earlier(moved->due_ns, now_ns + interval_ms * WV_NS_PER_MS);
}

// One without a schedule begins with the next tick. After a pause a sample can outlast its
// interval; the next one then begins when it has ended.
static uint64_t due_at(const wv_ticker *ticker, const wv_collector_config *settings) {
    const char *const name = settings->collector->name;
    if (!settings->enabled || wv_sampler_is_sampling(ticker->sampler, name)) {
        return UINT64_MAX;
    }
    const schedule *const own = wv_map_find(&ticker->schedules, name, strlen(name));
    return own ? own->due_ns : ticker->tick_schedule.due_ns;
}

static void begin_what_is_due(wv_ticker *ticker, wv_instant now) {
    const wv_config *const config = wv_sampler_config(ticker->sampler);
    const uint64_t now_ns = now.monotonic_ns;
    const uint64_t round = ++ticker->round;
    if (ticker->ticks == 0) {
        ticker->origin_ns = wv_grid_origin(config->hostname, now, config->interval_ms);
    }
    for (size_t i = 0; i < config->collector_count; i++) {
        const wv_collector_config *const settings = &config->collectors[i];
        const char *const name = settings->collector->name;
        schedule *const own =
            now_ns >= due_at(ticker, settings)
                ? wv_map_obtain(&ticker->schedules, name, strlen(name), sizeof *own)
                : NULL;
        if (own) {
            wv_sampler_begin(ticker->sampler, settings, round, now,
                             move_on(ticker, own, settings->interval_ms, now_ns));
        }
    }
    if (now_ns >= ticker->tick_schedule.due_ns) {
        ticker->tick_deadline_ns =
            move_on(ticker, &ticker->tick_schedule, config->interval_ms, now_ns);
        ticker->ticks++;
        ticker->is_tick_open = true;
        ticker->tick_round = round;
        ticker->tick_began = now;
    }
}

// A sample that was given back the time of a pause holds up the next tick, or it would miss it.
static bool is_held_up(const wv_ticker *ticker, uint64_t now_ns) {
    for (const schedule *each = wv_map_first(&ticker->schedules); each; each = wv_map_next(each)) {
        if (now_ns >= each->due_ns && each->interval_ms == ticker->tick_schedule.interval_ms &&
            wv_sampler_is_sampling(ticker->sampler, wv_map_key(each))) {
            return true;
        }
    }
    return false;
}

static uint64_t next_due(const wv_ticker *ticker, uint64_t now_ns) {
    if (is_last_tick(ticker) || is_held_up(ticker, now_ns)) {
        return UINT64_MAX;
    }
    uint64_t due_ns = ticker->tick_schedule.due_ns;
    for (const schedule *each = wv_map_first(&ticker->schedules); each; each = wv_map_next(each)) {
        if (each->due_ns < due_ns && !wv_sampler_is_sampling(ticker->sampler, wv_map_key(each))) {
            due_ns = each->due_ns;
        }
    }
    return due_ns;
}

uint64_t wv_ticker_advance(wv_ticker *ticker, wv_instant now) {
    uint64_t wake_ns = wv_sampler_advance(ticker->sampler, now.monotonic_ns, false);
    end_tick_if_due(ticker, now.monotonic_ns);
    uint64_t due_ns = next_due(ticker, now.monotonic_ns);
    if (now.monotonic_ns >= due_ns) {
        begin_what_is_due(ticker, now);
        wake_ns = wv_sampler_advance(ticker->sampler, now.monotonic_ns, false);
        end_tick_if_due(ticker, now.monotonic_ns);
        due_ns = next_due(ticker, now.monotonic_ns);
    }
    if (ticker->is_tick_open) {
        wake_ns = wv_earlier(wake_ns, ticker->tick_deadline_ns);
    }
    return wv_earlier(wake_ns, due_ns);
}

void wv_ticker_reload(wv_ticker *ticker, wv_instant now) {
    const wv_config *const config = wv_sampler_config(ticker->sampler);
    schedule *const ticks = &ticker->tick_schedule;
    if (ticker->ticks > 0 && config->interval_ms != ticks->interval_ms) {
        // The new grid starts from the tick that was due, or sooner, so that none is skipped.
        ticker->origin_ns =
            wv_earlier(ticks->due_ns, now.monotonic_ns + config->interval_ms * WV_NS_PER_MS);
        *ticks = (schedule){config->interval_ms, ticker->origin_ns};
        ticker->tick_deadline_ns = wv_earlier(ticker->tick_deadline_ns, ticks->due_ns);
    }
    schedule *next = NULL;
    for (schedule *each = wv_map_first(&ticker->schedules); each; each = next) {
        next = wv_map_next(each);
        const wv_collector_config *const settings = wv_config_collector(config, wv_map_key(each));
        if (!settings || !settings->enabled) {
            wv_map_remove(&ticker->schedules, each);
        } else if (settings->interval_ms != each->interval_ms) {
            *each = (schedule){.due_ns = ticks->due_ns};
        }
    }
}

uint64_t wv_ticker_ticks(const wv_ticker *ticker) {
    return ticker->ticks;
}

bool wv_ticker_is_done(const wv_ticker *ticker) {
    return ticker->is_done;
}

void wv_ticker_close(wv_ticker *ticker) {
    if (ticker) {
        wv_map_free(&ticker->schedules);
        free(ticker);
    }
}
