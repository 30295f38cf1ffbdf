// Patterns that take tags from a name, as "<vm>:Hv VP *" does. A <tag> is as long as it can be, and
// never empty; a * is as short as it can be. Case is ignored.
#ifndef WV_SETS_PATTERN_H
#define WV_SETS_PATTERN_H

#include "base/buffer.h"
#include "winvitals/collector.h"
#include "winvitals/set.h"

// The same pattern for wv_text_matches.
typedef struct wv_plain_pattern {
    char text[WV_SET_MAX_PATTERN + 1];
} wv_plain_pattern;

wv_plain_pattern wv_pattern_without_tags(const char *pattern);

// If `name` fits, adds the key and the value of each tag to `pairs`, each with a terminator.
bool wv_pattern_capture(const char *pattern, const char *name, wv_buffer *pairs);

// The tags of one series. It borrows their texts. Start it zeroed, or by setting it.
typedef struct wv_tag_list {
    wv_tag items[WV_MAX_SERIES_TAGS];
    size_t count;
} wv_tag_list;

// The tags must have different keys.
void wv_tag_list_set(wv_tag_list *list, wv_tags tags);

// In these, a later tag replaces an earlier one with its key.
void wv_tag_list_add(wv_tag_list *list, wv_tags tags);
void wv_tag_list_add_pairs(wv_tag_list *list, const char *pairs, size_t size);

#endif
