// The shipped ticker, samples, scheduler and pool on a simulated clock, with simulated workers.
//
// The collectors are those of test collectors.h. The sources are `direct` (in the agent), `plain`,
// `other`, `third`, `fact` (its answer keeps), `lengthy` (in its own worker), `resident` and
// `grouped` (with a control request). A test that uses this defines wv_source_find as a call of
// wv_simulated_source.
#ifndef WV_TESTS_SUPPORT_SIMULATION_H
#define WV_TESTS_SUPPORT_SIMULATION_H

#include "agent/ticker.h"
#include "support/pending_frames.h"
#include "workers/scheduler.h"

// One that poisons is answered, and leaves its worker to crash in the next request.
typedef enum wv_conduct { WV_ANSWERS, WV_HANGS, WV_CRASHES, WV_LEAKS, WV_POISONS } wv_conduct;

typedef struct wv_simulated_request {
    wv_conduct conduct;
    uint64_t takes_ms;
    uint64_t unread_ms;   // How much of that passes after its answer is stamped.
    size_t answer_size;   // Up to a MiB.
    uint64_t leaks_bytes; // In each fetch.
    uint32_t fetches;
    uint32_t kills;
    uint32_t in_flight;
    uint64_t last_fetched_ms;
} wv_simulated_request;

typedef struct wv_simulated_worker {
    wv_worker *worker; // NULL for a free place.
    wv_simulated_request *request;
    wv_frame next; // What it says when it is due; no kind stands for its exit.
    uint64_t due_ns;
    uint64_t read_from_ns; // It is heard no earlier.
    wv_pending_frames pending;
    uint64_t private_bytes;
    bool is_poisoned;
} wv_simulated_worker;

typedef struct wv_simulation {
    // For the test to change.
    wv_instant now;
    bool group_is_blocked;
    bool workers_linger;
    bool starts_fail;
    uint64_t start_ms;
    // For the test to read.
    uint32_t starts;
    uint32_t writes; // To workers.
    uint32_t pauses; // In reading them.
    uint32_t clean_ups;
    uint64_t ticks_ended;
    size_t most_alive;
    wv_map series; // The history of each, as text.
    wv_buffer log;
    wv_sampler *sampler;
    wv_ticker *ticker;
    wv_scheduler *scheduler;
    uint64_t swept_round;
    wv_map requests;
    wv_simulated_worker workers[WV_MAX_WORKERS];
} wv_simulation;

const wv_source *wv_simulated_source(const char *name);

wv_simulation *wv_simulation_open(const char *config_json);
void wv_simulation_limit_ticks(wv_simulation *simulation, uint64_t ticks); // Before the first.
void wv_simulation_reload(wv_simulation *simulation, const char *config_json);
void wv_simulation_close(wv_simulation *simulation);

// `text` is as in an test collector's list. At first every request is answered in a millisecond.
wv_simulated_request *wv_simulation_request(wv_simulation *simulation, const char *text);

// Runs for that long, however many ticks end meanwhile.
void wv_simulation_run_for(wv_simulation *simulation, uint64_t duration_ms);

// Lets that much time pass while neither the agent nor its workers run.
void wv_simulation_pause(wv_simulation *simulation, uint64_t duration_ms);

// Lets that much time pass while the workers run, and the agent does not.
void wv_simulation_stall(wv_simulation *simulation, uint64_t duration_ms);

size_t wv_simulation_workers(const wv_simulation *simulation);

// Runs until that many more ticks have ended, or the last has.
void wv_simulation_run(wv_simulation *simulation, uint64_t ticks);

// One character for each value of the series whose only tag has that value: its last digit, or for
// test.status one of "-+FUHCBL" (pending, OK, failed, unsupported, hung, crashed, blocked, late).
const char *wv_simulation_history(const wv_simulation *simulation, const char *name,
                                  const char *tag_value);

size_t wv_simulation_log_count(const wv_simulation *simulation, const char *text);

#endif
