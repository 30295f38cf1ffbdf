// Every process and its threads. The source takes no argument.
//
// The bytes are a header of ours and then Windows' own SystemProcessInformation, in its 64-bit
// layout. The header is its own size (32 bits), 32 unused bits, and the address at which its first
// byte lay (64 bits), which turns the pointer to each name into an offset. A field with every bit
// set was not measured: that is how Linux and Wine leave out what they lack.
#ifndef WV_FORMATS_PROCESS_LIST_H
#define WV_FORMATS_PROCESS_LIST_H

#include "base/buffer.h"
#include "winvitals/metric.h"
#include "winvitals/request.h"

#define WV_SOURCE_PROCESS_LIST "process_list"

extern const wv_request wv_process_list_request;

// Times are in units of 100 ns, and dates count them from 1601 (see wv_filetime_of).
#define WV_CPU_TIME_PER_SECOND UINT64_C(10000000)

// Sizes are in bytes. Times, faults and I/O are totals since the process started.
typedef enum wv_process_field {
    WV_PROCESS_USER_TIME,
    WV_PROCESS_KERNEL_TIME,
    WV_PROCESS_PARENT_PID, // Never updated: the parent may be gone, and its pid reused.
    WV_PROCESS_SESSION,
    WV_PROCESS_HANDLES,
    WV_PROCESS_VIRTUAL_BYTES,
    WV_PROCESS_WORKING_SET,
    WV_PROCESS_PRIVATE_BYTES,
    WV_PROCESS_PAGED_POOL,
    WV_PROCESS_NONPAGED_POOL,
    WV_PROCESS_PAGE_FAULTS, // 32 bits, and wraps.
    WV_PROCESS_HARD_FAULTS, // Likewise.
    WV_PROCESS_READS,
    WV_PROCESS_WRITES,
    WV_PROCESS_READ_BYTES,
    WV_PROCESS_WRITTEN_BYTES,
    WV_PROCESS_FIELD_COUNT,
} wv_process_field;

typedef enum wv_thread_field {
    WV_THREAD_ID,
    WV_THREAD_CREATED,
    WV_THREAD_USER_TIME,
    WV_THREAD_KERNEL_TIME,
    WV_THREAD_START_ADDRESS, // For most threads this is ntdll's common entry, or 0.
    WV_THREAD_PRIORITY,
    WV_THREAD_BASE_PRIORITY,
    WV_THREAD_CONTEXT_SWITCHES, // 32 bits, and wraps.
    WV_THREAD_STATE,
    WV_THREAD_WAIT_REASON, // Means something only in WV_THREAD_STATE_WAITING.
    WV_THREAD_FIELD_COUNT,
} wv_thread_field;

enum {
    WV_THREAD_STATE_RUNNING = 2,
    WV_THREAD_STATE_TERMINATED = 4,
    WV_THREAD_STATE_WAITING = 5,
    WV_THREAD_STATE_COUNT = 10, // Those with a name. Windows keeps adding to both lists.
    WV_WAIT_REASON_COUNT = 43,
};

// A view into the list's bytes. A process is its `pid` and `created` together: pids are reused.
typedef struct wv_process {
    uint32_t pid; // 0 is the idle process, whose CPU time is idle time.
    uint64_t created;
    uint32_t thread_records; // For wv_thread_value. To report, use wv_process_live_threads.
    const uint8_t *name;     // UTF-16, with ".exe" and no terminator.
    size_t name_size;
    const uint8_t *record;
} wv_process;

typedef struct wv_process_walk {
    const uint8_t *data;
    size_t size;
    uint64_t address;
    size_t next;
    bool failed; // The list is malformed, and the walk ended early.
} wv_process_walk;

wv_process_walk wv_process_walk_start(const uint8_t *data, size_t size);
bool wv_process_walk_next(wv_process_walk *walk, wv_process *process);

// These are whole or, where the field was not measured, WV_VALUE_NONE.
wv_value wv_process_value(const wv_process *process, wv_process_field field);
wv_value wv_process_cpu_time(const wv_process *process); // User and kernel.
wv_value wv_thread_value(const wv_process *process, uint32_t index, wv_thread_field field);
wv_value wv_thread_cpu_time(const wv_process *process, uint32_t index);

// Without any that are listed as terminated.
uint32_t wv_process_live_threads(const wv_process *process);

// In snake case, as in "deferred_ready" and "wr_queue"; "unknown" past the counts above.
const char *wv_thread_state_name(uint64_t state);
const char *wv_wait_reason_name(uint64_t reason);

// "PID CREATED" in decimal: how a request names one process of the list, although pids are reused.
typedef struct wv_process_argument {
    char text[32];
} wv_process_argument;

wv_process_argument wv_process_argument_of(uint32_t pid, uint64_t created);

// The first takes the start of a longer text, and moves `*text` past it.
bool wv_process_argument_take(const char **text, uint32_t *pid, uint64_t *created);
bool wv_process_argument_read(const char *argument, uint32_t *pid, uint64_t *created);

// Writes a list where Windows does not. `data` must start empty. After each call it is a whole
// list.
typedef struct wv_process_writer {
    wv_buffer *data;
    size_t process_at;
    size_t thread_at;
} wv_process_writer;

// Fields start as not measured. The setters apply to the process or thread that was added last.
void wv_write_process(wv_process_writer *writer, uint32_t pid, uint64_t created, const char *name);
void wv_write_process_value(wv_process_writer *writer, wv_process_field field, uint64_t value);
void wv_write_thread(wv_process_writer *writer, uint32_t id);
void wv_write_thread_value(wv_process_writer *writer, wv_thread_field field, uint64_t value);

// For a list that the system wrote after room for the header: fills that in, and marks as not
// measured what is 0 throughout the list, which on Windows it never is. Wine leaves fields so.
void wv_process_list_complete(uint8_t *data, size_t size);

// Where things lie in the list. A test compares these with Windows' own headers.
enum {
    WV_PROCESS_HEADER_SIZE = 16,
    WV_PROCESS_HEADER_ADDRESS_AT = 8,
    WV_PROCESS_RECORD_SIZE = 256,
    WV_PROCESS_NEXT_AT = 0,
    WV_PROCESS_THREAD_COUNT_AT = 4,
    WV_PROCESS_CREATED_AT = 32,
    WV_PROCESS_NAME_SIZE_AT = 56,
    WV_PROCESS_NAME_AT = 64,
    WV_PROCESS_PID_AT = 80,
    WV_THREAD_RECORD_SIZE = 80,
};

typedef struct wv_field_place {
    uint8_t offset;
    uint8_t size; // 4 or 8.
} wv_field_place;

extern const wv_field_place wv_process_places[WV_PROCESS_FIELD_COUNT];
extern const wv_field_place wv_thread_places[WV_THREAD_FIELD_COUNT];

#endif
