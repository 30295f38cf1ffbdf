#include "workers/serve.h"

#include "base/clock.h"
#include "base/text.h"
#include "workers/process.h"

#include <stdlib.h>
#include <string.h>

enum { READ_SIZE = 4096, MAX_WRITE = 1024 * 1024 };

static uv_thread_t serving_thread;
static const wv_source *fetching;
static wv_buffer received;
static uv_pipe_t resident_pipe; // Zeroed in other workers.

typedef struct queued_write {
    uv_write_t request;
    wv_buffer bytes;
} queued_write;

static void on_written(uv_write_t *request, int status) {
    if (status != 0) {
        wv_worker_exit();
    }
    wv_buffer_free(&((queued_write *)request)->bytes);
    free(request);
}

static void queue_write(wv_buffer *bytes) {
    queued_write *const write = malloc(sizeof *write);
    const uv_buf_t all = uv_buf_init((char *)bytes->data, (unsigned)bytes->size);
    if (!write ||
        uv_write(&write->request, (uv_stream_t *)&resident_pipe, &all, 1, on_written) != 0) {
        wv_worker_exit();
    }
    write->bytes = *bytes;
    *bytes = (wv_buffer){0};
}

// The resident worker takes the bytes, and leaves the buffer empty.
static void write_all(wv_buffer *bytes) {
    if (resident_pipe.loop) {
        queue_write(bytes);
        return;
    }
    for (size_t sent = 0; sent < bytes->size;) {
        const size_t left = bytes->size - sent;
        const uv_buf_t part =
            uv_buf_init((char *)bytes->data + sent, left < MAX_WRITE ? (unsigned)left : MAX_WRITE);
        uv_fs_t request;
        const int written = uv_fs_write(NULL, &request, WV_WORKER_DESCRIPTOR, &part, 1, -1, NULL);
        uv_fs_req_cleanup(&request);
        if (written <= 0) {
            wv_worker_exit();
        }
        sent += (size_t)written;
    }
}

// A small answer goes in one write with its header, so that the agent wakes only once.
static void send_frame(const wv_frame *frame, wv_buffer *data) {
    const bool is_joined = data && data->size <= READ_SIZE;
    wv_buffer bytes = {0};
    wv_frame_encode(&bytes, frame);
    if (is_joined) {
        wv_buffer_add(&bytes, data->data, data->size);
    }
    if (bytes.failed) {
        wv_worker_exit();
    }
    write_all(&bytes);
    wv_buffer_free(&bytes);
    if (data && !is_joined) {
        write_all(data);
    }
}

// Told before the DLL runs, since afterwards this thread may never come back.
static void on_module(const char *path) {
    const uv_thread_t self = uv_thread_self();
    if (!uv_thread_equal(&self, &serving_thread) || !fetching) {
        return;
    }
    const wv_source_group *const group = fetching->group;
    if (!group || !group->may_be_suspect || group->may_be_suspect(path)) {
        char name[WV_MAX_MODULE_NAME];
        wv_text_copy(name, sizeof name, path);
        send_frame(&(wv_frame){.kind = WV_FRAME_MODULE, .module = name}, NULL);
    }
}

// Growth between two requests is neither's doing. That matters only in a worker that is well on its
// way to a limit, so a healthy one is spared the second measurement.
static wv_footprint footprint_before(wv_footprint latest) {
    const bool is_growing = latest.private_bytes > WV_MAX_WORKER_BYTES / 4 ||
                            latest.handles > WV_MAX_WORKER_HANDLES / 5;
    return is_growing || latest.private_bytes == 0 ? wv_worker_footprint() : latest;
}

static void answer(const wv_frame *request) {
    // The buffer is kept for the next answer. Otherwise a leak would fill the hole that it left in
    // the heap, and the largest answer would be charged with the growth.
    static wv_buffer data;
    static wv_footprint footprint;
    static uint64_t answered_ns;
    if (request->start_by_ns != 0 && answered_ns >= request->start_by_ns) {
        return;
    }
    const wv_source *const source = wv_source_find(request->request.source);
    if (!source) {
        wv_worker_exit();
    }
    wv_buffer_clear(&data);
    wv_fetch fetch = {
        .argument = request->request.argument,
        .tuning = request->request.tuning,
        .budget_ms = request->budget_ms,
        .data = data,
    };
    wv_frame reply = {
        .kind = WV_FRAME_ANSWER, .id = request->id, .before = footprint_before(footprint)};
    fetching = source;
    reply.answer = wv_source_fetch(source, &fetch);
    fetching = NULL;
    answered_ns = reply.answer.time.monotonic_ns;
    data = fetch.data;
    const bool is_kept = data.capacity <= WV_MAX_KEPT_FETCH;
    footprint = wv_worker_footprint();
    footprint.private_bytes -= is_kept ? 0 : wv_earlier(data.capacity, footprint.private_bytes);
    reply.after = footprint;
    send_frame(&reply, &data);
    if (!is_kept) {
        wv_buffer_free(&data);
        footprint = wv_worker_footprint();
    }
}

static void lend_room(uv_handle_t *pipe, size_t suggested, uv_buf_t *room) {
    (void)pipe, (void)suggested;
    *room = uv_buf_init((char *)wv_buffer_reserve(&received, READ_SIZE), READ_SIZE);
    if (!room->base) {
        wv_worker_exit();
    }
}

// A negative count is the end of the pipe.
static void on_read(uv_stream_t *pipe, ssize_t count, const uv_buf_t *room) {
    (void)pipe, (void)room;
    if (count < 0) {
        wv_worker_exit();
    }
    received.size += (size_t)count;
    for (;;) {
        wv_frame frame;
        size_t used = 0;
        const wv_frame_result result = wv_frame_decode(received.data, received.size, &frame, &used);
        if (result == WV_FRAME_PARTIAL) {
            return;
        }
        if (result == WV_FRAME_BAD || frame.kind != WV_FRAME_REQUEST) {
            wv_worker_exit();
        }
        answer(&frame);
        received.size -= used;
        memmove(received.data, received.data + used, received.size);
    }
}

static bool prepare(void) {
    serving_thread = uv_thread_self();
    return uv_guess_handle(WV_WORKER_DESCRIPTOR) == UV_NAMED_PIPE && wv_worker_prepare(on_module);
}

void wv_worker_serve(void) {
    if (!prepare()) {
        return;
    }
    send_frame(&(wv_frame){.kind = WV_FRAME_READY}, NULL);
    for (;;) {
        uv_buf_t room;
        lend_room(NULL, 0, &room);
        uv_fs_t request;
        const int count = uv_fs_read(NULL, &request, WV_WORKER_DESCRIPTOR, &room, 1, -1, NULL);
        uv_fs_req_cleanup(&request);
        on_read(NULL, count > 0 ? count : UV_EOF, &room);
    }
}

void wv_worker_serve_resident(void) {
    if (!prepare()) {
        return;
    }
    uv_loop_t *const loop = uv_default_loop();
    if (loop && uv_pipe_init(loop, &resident_pipe, 0) == 0 &&
        uv_pipe_open(&resident_pipe, WV_WORKER_DESCRIPTOR) == 0 &&
        uv_read_start((uv_stream_t *)&resident_pipe, lend_room, on_read) == 0) {
        send_frame(&(wv_frame){.kind = WV_FRAME_READY}, NULL);
        (void)uv_run(loop, UV_RUN_DEFAULT);
    }
    wv_worker_exit();
}
