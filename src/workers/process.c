#include "workers/process.h"

#include "base/clock.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { READ_SIZE = 16 * 1024, MAX_EXECUTABLE_PATH = 4096, MAX_POLL_MS = 1000 };

typedef struct worker_process {
    uv_process_t process;
    uv_pipe_t pipe;
    void *adopted;   // From wv_child_adopt. `process` is then closed,
    uv_timer_t poll; // and this looks for the end of a worker that was killed.
    wv_spawner *spawner;
    wv_worker *worker;
    wv_buffer received;
    uint32_t open_handles;
} worker_process;

typedef struct pending_write {
    uv_write_t request;
    wv_buffer bytes;
} pending_write;

static void on_closed(uv_handle_t *handle) {
    worker_process *const child = handle->data;
    if (--child->open_handles == 0) {
        wv_child_release(child->adopted);
        wv_buffer_free(&child->received);
        free(child);
    }
}

static void close_handle(void *handle) {
    if (!uv_is_closing(handle)) {
        uv_close(handle, on_closed);
    }
}

static wv_scheduler *scheduler_now(const worker_process *child) {
    wv_scheduler_set_time(child->spawner->scheduler, uv_hrtime());
    return child->spawner->scheduler;
}

static void forget(worker_process *child) {
    close_handle(&child->pipe);
    close_handle(child->adopted ? (void *)&child->poll : &child->process);
    wv_scheduler_on_exit(scheduler_now(child), child->worker);
}

static void on_process_exit(uv_process_t *process, int64_t status, int signal_number) {
    (void)status, (void)signal_number;
    worker_process *const child = process->data;
    forget(child);
    child->spawner->on_event(child->spawner->context);
}

static void on_poll(uv_timer_t *poll) {
    worker_process *const child = poll->data;
    if (wv_child_has_ended(child->adopted)) {
        on_process_exit(&child->process, 0, 0);
    } else {
        const uint64_t wait_ms = wv_earlier(2 * uv_timer_get_repeat(poll), MAX_POLL_MS);
        (void)uv_timer_start(poll, on_poll, wait_ms, wait_ms);
    }
}

// A worker that ends by itself breaks its pipe, and is killed for that. So none needs watching
// until it is killed.
static void adopt(worker_process *child) {
    child->adopted = wv_child_adopt(child->process.pid);
    if (child->adopted) {
        (void)uv_timer_init(child->spawner->loop, &child->poll);
        child->poll.data = child;
        child->open_handles++;
        close_handle(&child->process);
    }
}

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)suggested;
    wv_buffer *const received = &((worker_process *)handle->data)->received;
    char *const room = (char *)wv_buffer_reserve(received, READ_SIZE);
    *buffer = uv_buf_init(room, room ? (unsigned)(received->capacity - received->size - 1) : 0);
}

static bool deliver_frames(worker_process *child) {
    wv_buffer *const received = &child->received;
    size_t offset = 0;
    wv_frame_result result = WV_FRAME_WHOLE;
    while (result == WV_FRAME_WHOLE && !child->worker->is_ended) {
        wv_frame frame;
        size_t used = 0;
        result = wv_frame_decode(received->data + offset, received->size - offset, &frame, &used);
        if (result == WV_FRAME_WHOLE) {
            wv_scheduler_on_frame(scheduler_now(child), child->worker, &frame);
            offset += used;
        }
    }
    if (offset > 0) {
        received->size -= offset;
        memmove(received->data, received->data + offset, received->size);
    }
    if (received->size == 0 && received->capacity > (size_t)2 * READ_SIZE) {
        wv_buffer_free(received);
    }
    return result != WV_FRAME_BAD;
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer) {
    (void)buffer;
    worker_process *const child = stream->data;
    if (count == 0 || uv_is_closing((uv_handle_t *)stream)) {
        return;
    }
    child->received.size += count > 0 ? (size_t)count : 0;
    if (count < 0 || !deliver_frames(child)) {
        wv_scheduler_on_broken(scheduler_now(child), child->worker);
    }
    child->spawner->on_event(child->spawner->context);
}

// The process handle needs closing afterwards, whether this succeeds or not.
static int spawn(worker_process *child, char *executable) {
    char command[] = "worker";
    char resident[] = "resident";
    const bool is_resident = child->worker->is_resident;
    char *arguments[] = {executable, command, is_resident ? resident : NULL, NULL};
    uv_stdio_container_t descriptors[WV_WORKER_DESCRIPTOR + 1] = {
        [WV_WORKER_DESCRIPTOR] = {.flags = UV_CREATE_PIPE | UV_READABLE_PIPE | UV_WRITABLE_PIPE |
                                           (is_resident ? UV_NONBLOCK_PIPE : 0),
                                  .data.stream = (uv_stream_t *)&child->pipe},
    };
    const uv_process_options_t options = {
        .exit_cb = on_process_exit,
        .file = executable,
        .args = arguments,
        // UV_PROCESS_WINDOWS_HIDE would cost a console host for each worker.
        .flags = UV_PROCESS_WINDOWS_HIDE_GUI,
        .stdio_count = WV_WORKER_DESCRIPTOR + 1,
        .stdio = descriptors,
    };
    child->process.data = child;
    child->open_handles++;
    wv_spawner_prepare();
    int error = uv_spawn(child->spawner->loop, &child->process, &options);
    if (error == 0) {
        error = uv_read_start((uv_stream_t *)&child->pipe, lend_buffer, on_read);
        if (error != 0) {
            (void)uv_process_kill(&child->process, SIGKILL);
        }
    }
    return error;
}

static void *start(void *context, wv_worker *worker, const char **problem) {
    wv_spawner *const spawner = context;
    char executable[MAX_EXECUTABLE_PATH];
    size_t size = sizeof executable;
    worker_process *const child = calloc(1, sizeof *child);
    int error = child ? uv_exepath(executable, &size) : UV_ENOMEM;
    error = error == 0 ? uv_pipe_init(spawner->loop, &child->pipe, 0) : error;
    if (!child || error != 0) {
        free(child);
        *problem = uv_strerror(error);
        return NULL;
    }
    child->spawner = spawner;
    child->worker = worker;
    child->pipe.data = child;
    child->open_handles = 1;
    error = spawn(child, executable);
    if (error != 0) {
        close_handle(&child->pipe);
        close_handle(&child->process);
        *problem = uv_strerror(error);
        return NULL;
    }
    adopt(child);
    return child;
}

// A write that fails shows as the worker's exit, or as its timeout.
static void on_written(uv_write_t *request, int status) {
    (void)status;
    pending_write *const write = (pending_write *)request;
    wv_buffer_free(&write->bytes);
    free(write);
}

static bool send_frames(void *process, const wv_frame *frames, size_t count) {
    worker_process *const child = process;
    pending_write *const write = calloc(1, sizeof *write);
    if (!write) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        wv_frame_encode(&write->bytes, &frames[i]);
    }
    const uv_buf_t bytes = uv_buf_init((char *)write->bytes.data, (unsigned)write->bytes.size);
    if (write->bytes.failed ||
        uv_write(&write->request, (uv_stream_t *)&child->pipe, &bytes, 1, on_written) != 0) {
        on_written(&write->request, 0);
        return false;
    }
    return true;
}

static bool set_reading(void *process, bool is_on) {
    uv_stream_t *const pipe = (uv_stream_t *)&((worker_process *)process)->pipe;
    return (is_on ? uv_read_start(pipe, lend_buffer, on_read) : uv_read_stop(pipe)) == 0;
}

// On Windows this is TerminateProcess: an orderly exit could hang in a DLL that is detaching.
static void kill_process(void *process) {
    worker_process *const child = process;
    if (child->adopted) {
        wv_child_kill(child->adopted);
        (void)uv_timer_start(&child->poll, on_poll, 1, 1);
    } else {
        (void)uv_process_kill(&child->process, SIGKILL);
    }
    close_handle(&child->pipe);
}

typedef struct pending_clean_up {
    const wv_source *source;
    char argument[];
} pending_clean_up;

static void run_clean_up(void *state) {
    const pending_clean_up *const pending = state;
    pending->source->clean_up(pending->argument);
}

static void clean_up(void *context, const wv_source *source, const char *argument) {
    wv_spawner *const spawner = context;
    wv_task **task = spawner->clean_ups;
    while (*task && !wv_task_wait(*task, 0)) {
        if (++task == spawner->clean_ups + WV_MAX_CLEAN_UPS) {
            return;
        }
    }
    const size_t size = strlen(argument) + 1;
    pending_clean_up *const pending = malloc(sizeof *pending + size);
    if (!pending) {
        return;
    }
    pending->source = source;
    memcpy(pending->argument, argument, size);
    wv_task_release(*task);
    *task =
        wv_task_start(&(wv_task_work){.run = run_clean_up, .free_state = free, .state = pending});
    if (!*task) {
        free(pending);
    }
}

void wv_spawner_end_clean_ups(wv_spawner *spawner) {
    enum { PATIENCE_MS = 500 };
    bool is_stuck = false;
    for (size_t i = 0; i < WV_MAX_CLEAN_UPS; i++) {
        is_stuck = is_stuck ||
                   (spawner->clean_ups[i] && !wv_task_wait(spawner->clean_ups[i], PATIENCE_MS));
        wv_task_release(spawner->clean_ups[i]);
        spawner->clean_ups[i] = NULL;
    }
}

wv_launcher wv_spawner_launcher(wv_spawner *spawner) {
    return (wv_launcher){spawner, start, send_frames, set_reading, kill_process, clean_up};
}

void wv_spawner_abandon(wv_spawner *spawner) {
    const wv_worker *const workers = wv_scheduler_pool(spawner->scheduler)->workers;
    for (size_t i = 0; i < WV_MAX_WORKERS; i++) {
        if (workers[i].process) {
            forget(workers[i].process);
        }
    }
}
