#include "support/pending_frames.h"

void wv_pending_frames_fill(wv_pending_frames *pending, const wv_frame *frames, size_t count) {
    wv_buffer_clear(&pending->bytes);
    pending->offset = 0;
    for (size_t i = 0; i < count; i++) {
        wv_frame_encode(&pending->bytes, &frames[i]);
    }
}

bool wv_pending_frames_next(wv_pending_frames *pending, uint64_t answered_ns, wv_frame *frame) {
    for (size_t used = 0;
         pending->offset < pending->bytes.size &&
         wv_frame_decode(pending->bytes.data + pending->offset,
                         pending->bytes.size - pending->offset, frame, &used) == WV_FRAME_WHOLE;) {
        pending->offset += used;
        if (frame->start_by_ns == 0 || answered_ns < frame->start_by_ns) {
            return true;
        }
    }
    return false;
}
