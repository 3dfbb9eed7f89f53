#include "session/guide.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/deadline.h"
#include "base/interrupt.h"
#include "data/sample.h"

enum {
    BUFFER_SIZE = 256 << 10,
    YIELDS_BEFORE_SLEEP = 200,
};

enum turn {
    SESSION_WORKS,
    SESSION_WAITS,
    SESSION_GONE,
};

/* A buffer is a series of these. */
struct entry {
    struct record record;
    uint8_t bytes[];
};

struct guide {
    GByteArray *filling; /* the decoder's */
    GPtrArray *types;

    GByteArray *reading; /* the session's, except while it waits */
    size_t position;
    bool is_last, is_waiting;
    struct table adopted; /* by the decoder's type */

    _Atomic enum turn turn;
    atomic_bool takes_turns; /* for every sample, so that sleeping would cost more than the work */
    pthread_mutex_t lock;
    pthread_cond_t changed;
};

struct guide *guide_new(void)
{
    struct guide *guide = g_new0(struct guide, 1);

    guide->filling = g_byte_array_new();
    guide->reading = g_byte_array_new();
    guide->types = g_ptr_array_new_with_free_func((GDestroyNotify)event_type_free);
    pthread_mutex_init(&guide->lock, NULL);
    pthread_cond_init(&guide->changed, NULL);
    return guide;
}

void guide_free(struct guide *guide)
{
    g_byte_array_unref(guide->filling);
    g_byte_array_unref(guide->reading);
    g_ptr_array_unref(guide->types);
    table_clear(&guide->adopted, NULL);
    pthread_cond_destroy(&guide->changed);
    pthread_mutex_destroy(&guide->lock);
    g_free(guide);
}

static void set_turn(struct guide *guide, enum turn turn)
{
    pthread_mutex_lock(&guide->lock);
    if (guide->turn != SESSION_GONE)
        guide->turn = turn;
    pthread_cond_signal(&guide->changed);
    pthread_mutex_unlock(&guide->lock);
}

/* Returns the turn, which is the same one if a poll interval has passed. */
static enum turn wait_for_change(struct guide *guide, enum turn from)
{
    for (int i = 0; i < YIELDS_BEFORE_SLEEP && guide->turn == from && guide->takes_turns; i++)
        sched_yield();
    pthread_mutex_lock(&guide->lock);
    if (guide->turn == from)
        cond_wait_until(&guide->changed, &guide->lock,
                        g_get_monotonic_time() + INTERRUPT_POLL_MS * 1000L);
    pthread_mutex_unlock(&guide->lock);
    return guide->turn;
}

static bool wait_for_session(struct guide *guide)
{
    while (guide->turn == SESSION_WORKS)
        wait_for_change(guide, SESSION_WORKS);
    return guide->turn == SESSION_WAITS;
}

static void hand_over(struct guide *guide, bool is_last)
{
    GByteArray *full = guide->filling;

    if (wait_for_session(guide)) {
        guide->filling = guide->reading;
        guide->reading = full;
        guide->position = 0;
        guide->is_last = is_last;
        set_turn(guide, SESSION_WORKS);
    }
    g_byte_array_set_size(guide->filling, 0);
}

const struct event_type *guide_add_type(struct guide *guide, const struct perf_event_attr *attr,
                                        const char *name)
{
    struct event_type *type = event_type_new((struct bytes){(const uint8_t *)attr, sizeof(*attr)},
                                             (struct words){0}, false);

    type->name = g_strdup(name);
    g_ptr_array_add(guide->types, type);
    return type;
}

static size_t entry_size(const struct record *record)
{
    return sizeof(struct entry) + (record->size + 7UL) / 8 * 8;
}

uint8_t *guide_add(struct guide *guide, const struct record *sample)
{
    if (guide->filling->len >= BUFFER_SIZE)
        hand_over(guide, false);

    size_t at = guide->filling->len;
    struct entry *entry =
        (struct entry *)(g_byte_array_set_size(guide->filling, at + entry_size(sample))->data + at);

    entry->record = *sample;
    return entry->bytes;
}

bool guide_catch_up(struct guide *guide)
{
    if (guide->filling->len) {
        guide->takes_turns = true;
        hand_over(guide, false);
    }
    return wait_for_session(guide);
}

void guide_end(struct guide *guide)
{
    hand_over(guide, true);
}

bool guide_is_ready(const struct guide *guide)
{
    return !guide->is_waiting && (guide->position < guide->reading->len || guide->is_last);
}

void guide_wait(struct guide *guide)
{
    if (!guide->is_waiting)
        set_turn(guide, SESSION_WAITS);
    guide->is_waiting = wait_for_change(guide, SESSION_WAITS) == SESSION_WAITS;
}

static struct record *unread_sample(const struct guide *guide)
{
    if (guide->position == guide->reading->len)
        return NULL;

    struct entry *entry = (struct entry *)(guide->reading->data + guide->position);

    entry->record.bytes = entry->bytes;
    return &entry->record;
}

const struct record *guide_next(const struct guide *guide)
{
    return unread_sample(guide);
}

/* One that the recording has under this name lends its place and format; any other is new. */
static const struct event_type *adopt_type(const struct event_type *theirs, struct header *header)
{
    struct event_type *type;

    for (size_t i = 0; i < header->types->len; i++) {
        const struct event_type *ours = header->types->pdata[i];

        if (strcmp(ours->name, theirs->name) == 0) {
            type = header_add_variant(header, ours, theirs);
            type->tracepoint = ours->tracepoint;
            return type;
        }
    }
    type = event_type_new(theirs->attr_bytes, (struct words){0}, false);
    type->name = g_strdup(theirs->name);
    header_add_type(header, type);
    return type;
}

const struct record *guide_adopt(struct guide *guide, struct header *header)
{
    struct record *record = unread_sample(guide);
    uintptr_t theirs = (uintptr_t)record->type;

    if (!table_get(&guide->adopted, theirs))
        table_put(&guide->adopted, theirs, (void *)adopt_type(record->type, header));
    record->type = table_get(&guide->adopted, theirs);
    return record;
}

bool guide_claims(struct guide *guide, const struct record *sample)
{
    const struct record *next = unread_sample(guide);
    int32_t pid, tid, next_tid;

    if (!next)
        return false;
    record_thread(sample, &pid, &tid);
    record_thread(next, &pid, &next_tid);
    if (sample->time != next->time || tid != next_tid || sample_ip(sample) != sample_ip(next))
        return false;
    guide->position += entry_size(next);
    return true;
}

void guide_leave(struct guide *guide)
{
    set_turn(guide, SESSION_GONE);
}
