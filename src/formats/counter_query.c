#include "formats/counter_query.h"

#include "base/text.h"

#include <string.h>

// Each request is put together in every sample, and printf would be much of that. Returns the end.
static char *write_number(char *text, uint64_t number) {
    char *const last = number >= 10 ? write_number(text, number / 10) : text;
    *last = (char)('0' + number % 10);
    return last + 1;
}

wv_indexes_text wv_object_indexes_format(const wv_object_indexes *indexes) {
    wv_indexes_text result = {""};
    char *end = result.text;
    for (size_t i = 0; i < indexes->count; i++) {
        if (i > 0) {
            *end++ = ' ';
        }
        end = write_number(end, indexes->items[i]);
    }
    return result;
}

bool wv_object_indexes_parse(wv_object_indexes *indexes, const char *text) {
    indexes->count = 0;
    for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
        uint32_t index = 0;
        if (indexes->count == WV_MAX_OBJECT_INDEXES || !wv_text_read_u32(&text, &index)) {
            return false;
        }
        indexes->items[indexes->count++] = index;
    }
    return indexes->count > 0;
}

wv_tuning_text wv_counter_tuning_format(wv_counter_tuning tuning) {
    wv_tuning_text result = {""};
    char *const space = write_number(result.text, tuning.attempts);
    *space = ' ';
    (void)write_number(space + 1, tuning.first_wait_ms);
    return result;
}

wv_counter_tuning wv_counter_tuning_parse(const char *text) {
    wv_counter_tuning tuning = {0};
    const bool has_attempts = wv_text_read_u64(&text, &tuning.attempts);
    text += strspn(text, " ");
    if (has_attempts && wv_text_read_u64(&text, &tuning.first_wait_ms) && tuning.attempts >= 1 &&
        tuning.attempts <= WV_MAX_COUNTER_ATTEMPTS &&
        tuning.first_wait_ms <= WV_MAX_COUNTER_WAIT_MS) {
        return tuning;
    }
    return (wv_counter_tuning){WV_DEFAULT_COUNTER_ATTEMPTS, WV_DEFAULT_COUNTER_WAIT_MS};
}
