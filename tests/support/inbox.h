// The requests that a simulated worker has been sent and has not begun.
#ifndef WV_TESTS_SUPPORT_INBOX_H
#define WV_TESTS_SUPPORT_INBOX_H

#include "workers/protocol.h"

// Start it zeroed, and free `bytes`.
typedef struct wv_inbox {
    wv_buffer bytes;
    size_t offset;
} wv_inbox;

// Replaces what it holds.
void wv_inbox_fill(wv_inbox *inbox, const wv_frame *frames, size_t count);

// The next that may begin after an answer at `answered_ns`. False if there is none.
bool wv_inbox_next(wv_inbox *inbox, uint64_t answered_ns, wv_frame *frame);

#endif
