#include "counters/query.h"

#include "base/error.h"
#include "base/map.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

#define SUBJECT_START "counter object \""
enum { SUBJECT_SIZE = 256 };

typedef struct query {
    wv_object_indexes indexes;
    const char *name; // As the table spells it.
    wv_index_text spare;
} query;

// NULL if the table lacks the name.
static const wv_answer *ask(wv_sample *sample, const wv_counter_names *names, const char *object,
                            query *asked) {
    wv_counter_names_indexes(names, object, &asked->indexes);
    if (asked->indexes.count == 0) {
        return NULL;
    }
    asked->name = wv_counter_names_english(names, asked->indexes.items[0], &asked->spare);
    char subject[SUBJECT_SIZE] = SUBJECT_START;
    wv_text_copy(subject + strlen(SUBJECT_START), sizeof subject - sizeof SUBJECT_START,
                 asked->name);
    subject[strlen(subject)] = '"';
    const wv_indexes_text argument = wv_object_indexes_format(&asked->indexes);
    const wv_tuning_text tuning = wv_counter_tuning_of(sample);
    return wv_ask(sample, &(wv_request){.source = WV_SOURCE_COUNTER_BLOCK,
                                        .argument = argument.text,
                                        .tuning = tuning.text,
                                        .subject = subject,
                                        .counter_object = asked->name});
}

void wv_counter_query_plan(wv_sample *sample, const wv_counter_names *names, const char *object) {
    query asked;
    (void)ask(sample, names, object, &asked);
}

static const char *advice_for(uint32_t error) {
    if (error == WV_ERROR_ACCESS_DENIED) {
        return "; add the account to the group Performance Monitor Users";
    }
    return error == WV_ERROR_BUFFER_OVERFLOW ? "; its data is larger than the limit of 64 MB" : "";
}

static wv_counters_status find_object(wv_sample *sample, const query *asked,
                                      const wv_answer *answer, wv_counter_reply *reply) {
    const wv_perf_search search = wv_perf_block_open(&reply->block, answer->data, answer->size)
                                      ? wv_perf_find_object(&reply->block, asked->indexes.items,
                                                            asked->indexes.count, &reply->object)
                                      : WV_PERF_DAMAGED;
    if (search == WV_PERF_DAMAGED) {
        wv_fail(sample, "the provider of counter object \"%s\" returned damaged data", asked->name);
        return WV_COUNTERS_UNAVAILABLE;
    }
    if (search != WV_PERF_FOUND) {
        return WV_COUNTERS_ABSENT;
    }
    const wv_perf_walk *const counters = &reply->object.counters;
    reply->definitions = wv_hash(reply->names->version << 32 | counters->left, counters->bytes.data,
                                 counters->bytes.size);
    return WV_COUNTERS_READ;
}

wv_counters_status wv_counter_query_read(wv_sample *sample, const wv_counter_names *names,
                                         const char *object, wv_counter_reply *reply) {
    query asked;
    const wv_answer *const answer = ask(sample, names, object, &asked);
    if (!answer || answer->status == WV_ANSWER_UNSUPPORTED) {
        return WV_COUNTERS_ABSENT;
    }
    if (answer->status == WV_ANSWER_FAILED) {
        wv_fail(sample, "counter object \"%s\" could not be read: %s on attempt %" PRIu32 "%s",
                asked.name, wv_describe_error(answer->error).text, answer->retries + 1,
                advice_for(answer->error));
    }
    if (answer->status != WV_ANSWER_OK) {
        return WV_COUNTERS_UNAVAILABLE;
    }
    reply->names = names;
    reply->at_ns = answer->time.monotonic_ns;
    return find_object(sample, &asked, answer, reply);
}
