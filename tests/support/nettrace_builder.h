// Streams as a .NET runtime writes them, laid out from the format's description. Texts are ASCII.
#ifndef WV_TESTS_SUPPORT_NETTRACE_BUILDER_H
#define WV_TESTS_SUPPORT_NETTRACE_BUILDER_H

#include "base/buffer.h"
#include "base/map.h"

// Start it zeroed.
typedef struct wv_fake_stream {
    wv_buffer bytes;   // All that has been flushed.
    wv_buffer payload; // Of the next event.
    uint64_t thread;   // Likewise.
    wv_buffer types, events;
    wv_map type_ids;
    uint64_t last_type, last_thread, last_size;
} wv_fake_stream;

void wv_fake_stream_string(wv_fake_stream *stream, const char *text);

// Adds an event with the payload so far, and empties that.
void wv_fake_stream_event(wv_fake_stream *stream, const char *provider, const char *name,
                          uint32_t id);

// Writes the events so far as a block, after the stream's start and their metadata.
void wv_fake_stream_flush(wv_fake_stream *stream);

// Flushes, and writes the stack of all later events: one frame, at this address.
void wv_fake_stream_stack(wv_fake_stream *stream, uint64_t address);

// The two kinds of EventCounter, over ten seconds.
void wv_fake_stream_sum(wv_fake_stream *stream, const char *provider, const char *name,
                        double increase);
void wv_fake_stream_mean(wv_fake_stream *stream, const char *provider, const char *name,
                         double mean);

// An event of System.Diagnostics.Metrics whose payload starts with `strings`, between bars.
void wv_fake_stream_meters(wv_fake_stream *stream, uint32_t id, const char *strings);
void wv_fake_stream_histogram(wv_fake_stream *stream, const char *strings, uint32_t count,
                              double sum);

void wv_fake_stream_free(wv_fake_stream *stream);

#endif
