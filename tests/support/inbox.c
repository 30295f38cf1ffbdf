#include "support/inbox.h"

void wv_inbox_fill(wv_inbox *inbox, const wv_frame *frames, size_t count) {
    wv_buffer_clear(&inbox->bytes);
    inbox->offset = 0;
    for (size_t i = 0; i < count; i++) {
        wv_frame_encode(&inbox->bytes, &frames[i]);
    }
}

bool wv_inbox_next(wv_inbox *inbox, uint64_t answered_ns, wv_frame *frame) {
    for (size_t used = 0;
         inbox->offset < inbox->bytes.size &&
         wv_frame_decode(inbox->bytes.data + inbox->offset, inbox->bytes.size - inbox->offset,
                         frame, &used) == WV_FRAME_WHOLE;) {
        inbox->offset += used;
        if (frame->start_by_ns == 0 || answered_ns < frame->start_by_ns) {
            return true;
        }
    }
    return false;
}
