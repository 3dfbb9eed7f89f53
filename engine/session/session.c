#include "session/session.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "data/deferred.h"
#include "data/reader.h"
#include "machine/machine.h"
#include "session/filter.h"
#include "session/formats.h"
#include "session/group.h"
#include "session/guide.h"

enum {
    PIPE_GRACE_US = 1000000
};

struct session {
    struct source *source;
    struct reader *reader;
    struct delivery *delivery;
    size_t next; /* in the delivery's batch */
    struct deferred deferred;
    struct guide *guide;
    const struct record *ahead; /* read, but later than the guide's next sample */

    struct header *header;
    struct binaries *binaries;
    struct machine *machine;
    struct frames *frames;
    struct stack_context stacks;
    struct filter *filter;
    struct group group;
    struct event event;
    GData *attachments;

    struct session_counts counts;
    uint64_t overflowed, overflowed_by_totals, dropped;
    bool passes_all_threads;
    int64_t interrupted_at;
};

struct session *session_open(const char *path, const struct session_options *options,
                             struct frames *frames, GError **error)
{
    struct session *session = g_new0(struct session, 1);

    session->source = source_open(path, options->order, &session->header, error);
    if (!session->source) {
        g_free(session);
        return NULL;
    }
    session->reader = reader_new(session->source, !options->single_thread);
    session->binaries = binaries_new(&options->symbols, session->header);
    session->machine = machine_new(session->binaries);
    session->frames = frames;
    session->guide = options->guide;
    session->stacks = (struct stack_context){.header = session->header,
                                             .max_depth = options->max_stack,
                                             .inlines = !options->no_inline,
                                             .single_thread = options->single_thread};
    session->counts.first_time = session->counts.last_time = NO_TIME;
    if (!formats_supply(session->header, path, options->formats, error) ||
        !filter_new(&session->filter, &options->filter, session->header, path, error))
        g_clear_pointer(&session, session_free);
    return session;
}

void session_follow(struct session *session, struct guide *guide)
{
    session->guide = guide;
}

void session_close(struct session *session)
{
    if (!session->source)
        return;
    session->delivery = NULL;
    deferred_clear(&session->deferred);
    g_clear_pointer(&session->reader, reader_free);
    source_close(g_steal_pointer(&session->source));
}

void session_free(struct session *session)
{
    session_close(session);
    g_datalist_clear(&session->attachments);
    group_clear(&session->group);
    filter_free(session->filter);
    machine_free(session->machine);
    binaries_free(session->binaries);
    header_free(session->header);
    g_free(session);
}

bool session_interrupted(struct session *session)
{
    if (!interrupted())
        return false;
    if (!session->interrupted_at)
        session->interrupted_at = g_get_monotonic_time();
    session->counts.is_partial |= !session->header->is_stream ||
                                  g_get_monotonic_time() - session->interrupted_at > PIPE_GRACE_US;
    return session->counts.is_partial;
}

bool session_refill(struct session *session, GError **error)
{
    if (session->guide && !guide_is_ready(session->guide)) {
        guide_wait(session->guide);
        return true;
    }
    if (session->delivery && session->delivery->is_last) {
        if (session->delivery->error)
            g_propagate_error(error, g_error_copy(session->delivery->error));
        return false;
    }
    session->delivery = reader_next(session->reader);
    session->next = 0;
    return true;
}

static void note_progress(struct session *session)
{
    struct delivery *delivery = session->delivery;

    session->counts.bytes_read = delivery->progress.bytes_read;
    session->counts.bytes_total = delivery->progress.bytes_total;
    session->counts.late = delivery->progress.late;
    session->counts.unknown = delivery->progress.unknown;
    if (delivery->warnings)
        g_ptr_array_extend_and_steal(session->header->warnings,
                                     g_steal_pointer(&delivery->warnings));
}

static inline const struct record *next_record(struct session *session)
{
    for (const struct record *record; session->delivery;) {
        const struct batch *batch = &session->delivery->batch;
        bool is_used_up = session->next == batch->count;

        if (session->deferred.queue.length &&
            (record = deferred_pop(&session->deferred, is_used_up && session->delivery->is_last)))
            return record;
        if (is_used_up) {
            note_progress(session);
            break;
        }
        record = &batch->records[session->next++];
        /* The bytes were last touched by the other core, long ago. */
        const struct record *soon = &batch->records[MIN(session->next + 6, batch->count - 1)];

        __builtin_prefetch(soon->bytes + 16);
        __builtin_prefetch(soon->bytes + 80);
        __builtin_prefetch(soon->bytes + soon->size - 16); /* how much of a stack was copied */
        if (!deferred_concerns(&session->deferred, record))
            return record;
        deferred_push(&session->deferred, record);
    }
    return NULL;
}

/* Ours up to the time of the guide's next sample; then that sample, if we had none like it. */
static const struct record *next_guided(struct session *session)
{
    if (!session->ahead)
        session->ahead = next_record(session);

    uint64_t time = session->ahead ? session->ahead->time : NO_TIME;
    bool is_over = !session->ahead && session->delivery && session->delivery->is_last;
    const struct record *wanted = guide_next(session->guide);

    if (wanted && (is_over || (time != NO_TIME && wanted->time != NO_TIME && time > wanted->time)))
        return guide_adopt(session->guide, session->header);
    return g_steal_pointer(&session->ahead);
}

/*
 * A LOST record counts what a full buffer turned away. Newer recorders count the same again in
 * closing LOST_SAMPLES records, which have no time; those with a time come from the hardware.
 */
static void count_lost(struct session *session, const struct record *record)
{
    enum {
        MISC_FILTERED_ON_PURPOSE = 1 << 15
    };
    struct sideband sideband;

    sideband_parse(record, &sideband);
    if (record->kind == RECORD_LOST)
        session->overflowed += sideband.lost.count;
    else if (record->time != NO_TIME)
        session->dropped += sideband.lost.count;
    else if (!(record->misc & MISC_FILTERED_ON_PURPOSE))
        session->overflowed_by_totals += sideband.lost.count;
    session->counts.lost =
        MAX(session->overflowed, session->overflowed_by_totals) + session->dropped;
}

static inline void count_sample(struct session_counts *counts, uint64_t time)
{
    counts->samples++;
    if (time != NO_TIME) {
        counts->first_time = MIN(counts->first_time, time);
        counts->last_time = counts->last_time == NO_TIME ? time : MAX(counts->last_time, time);
    }
}

/* Makes session->event of a record. False if that is not an event by itself. */
static inline bool accept(struct session *session, const struct record *record)
{
    const struct event_type *type = record->type;

    session->counts.records++;
    session->event = (struct event){*record, machine_apply(session->machine, record), 0};
    if (record->kind == RECORD_SAMPLE) {
        count_sample(&session->counts, record->time);
        session->event.period = type->period_offset ? sample_word(record, type->period_offset)
                                : type->attr.freq   ? 0
                                                    : type->attr.sample_period;
        return !event_type_has(type, PERF_SAMPLE_READ) || !group_begin(&session->group, record);
    }
    if (record->kind == RECORD_LOST || record->kind == RECORD_LOST_SAMPLES)
        count_lost(session, record);
    else if (record->kind >= RECORD_ATTR)
        header_apply(session->header, record);
    return true;
}

static inline bool is_selected(struct session *session, const struct event *event)
{
    if (session->guide && event->record.kind == RECORD_SAMPLE &&
        !guide_claims(session->guide, &event->record) && !session->passes_all_threads)
        return false;
    return !session->filter || filter_passes(session->filter, event, session->frames);
}

const struct event *session_next(struct session *session)
{
    while (!session->guide || guide_is_ready(session->guide)) {
        if (!group_has_more(&session->group) ||
            !group_next(&session->group, session->header, &session->event)) {
            const struct record *record =
                session->guide ? next_guided(session) : next_record(session);

            if (!record)
                break;
            if (!accept(session, record))
                continue;
        }
        if (is_selected(session, &session->event))
            return &session->event;
    }
    return NULL;
}

const struct header *session_header(const struct session *session)
{
    return session->header;
}

struct binaries *session_binaries(const struct session *session)
{
    return session->binaries;
}

struct frames *session_frames(const struct session *session)
{
    return session->frames;
}

struct stack_context *session_stacks(struct session *session)
{
    return &session->stacks;
}

GData **session_attachments(struct session *session)
{
    return &session->attachments;
}

const struct filter *session_pass_all_threads(struct session *session)
{
    session->passes_all_threads = session->filter && filter_pass_all_threads(session->filter);
    return session->passes_all_threads ? session->filter : NULL;
}

const GArray *session_time_ranges(const struct session *session)
{
    return session->filter ? filter_time_ranges(session->filter) : NULL;
}

struct task *session_find_task(struct session *session, int32_t tid)
{
    return machine_find_task(session->machine, tid);
}

const char *session_cgroup(const struct session *session, uint64_t id)
{
    return machine_cgroup(session->machine, id);
}

const struct session_counts *session_counts(const struct session *session)
{
    return &session->counts;
}

void session_warnings(const struct session *session, GPtrArray *warnings)
{
    const struct session_counts *counts = &session->counts;

    if (session->counts.is_partial)
        warnings_add(warnings, "interrupted: the result is partial");
    for (size_t i = 0; i < session->header->warnings->len; i++)
        warnings_add(warnings, "%s", (const char *)session->header->warnings->pdata[i]);
    if (counts->lost)
        warnings_add(warnings,
                     "%" PRIu64 " events were lost while recording (%.3g%% of all); a larger "
                     "buffer (record -m) or fewer events would lose fewer",
                     counts->lost,
                     100 * (double)counts->lost / ((double)counts->lost + (double)counts->samples));
    if (counts->late)
        warnings_add(warnings, "%" PRIu64 " samples were written too late to be put in time order",
                     counts->late);
    if (counts->unknown)
        warnings_add(warnings, "%" PRIu64 " records of unknown kinds were skipped",
                     counts->unknown);
    if (header_count_unknown_features(session->header))
        warnings_add(warnings, "%u header sections of unknown kinds were skipped",
                     header_count_unknown_features(session->header));
    if (session->header->has_hardware_trace && !session->guide)
        warnings_add(
            warnings,
            "the hardware trace in this recording (Intel PT, CoreSight) is not "
            "decoded; perf decodes it for the same script with --dlfilter dlfilter-lua.so");
    binaries_warnings(session->binaries, warnings);
    stack_warnings(&session->stacks, warnings);
}
