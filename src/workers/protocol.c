#include "workers/protocol.h"

#include "base/reader.h"

enum { HEADER_SIZE = 12, FIXED_FIELDS_ALLOWANCE = 256 };

static const uint8_t magic[] = {0xF7, 'W', 'V', 'F'};

static void encode_answer(wv_buffer *bytes, const wv_frame *frame) {
    wv_buffer_add_u64(bytes, frame->id);
    wv_buffer_add_u32(bytes, frame->answer.error);
    wv_buffer_add_u32(bytes, frame->answer.retries);
    wv_buffer_add_u64(bytes, frame->answer.time.monotonic_ns);
    wv_buffer_add_u64(bytes, frame->answer.time.unix_ns);
    wv_buffer_add_u64(bytes, frame->before.private_bytes);
    wv_buffer_add_u32(bytes, frame->before.handles);
    wv_buffer_add_u64(bytes, frame->after.private_bytes);
    wv_buffer_add_u32(bytes, frame->after.handles);
}

static void decode_answer(wv_reader *body, wv_frame *frame) {
    frame->id = wv_read_u64(body);
    frame->answer.error = wv_read_u32(body);
    frame->answer.retries = wv_read_u32(body);
    frame->answer.time.monotonic_ns = wv_read_u64(body);
    frame->answer.time.unix_ns = wv_read_u64(body);
    frame->before.private_bytes = wv_read_u64(body);
    frame->before.handles = wv_read_u32(body);
    frame->after.private_bytes = wv_read_u64(body);
    frame->after.handles = wv_read_u32(body);
    frame->answer.status = frame->answer.error == 0 ? WV_ANSWER_OK : WV_ANSWER_FAILED;
    frame->answer.size = body->size;
    frame->answer.data = wv_read_bytes(body, body->size);
}

void wv_frame_encode(wv_buffer *bytes, const wv_frame *frame) {
    const size_t start = bytes->size;
    wv_buffer_add(bytes, magic, sizeof magic);
    wv_buffer_add_u32(bytes, frame->kind);
    wv_buffer_add_u32(bytes, 0);
    size_t following = 0;
    switch (frame->kind) {
    case WV_FRAME_READY:
        break;
    case WV_FRAME_REQUEST:
        wv_buffer_add_u64(bytes, frame->id);
        wv_buffer_add_u64(bytes, frame->budget_ms);
        wv_buffer_add_u64(bytes, frame->start_by_ns);
        wv_buffer_add_text_field(bytes, frame->request.source);
        wv_buffer_add_text_field(bytes, frame->request.argument);
        wv_buffer_add_text_field(bytes, frame->request.tuning);
        break;
    case WV_FRAME_MODULE:
        wv_buffer_add_text_field(bytes, frame->module);
        break;
    case WV_FRAME_ANSWER:
        encode_answer(bytes, frame);
        following = frame->answer.size;
        break;
    }
    if (!bytes->failed) {
        const uint32_t length = (uint32_t)(bytes->size - start - HEADER_SIZE + following);
        memcpy(bytes->data + start + HEADER_SIZE - sizeof length, &length, sizeof length);
    }
}

static bool is_allowed(uint32_t kind, uint32_t length) {
    switch (kind) {
    case WV_FRAME_READY:
        return length == 0;
    case WV_FRAME_REQUEST:
        return length <= WV_MAX_REQUEST_TEXT + FIXED_FIELDS_ALLOWANCE;
    case WV_FRAME_MODULE:
        return length <= WV_MAX_MODULE_NAME + FIXED_FIELDS_ALLOWANCE;
    case WV_FRAME_ANSWER:
        return length <= WV_MAX_ANSWER_SIZE + FIXED_FIELDS_ALLOWANCE;
    default:
        return false;
    }
}

wv_frame_result wv_frame_decode(const uint8_t *data, size_t size, wv_frame *frame, size_t *used) {
    if (size > 0 && memcmp(data, magic, size < sizeof magic ? size : sizeof magic) != 0) {
        return WV_FRAME_BAD;
    }
    if (size < HEADER_SIZE) {
        return WV_FRAME_PARTIAL;
    }
    const uint32_t kind = wv_load_u32(data + 4);
    const uint32_t length = wv_load_u32(data + 8);
    if (!is_allowed(kind, length)) {
        return WV_FRAME_BAD;
    }
    if (length > size - HEADER_SIZE) {
        return WV_FRAME_PARTIAL;
    }
    wv_reader body = {.data = data + HEADER_SIZE, .size = length};
    *frame = (wv_frame){.kind = (wv_frame_kind)kind};
    if (kind == WV_FRAME_REQUEST) {
        frame->id = wv_read_u64(&body);
        frame->budget_ms = wv_read_u64(&body);
        frame->start_by_ns = wv_read_u64(&body);
        frame->request.source = wv_read_text_field(&body);
        frame->request.argument = wv_read_text_field(&body);
        frame->request.tuning = wv_read_text_field(&body);
    } else if (kind == WV_FRAME_MODULE) {
        frame->module = wv_read_text_field(&body);
    } else if (kind == WV_FRAME_ANSWER) {
        decode_answer(&body, frame);
    }
    *used = HEADER_SIZE + (size_t)length;
    return body.failed || body.size > 0 ? WV_FRAME_BAD : WV_FRAME_WHOLE;
}
