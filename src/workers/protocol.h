// What the agent and a worker say to each other. A frame is a magic number, a kind and a length, of
// 32 bits each, and then that many bytes. Both ends are the same executable, so nothing is
// versioned; but foreign code runs in the worker, so nothing is trusted.
#ifndef WV_WORKERS_PROTOCOL_H
#define WV_WORKERS_PROTOCOL_H

#include "base/buffer.h"
#include "winvitals/request.h"

enum { WV_MAX_MODULE_NAME = 260 };

typedef enum wv_frame_kind {
    WV_FRAME_READY = 1, // From the worker, once, when it has started.
    WV_FRAME_REQUEST,   // To the worker.
    WV_FRAME_MODULE,    // From the worker: a DLL has been loaded during the request.
    WV_FRAME_ANSWER,    // From the worker.
} wv_frame_kind;

typedef struct wv_footprint {
    uint64_t private_bytes;
    uint32_t handles;
} wv_footprint;

// Each kind uses its own fields. After decoding, the pointers lead into the decoded bytes.
typedef struct wv_frame {
    wv_frame_kind kind;
    uint64_t id; // Of a request, and of its answer.
    wv_request request;
    uint64_t budget_ms;
    // If not 0, the request is dropped unless the time of the answer before it is earlier than
    // this. So the agent knows from that answer whether the worker has gone on.
    uint64_t start_by_ns;
    const char *module;
    wv_answer answer;
    wv_footprint before, after; // The worker's, around the fetch.
} wv_frame;

// Adds all of the frame but an answer's data, which the sender writes next, without a copy.
void wv_frame_encode(wv_buffer *bytes, const wv_frame *frame);

typedef enum wv_frame_result { WV_FRAME_WHOLE, WV_FRAME_PARTIAL, WV_FRAME_BAD } wv_frame_result;

// Decodes the frame at the start of `data`, and sets `*used` to its size if it is whole.
wv_frame_result wv_frame_decode(const uint8_t *data, size_t size, wv_frame *frame, size_t *used);

#endif
