#include "support/nettrace_builder.h"

#include <stdlib.h>
#include <string.h>

static void add_string(wv_buffer *out, const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        wv_buffer_add(out, (char[]){text[i], 0}, 2);
    }
    wv_buffer_extend(out, 2);
}

void wv_fake_stream_string(wv_fake_stream *stream, const char *text) {
    add_string(&stream->payload, text, strlen(text));
}

static void add_varint(wv_buffer *out, uint64_t value) {
    for (; value >= 128; value /= 128) {
        wv_buffer_add(out, &(uint8_t){(uint8_t)(128 + value % 128)}, 1);
    }
    wv_buffer_add(out, &(uint8_t){(uint8_t)value}, 1);
}

static uint64_t type_of(wv_fake_stream *stream, const char *provider, const char *name,
                        uint32_t id) {
    const uint64_t key = wv_hash(wv_hash(id, provider, strlen(provider)), name, strlen(name));
    uint64_t *const type = wv_map_obtain(&stream->type_ids, &key, sizeof key, sizeof *type);
    if (!type) {
        abort();
    }
    if (*type == 0) {
        *type = stream->type_ids.count;
        wv_buffer payload = {0};
        wv_buffer_add_u32(&payload, (uint32_t)*type);
        add_string(&payload, provider, strlen(provider));
        wv_buffer_add_u32(&payload, id);
        add_string(&payload, name, strlen(name));
        wv_buffer_extend(&payload, 8 + 4 + 4 + 4); // Keywords, version, level, and no fields.
        wv_buffer_add(&stream->types, "\x80\x00", 2);
        add_varint(&stream->types, payload.size);
        wv_buffer_add(&stream->types, payload.data, payload.size);
        wv_buffer_free(&payload);
    }
    return *type;
}

// A field is written only if it differs from the last record's. Each takes 1,000 ticks.
void wv_fake_stream_event(wv_fake_stream *stream, const char *provider, const char *name,
                          uint32_t id) {
    wv_buffer *const out = &stream->events;
    const uint64_t type = type_of(stream, provider, name, id);
    const bool is_new_thread = stream->thread != stream->last_thread;
    const uint8_t flags = (uint8_t)((type != stream->last_type ? 1 : 0) + (is_new_thread ? 54 : 0) +
                                    (stream->payload.size != stream->last_size ? 128 : 0));
    wv_buffer_add(out, &flags, 1);
    if (type != stream->last_type) {
        add_varint(out, type);
    }
    if (is_new_thread) {
        const uint64_t fields[] = {UINT32_MAX, stream->thread, 1, stream->thread};
        for (size_t i = 0; i < 4; i++) {
            add_varint(out, fields[i]);
        }
    }
    add_varint(out, 1000);
    wv_buffer_extend(out, is_new_thread ? 32 : 0); // Two activities.
    if (stream->payload.size != stream->last_size) {
        add_varint(out, stream->payload.size);
    }
    wv_buffer_add(out, stream->payload.data, stream->payload.size);
    stream->last_type = type;
    stream->last_thread = stream->thread;
    stream->last_size = stream->payload.size;
    wv_buffer_clear(&stream->payload);
}

static void begin_object(wv_buffer *out, const char *name, uint32_t version) {
    wv_buffer_add(out, "\5\5\1", 3);
    wv_buffer_add_u32(out, version);
    wv_buffer_add_u32(out, version);
    wv_buffer_add_field(out, name, strlen(name));
    wv_buffer_add_char(out, 6);
}

static void add_block(wv_buffer *out, const char *name, size_t header_size, wv_buffer *records) {
    if (records->size > 0) {
        begin_object(out, name, 2);
        wv_buffer_add_u32(out, (uint32_t)(header_size + records->size));
        while (out->size % 4 != 0) {
            wv_buffer_add_char(out, 0);
        }
        wv_buffer_add(out, (uint8_t[20]){20, 0, 1}, header_size);
        wv_buffer_add(out, records->data, records->size);
        wv_buffer_add_char(out, 6);
        wv_buffer_clear(records);
    }
}

void wv_fake_stream_flush(wv_fake_stream *stream) {
    wv_buffer *const out = &stream->bytes;
    if (out->size == 0) {
        wv_buffer_add_text(out, "Nettrace");
        wv_buffer_add_field(out, "!FastSerialization.1", 20);
        begin_object(out, "Trace", 4);
        wv_buffer_add(out, (uint8_t[48]){[32] = 8}, 48);
        wv_buffer_add_char(out, 6);
    }
    add_block(out, "MetadataBlock", 20, &stream->types);
    add_block(out, "EventBlock", 20, &stream->events);
    stream->last_type = stream->last_thread = stream->last_size = 0;
}

void wv_fake_stream_stack(wv_fake_stream *stream, uint64_t address) {
    wv_fake_stream_flush(stream);
    wv_buffer_add_u32(&stream->events, 0); // The first id, which is that of an event without one.
    wv_buffer_add_u32(&stream->events, 1);
    wv_buffer_add_field(&stream->events, &address, sizeof address);
    add_block(&stream->bytes, "StackBlock", 0, &stream->events);
}

static void add_strings(wv_fake_stream *stream, const char *strings) {
    for (;; strings += strcspn(strings, "|") + 1) {
        add_string(&stream->payload, strings, strcspn(strings, "|"));
        if (!strchr(strings, '|')) {
            return;
        }
    }
}

void wv_fake_stream_sum(wv_fake_stream *stream, const char *provider, const char *name,
                        double increase) {
    wv_fake_stream_string(stream, name);
    add_strings(stream, "Its title|00:00:01");
    wv_buffer_add(&stream->payload, &increase, sizeof increase);
    wv_buffer_add(&stream->payload, &(float){10}, sizeof(float));
    add_strings(stream, "|Interval=10000|Sum|");
    wv_fake_stream_event(stream, provider, "EventCounters", 3);
}

void wv_fake_stream_mean(wv_fake_stream *stream, const char *provider, const char *name,
                         double mean) {
    wv_fake_stream_string(stream, name);
    wv_fake_stream_string(stream, "Its title");
    wv_buffer_add(&stream->payload, (double[]){mean, 0}, 2 * sizeof(double));
    wv_buffer_add_u32(&stream->payload, 1);
    wv_buffer_add(&stream->payload, (double[]){mean, mean}, 2 * sizeof(double));
    wv_buffer_add(&stream->payload, &(float){10}, sizeof(float));
    add_strings(stream, "Interval=10000|Mean||");
    wv_fake_stream_event(stream, provider, "EventCounters", 2);
}

void wv_fake_stream_meters(wv_fake_stream *stream, uint32_t id, const char *strings) {
    add_strings(stream, strings);
    wv_fake_stream_event(stream, "System.Diagnostics.Metrics", "Published", id);
}

void wv_fake_stream_histogram(wv_fake_stream *stream, const char *strings, uint32_t count,
                              double sum) {
    add_strings(stream, strings);
    wv_buffer_add_u32(&stream->payload, count);
    wv_buffer_add(&stream->payload, &sum, sizeof sum);
    wv_fake_stream_event(stream, "System.Diagnostics.Metrics", "Published", 6);
}

void wv_fake_stream_free(wv_fake_stream *stream) {
    wv_buffer_free(&stream->bytes);
    wv_buffer_free(&stream->payload);
    wv_buffer_free(&stream->types);
    wv_buffer_free(&stream->events);
    wv_map_free(&stream->type_ids);
    *stream = (wv_fake_stream){0};
}
