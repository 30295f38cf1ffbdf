#include "formats/process_list.h"

#include "base/prefetch.h"
#include "base/reader.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

const wv_request wv_process_list_request = {.source = WV_SOURCE_PROCESS_LIST,
                                            .subject = "the process list"};

const wv_field_place wv_process_places[WV_PROCESS_FIELD_COUNT] = {
    [WV_PROCESS_HARD_FAULTS] = {16, 4},
    [WV_PROCESS_USER_TIME] = {40, 8},
    [WV_PROCESS_KERNEL_TIME] = {48, 8},
    [WV_PROCESS_PARENT_PID] = {88, 8},
    [WV_PROCESS_HANDLES] = {96, 4},
    [WV_PROCESS_SESSION] = {100, 4},
    [WV_PROCESS_VIRTUAL_BYTES] = {120, 8},
    [WV_PROCESS_PAGE_FAULTS] = {128, 4},
    [WV_PROCESS_WORKING_SET] = {144, 8},
    [WV_PROCESS_PAGED_POOL] = {160, 8},
    [WV_PROCESS_NONPAGED_POOL] = {176, 8},
    // PagefileUsage. PrivatePageCount holds the same on Windows, and nothing under Wine.
    [WV_PROCESS_PRIVATE_BYTES] = {184, 8},
    [WV_PROCESS_READS] = {208, 8},
    [WV_PROCESS_WRITES] = {216, 8},
    [WV_PROCESS_READ_BYTES] = {232, 8},
    [WV_PROCESS_WRITTEN_BYTES] = {240, 8},
};

const wv_field_place wv_thread_places[WV_THREAD_FIELD_COUNT] = {
    [WV_THREAD_KERNEL_TIME] = {0, 8},
    [WV_THREAD_USER_TIME] = {8, 8},
    [WV_THREAD_CREATED] = {16, 8},
    [WV_THREAD_START_ADDRESS] = {32, 8},
    [WV_THREAD_ID] = {48, 8},
    [WV_THREAD_PRIORITY] = {56, 4},
    [WV_THREAD_BASE_PRIORITY] = {60, 4},
    [WV_THREAD_CONTEXT_SWITCHES] = {64, 4},
    [WV_THREAD_STATE] = {68, 4},
    [WV_THREAD_WAIT_REASON] = {72, 4},
};

wv_process_walk wv_process_walk_start(const uint8_t *data, size_t size) {
    wv_process_walk walk = {.data = data, .size = size, .failed = true};
    if (size >= WV_PROCESS_HEADER_SIZE) {
        walk.next = wv_load_u32(data);
        walk.address = wv_load_u64(data + WV_PROCESS_HEADER_ADDRESS_AT);
        walk.failed = walk.next < WV_PROCESS_HEADER_SIZE;
    }
    return walk;
}

static bool read_record(wv_process_walk *walk, wv_process *process) {
    if (!wv_fits(walk->size, walk->next, WV_PROCESS_RECORD_SIZE)) {
        return false;
    }
    const uint8_t *const record = walk->data + walk->next;
    const uint32_t step = wv_load_u32(record + WV_PROCESS_NEXT_AT);
    const uint32_t threads = wv_load_u32(record + WV_PROCESS_THREAD_COUNT_AT);
    const uint64_t extent = WV_PROCESS_RECORD_SIZE + (uint64_t)threads * WV_THREAD_RECORD_SIZE;
    const uint16_t name_size = wv_load_u16(record + WV_PROCESS_NAME_SIZE_AT);
    const uint64_t name_at =
        name_size > 0 ? wv_load_u64(record + WV_PROCESS_NAME_AT) - walk->address : 0;
    if (!wv_fits(walk->size, walk->next, extent) || (step != 0 && step < extent) ||
        !wv_fits(walk->size, name_at, name_size)) {
        return false;
    }
    *process = (wv_process){
        .pid = wv_load_u32(record + WV_PROCESS_PID_AT),
        .created = wv_load_u64(record + WV_PROCESS_CREATED_AT),
        .thread_records = threads,
        .name = walk->data + name_at,
        .name_size = name_size,
        .record = record,
    };
    walk->next = step != 0 ? walk->next + step : 0;
    if (wv_fits(walk->size, walk->next, WV_PROCESS_RECORD_SIZE)) {
        wv_prefetch(walk->data + walk->next, WV_PROCESS_RECORD_SIZE);
    }
    return true;
}

bool wv_process_walk_next(wv_process_walk *walk, wv_process *process) {
    if (walk->failed || walk->next == 0) {
        return false;
    }
    walk->failed = !read_record(walk, process);
    return !walk->failed;
}

static wv_value load(const uint8_t *record, wv_field_place place) {
    const bool is_wide = place.size == sizeof(uint64_t);
    const uint64_t value =
        is_wide ? wv_load_u64(record + place.offset) : wv_load_u32(record + place.offset);
    return value == (is_wide ? UINT64_MAX : UINT32_MAX) ? (wv_value){0} : wv_whole(value);
}

static wv_value sum(wv_value left, wv_value right) {
    return left.kind && right.kind ? wv_whole(left.whole + right.whole) : (wv_value){0};
}

wv_value wv_process_value(const wv_process *process, wv_process_field field) {
    return load(process->record, wv_process_places[field]);
}

wv_value wv_process_cpu_time(const wv_process *process) {
    return sum(wv_process_value(process, WV_PROCESS_USER_TIME),
               wv_process_value(process, WV_PROCESS_KERNEL_TIME));
}

wv_value wv_thread_value(const wv_process *process, uint32_t index, wv_thread_field field) {
    return load(process->record + WV_PROCESS_RECORD_SIZE + (size_t)index * WV_THREAD_RECORD_SIZE,
                wv_thread_places[field]);
}

wv_value wv_thread_cpu_time(const wv_process *process, uint32_t index) {
    return sum(wv_thread_value(process, index, WV_THREAD_USER_TIME),
               wv_thread_value(process, index, WV_THREAD_KERNEL_TIME));
}

uint32_t wv_process_live_threads(const wv_process *process) {
    const uint8_t *const threads = process->record + WV_PROCESS_RECORD_SIZE;
    const size_t state_at = wv_thread_places[WV_THREAD_STATE].offset;
    uint32_t live = 0;
    for (size_t i = 0; i < process->thread_records; i++) {
        live += wv_load_u32(threads + i * WV_THREAD_RECORD_SIZE + state_at) !=
                WV_THREAD_STATE_TERMINATED;
    }
    return live;
}

const char *wv_thread_state_name(uint64_t state) {
    static const char *const names[WV_THREAD_STATE_COUNT] = {
        "initialized", "ready",      "running",        "standby",   "terminated",
        "waiting",     "transition", "deferred_ready", "gate_wait", "waiting_for_process_in_swap",
    };
    return state < WV_THREAD_STATE_COUNT ? names[state] : "unknown";
}

const char *wv_wait_reason_name(uint64_t reason) {
    // clang-format off
    static const char *const names[WV_WAIT_REASON_COUNT] = {
        "executive", "free_page", "page_in", "pool_allocation", "delay_execution", "suspended",
        "user_request", "wr_executive", "wr_free_page", "wr_page_in", "wr_pool_allocation",
        "wr_delay_execution", "wr_suspended", "wr_user_request", "wr_event_pair", "wr_queue",
        "wr_lpc_receive", "wr_lpc_reply", "wr_virtual_memory", "wr_page_out", "wr_rendezvous",
        "wr_keyed_event", "wr_terminated", "wr_process_in_swap", "wr_cpu_rate_control",
        "wr_callout_stack", "wr_kernel", "wr_resource", "wr_push_lock", "wr_mutex",
        "wr_quantum_end", "wr_dispatch_int", "wr_preempted", "wr_yield_execution", "wr_fast_mutex",
        "wr_guarded_mutex", "wr_rundown", "wr_alert_by_thread_id", "wr_deferred_preempt",
        "wr_physical_fault", "wr_io_ring", "wr_mdl_cache", "wr_rcu",
    };
    // clang-format on
    return reason < WV_WAIT_REASON_COUNT ? names[reason] : "unknown";
}

wv_process_argument wv_process_argument_of(uint32_t pid, uint64_t created) {
    wv_process_argument argument;
    (void)snprintf(argument.text, sizeof argument.text, "%" PRIu32 " %" PRIu64, pid, created);
    return argument;
}

bool wv_process_argument_take(const char **text, uint32_t *pid, uint64_t *created) {
    return wv_text_read_u32(text, pid) && *(*text)++ == ' ' && wv_text_read_u64(text, created);
}

bool wv_process_argument_read(const char *argument, uint32_t *pid, uint64_t *created) {
    return wv_process_argument_take(&argument, pid, created) && !*argument;
}

// Windows' limit on a file name, in UTF-16 units.
enum { MAX_NAME_UNITS = 255 };

static void store(uint8_t *at, uint64_t value, size_t size) {
    memcpy(at, &value, size);
}

static void store_field(uint8_t *record, wv_field_place place, uint64_t value) {
    store(record + place.offset, value, place.size);
}

static void write_header(uint8_t *data, uint64_t address) {
    store(data, WV_PROCESS_HEADER_SIZE, sizeof(uint64_t));
    store(data + WV_PROCESS_HEADER_ADDRESS_AT, address, sizeof address);
}

static size_t add_name(wv_buffer *data, const char *name) {
    uint16_t units[MAX_NAME_UNITS + 1];
    size_t count = 0;
    while (*name && count < MAX_NAME_UNITS) {
        uint32_t character = wv_text_next(&name);
        if (character > 0xFFFF) {
            units[count++] = (uint16_t)(0xD800 + ((character - 0x10000) >> 10));
            character = 0xDC00 + (character & 0x3FF);
        }
        units[count++] = (uint16_t)character;
    }
    wv_buffer_add(data, units, count * sizeof units[0]);
    return count * sizeof units[0];
}

// The name goes ahead of its record, so that threads can be added at the end.
void wv_write_process(wv_process_writer *writer, uint32_t pid, uint64_t created, const char *name) {
    wv_buffer *const data = writer->data;
    if (data->size == 0 && wv_buffer_extend(data, WV_PROCESS_HEADER_SIZE)) {
        write_header(data->data, 0);
    }
    const size_t name_at = data->size;
    const size_t name_size = add_name(data, name);
    const size_t at = data->size;
    uint8_t *const record = wv_buffer_extend(data, WV_PROCESS_RECORD_SIZE);
    if (!record) {
        return;
    }
    // The header's size and a record's step are both the distance to the next record.
    store(data->data + writer->process_at, at - writer->process_at, sizeof(uint32_t));
    writer->process_at = at;
    store(record + WV_PROCESS_PID_AT, pid, sizeof(uint64_t));
    store(record + WV_PROCESS_CREATED_AT, created, sizeof(uint64_t));
    store(record + WV_PROCESS_NAME_SIZE_AT, name_size, sizeof(uint16_t));
    store(record + WV_PROCESS_NAME_AT, name_at, sizeof(uint64_t));
    for (size_t i = 0; i < WV_PROCESS_FIELD_COUNT; i++) {
        store_field(record, wv_process_places[i], UINT64_MAX);
    }
}

void wv_write_process_value(wv_process_writer *writer, wv_process_field field, uint64_t value) {
    if (!writer->data->failed) {
        store_field(writer->data->data + writer->process_at, wv_process_places[field], value);
    }
}

void wv_write_thread(wv_process_writer *writer, uint32_t id) {
    writer->thread_at = writer->data->size;
    uint8_t *const record = wv_buffer_extend(writer->data, WV_THREAD_RECORD_SIZE);
    if (!record) {
        return;
    }
    uint8_t *const count = writer->data->data + writer->process_at + WV_PROCESS_THREAD_COUNT_AT;
    store(count, wv_load_u32(count) + 1, sizeof(uint32_t));
    for (size_t i = 0; i < WV_THREAD_FIELD_COUNT; i++) {
        store_field(record, wv_thread_places[i], i == WV_THREAD_ID ? id : UINT64_MAX);
    }
}

void wv_write_thread_value(wv_process_writer *writer, wv_thread_field field, uint64_t value) {
    if (!writer->data->failed) {
        store_field(writer->data->data + writer->thread_at, wv_thread_places[field], value);
    }
}

// Sets of fields, a bit for each.
typedef struct field_sets {
    uint32_t process;
    uint32_t thread;
} field_sets;

static field_sets find_unfilled(const uint8_t *data, size_t size) {
    field_sets unfilled = {
        .process = 1U << WV_PROCESS_PAGED_POOL | 1U << WV_PROCESS_NONPAGED_POOL |
                   1U << WV_PROCESS_PAGE_FAULTS | 1U << WV_PROCESS_HARD_FAULTS |
                   1U << WV_PROCESS_READS | 1U << WV_PROCESS_WRITES | 1U << WV_PROCESS_READ_BYTES |
                   1U << WV_PROCESS_WRITTEN_BYTES | 1U << WV_PROCESS_PRIVATE_BYTES,
        .thread = 1U << WV_THREAD_STATE | 1U << WV_THREAD_WAIT_REASON |
                  1U << WV_THREAD_CONTEXT_SWITCHES | 1U << WV_THREAD_CREATED |
                  1U << WV_THREAD_PRIORITY,
    };
    wv_process_walk walk = wv_process_walk_start(data, size);
    wv_process process;
    while ((unfilled.process || unfilled.thread) && wv_process_walk_next(&walk, &process)) {
        for (wv_process_field field = 0; field < WV_PROCESS_FIELD_COUNT; field++) {
            if (unfilled.process >> field & 1U && wv_process_value(&process, field).whole != 0) {
                unfilled.process &= ~(1U << field);
            }
        }
        for (wv_thread_field field = 0; field < WV_THREAD_FIELD_COUNT; field++) {
            for (uint32_t i = 0; unfilled.thread >> field & 1U && i < process.thread_records; i++) {
                if (wv_thread_value(&process, i, field).whole != 0) {
                    unfilled.thread &= ~(1U << field);
                }
            }
        }
    }
    return unfilled;
}

static void mark_not_measured(uint8_t *record, const wv_field_place *places, uint32_t fields) {
    for (size_t i = 0; fields >> i != 0; i++) {
        if (fields >> i & 1U) {
            store_field(record, places[i], UINT64_MAX);
        }
    }
}

void wv_process_list_complete(uint8_t *data, size_t size) {
    write_header(data, (uintptr_t)data);
    const field_sets unfilled = find_unfilled(data, size);
    wv_process_walk walk = wv_process_walk_start(data, size);
    wv_process process;
    while ((unfilled.process || unfilled.thread) && wv_process_walk_next(&walk, &process)) {
        uint8_t *const record = data + (process.record - data);
        mark_not_measured(record, wv_process_places, unfilled.process);
        for (size_t i = 0; i < process.thread_records; i++) {
            mark_not_measured(record + WV_PROCESS_RECORD_SIZE + i * WV_THREAD_RECORD_SIZE,
                              wv_thread_places, unfilled.thread);
        }
    }
}
