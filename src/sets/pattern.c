#include "sets/pattern.h"

#include "base/text.h"

#include <string.h>

// The config reader has seen to it that each < has its >.
static const char *after_tag(const char *pattern) {
    return strchr(pattern, '>') + 1;
}

wv_plain_pattern wv_pattern_without_tags(const char *pattern) {
    wv_plain_pattern plain;
    char *next = plain.text;
    while (*pattern) {
        if (*pattern == '<') {
            *next++ = '?';
            *next++ = '*';
            pattern = after_tag(pattern);
        } else {
            *next++ = *pattern++;
        }
    }
    *next = '\0';
    return plain;
}

// The first or the last place in `name` from which `rest` fits. There is one.
static const char *find_fit(const char *rest, const char *name, bool is_last) {
    const wv_plain_pattern plain = wv_pattern_without_tags(rest);
    const char *found = name;
    do {
        if (wv_text_matches(plain.text, name)) {
            found = name;
            if (!is_last) {
                break;
            }
        }
    } while (wv_text_next(&name) != 0);
    return found;
}

bool wv_pattern_capture(const char *pattern, const char *name, wv_buffer *pairs) {
    if (!wv_text_matches(wv_pattern_without_tags(pattern).text, name)) {
        return false;
    }
    while (strchr(pattern, '<')) {
        if (*pattern == '<') {
            const char *const rest = after_tag(pattern);
            const char *const end = find_fit(rest, name, true);
            wv_buffer_add(pairs, pattern + 1, (size_t)(rest - pattern) - 2);
            wv_buffer_add_char(pairs, '\0');
            wv_buffer_add(pairs, name, (size_t)(end - name));
            wv_buffer_add_char(pairs, '\0');
            pattern = rest;
            name = end;
        } else if (wv_text_next(&pattern) == '*') {
            name = find_fit(pattern, name, false);
        } else {
            (void)wv_text_next(&name);
        }
    }
    return true;
}

static void put(wv_tag_list *list, wv_tag tag) {
    size_t position = 0;
    while (position < list->count && strcmp(list->items[position].key, tag.key) != 0) {
        position++;
    }
    list->items[position] = tag;
    list->count += position == list->count;
}

void wv_tag_list_set(wv_tag_list *list, wv_tags tags) {
    for (list->count = 0; list->count < tags.count; list->count++) {
        list->items[list->count] = tags.items[list->count];
    }
}

void wv_tag_list_add(wv_tag_list *list, wv_tags tags) {
    for (size_t i = 0; i < tags.count; i++) {
        put(list, tags.items[i]);
    }
}

void wv_tag_list_add_pairs(wv_tag_list *list, const char *pairs, size_t size) {
    for (size_t at = 0; at < size;) {
        const char *const key = pairs + at;
        const char *const value = key + strlen(key) + 1;
        put(list, (wv_tag){key, value});
        at = (size_t)(value - pairs) + strlen(value) + 1;
    }
}
