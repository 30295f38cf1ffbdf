// The requests that a simulated worker has been sent and has not begun.
#ifndef WV_TESTS_SUPPORT_PENDING_FRAMES_H
#define WV_TESTS_SUPPORT_PENDING_FRAMES_H

#include "workers/protocol.h"

// Start it zeroed, and free `bytes`.
typedef struct wv_pending_frames {
    wv_buffer bytes;
    size_t offset;
} wv_pending_frames;

// Replaces what it holds.
void wv_pending_frames_fill(wv_pending_frames *pending, const wv_frame *frames, size_t count);

// The next that may begin after an answer at `answered_ns`. False if there is none.
bool wv_pending_frames_next(wv_pending_frames *pending, uint64_t answered_ns, wv_frame *frame);

#endif
