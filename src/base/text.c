#include "base/text.h"

#include "base/encoding.h"

#include <string.h>

// Longer names are compared by their start.
enum { MAX_SPELLING = 96 };

static bool is_continuation(char byte) {
    return ((uint8_t)byte & 0xC0) == 0x80;
}

uint32_t wv_text_next(const char **text) {
    static const uint32_t lowest[] = {0, 0x80, 0x800, 0x10000};
    const char *const bytes = *text;
    const uint8_t lead = (uint8_t)bytes[0];
    *text += lead != 0;
    if (lead < 0x80) {
        return lead;
    }
    if (lead < 0xC0 || lead > 0xF4) {
        return WV_REPLACEMENT_CHARACTER;
    }
    const size_t following = 1U + (lead >= 0xE0) + (lead >= 0xF0);
    uint32_t character = lead & (0x3FU >> following);
    for (size_t i = 1; i <= following; i++) {
        if (!is_continuation(bytes[i])) {
            return WV_REPLACEMENT_CHARACTER;
        }
        character = character << 6 | ((uint8_t)bytes[i] & 0x3FU);
    }
    if (character < lowest[following] || character > 0x10FFFF ||
        (character >= 0xD800 && character <= 0xDFFF)) {
        return WV_REPLACEMENT_CHARACTER;
    }
    *text += following;
    return character;
}

void wv_buffer_add_character(wv_buffer *buffer, uint32_t character) {
    static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    const size_t following = 0U + (character >= 0x80) + (character >= 0x800) + (character > 0xFFFF);
    uint8_t bytes[4];
    for (size_t i = following; i > 0; i--, character >>= 6) {
        bytes[i] = (uint8_t)(0x80 | (character & 0x3F));
    }
    bytes[0] = (uint8_t)(leads[following] | character);
    wv_buffer_add(buffer, bytes, following + 1);
}

size_t wv_count_characters(const char *text) {
    size_t count = 0;
    while (wv_text_next(&text)) {
        count++;
    }
    return count;
}

bool wv_is_control(uint32_t character) {
    return character < 0x20 || (character >= 0x7F && character <= 0x9F) ||
           (character >= 0x2028 && character <= 0x202E) ||
           (character >= 0x2066 && character <= 0x2069);
}

bool wv_is_unprintable(uint32_t character) {
    return wv_is_control(character) || character == 0x061C || character == 0x200E ||
           character == 0x200F;
}

size_t wv_text_fit(const char *text, size_t limit) {
    size_t length = strnlen(text, limit);
    while (length > 0 && is_continuation(text[length])) {
        length--;
    }
    return length;
}

void wv_text_copy(char *to, size_t size, const char *text) {
    const size_t length = wv_text_fit(text, size - 1);
    memmove(to, text, length);
    to[length] = '\0';
}

void wv_text_copy_printable(char *to, size_t size, const char *text) {
    size_t used = 0;
    while (*text) {
        const char *start = text;
        const uint32_t character = wv_text_next(&text);
        size_t length = (size_t)(text - start);
        if (wv_is_unprintable(character) ||
            (character == WV_REPLACEMENT_CHARACTER && length == 1)) {
            start = "?";
            length = 1;
        }
        if (length >= size - used) {
            break;
        }
        memmove(to + used, start, length);
        used += length;
    }
    to[used] = '\0';
}

void wv_buffer_add_printable(wv_buffer *buffer, const char *text) {
    const size_t length = strlen(text);
    char *const room = (char *)wv_buffer_reserve(buffer, length);
    if (room) {
        wv_text_copy_printable(room, length + 1, text);
        buffer->size += strlen(room);
    }
}

static uint32_t lower_ascii(uint32_t character) {
    return character >= 'A' && character <= 'Z' ? character + ('a' - 'A') : character;
}

static inline uint32_t next_lower(const char **text) {
    const uint8_t byte = (uint8_t) * *text;
    if (byte >= 0x80) {
        return wv_lower_case(wv_text_next(text));
    }
    *text += byte != 0;
    return lower_ascii(byte);
}

void wv_buffer_add_lower(wv_buffer *buffer, const char *text) {
    uint8_t *const room = *text ? wv_buffer_reserve(buffer, strlen(text)) : NULL;
    size_t count = 0;
    for (; room && *text && (uint8_t)*text < 0x80; text++) {
        room[count++] = (uint8_t)lower_ascii((uint8_t)*text);
    }
    buffer->size += count;
    while (*text) {
        wv_buffer_add_character(buffer, next_lower(&text));
    }
}

int wv_text_compare_nocase(const char *left, const char *right) {
    // Names that are compared mostly begin alike.
    while (*left == *right && (uint8_t)*left - 1U < 0x7F) {
        left++, right++;
    }
    for (;;) {
        const uint32_t from_left = next_lower(&left);
        const uint32_t from_right = next_lower(&right);
        if (from_left != from_right || from_left == 0) {
            return (from_left > from_right) - (from_left < from_right);
        }
    }
}

bool wv_text_equal_nocase(const char *left, const char *right) {
    return wv_text_compare_nocase(left, right) == 0;
}

const char *wv_text_after_nocase(const char *text, const char *prefix) {
    while (*prefix) {
        if (next_lower(&prefix) != next_lower(&text)) {
            return NULL;
        }
    }
    return text;
}

// Only the latest `*` is ever retried, so no pattern takes exponential time.
bool wv_text_matches(const char *pattern, const char *text) {
    const char *after_star = NULL;
    const char *star_end = NULL;
    while (*text) {
        const uint32_t wanted = next_lower(&pattern);
        if (wanted == '*' && !*pattern) {
            return true;
        }
        if (wanted == '*') {
            after_star = pattern;
            star_end = text;
        } else if (next_lower(&text) != wanted && wanted != '?') {
            if (!after_star) {
                return false;
            }
            (void)wv_text_next(&star_end);
            pattern = after_star;
            text = star_end;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

bool wv_text_matches_any(wv_texts patterns, const char *text) {
    for (size_t i = 0; i < patterns.count; i++) {
        if (wv_text_matches(patterns.items[i], text)) {
            return true;
        }
    }
    return false;
}

bool wv_text_has_wildcard(const char *pattern) {
    return strpbrk(pattern, "*?") != NULL;
}

bool wv_text_read_u64(const char **text, uint64_t *value) {
    const char *next = *text;
    uint64_t number = 0;
    for (; *next >= '0' && *next <= '9'; next++) {
        const uint64_t digit = (uint64_t)(*next - '0');
        if (number > (UINT64_MAX - digit) / 10) {
            return false;
        }
        number = number * 10 + digit;
    }
    if (next == *text) {
        return false;
    }
    *text = next;
    *value = number;
    return true;
}

bool wv_text_read_u32(const char **text, uint32_t *value) {
    uint64_t wide = 0;
    const bool is_read = wv_text_read_u64(text, &wide) && wide <= UINT32_MAX;
    *value = (uint32_t)wide;
    return is_read;
}

static size_t spell(const char *text, uint32_t *letters) {
    size_t count = 0;
    while (*text && count < MAX_SPELLING) {
        letters[count++] = next_lower(&text);
    }
    return count;
}

static size_t smaller(size_t left, size_t right) {
    return left < right ? left : right;
}

// Edit distance, in which swapping two neighbours is one edit.
void wv_nearest_offer(wv_nearest *nearest, const char *candidate) {
    uint32_t wanted[MAX_SPELLING];
    uint32_t offered[MAX_SPELLING];
    const size_t wanted_count = spell(nearest->wanted, wanted);
    const size_t offered_count = spell(candidate, offered);
    size_t rows[3][MAX_SPELLING + 1] = {{0}};
    for (size_t i = 0; i <= wanted_count; i++) {
        size_t *const row = rows[i % 3];
        const size_t *const above = rows[(i + 2) % 3];
        for (size_t j = 0; j <= offered_count; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            row[j] = smaller(smaller(above[j], row[j - 1]) + 1,
                             above[j - 1] + (wanted[i - 1] != offered[j - 1]));
            if (i > 1 && j > 1 && wanted[i - 1] == offered[j - 2] &&
                wanted[i - 2] == offered[j - 1]) {
                row[j] = smaller(row[j], rows[(i + 1) % 3][j - 2] + 1);
            }
        }
    }
    const size_t distance = rows[wanted_count % 3][offered_count];
    if (distance <= 1 + wanted_count / 3 && (!nearest->best || distance < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
