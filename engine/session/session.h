/*
 * A session is a source of records plus the machine that they describe. It is pulled:
 *
 *     while (session_refill(session, &error))
 *         while ((event = session_next(session)))
 *             ...
 *
 * Only session_refill() blocks, and it touches nothing that an earlier event refers to, so a host
 * can let other threads use its events meanwhile.
 */
#pragma once

#include "data/order.h"
#include "data/sideband.h"
#include "stack/callchain.h"

struct event {
    struct record record;
    struct task *task; /* never NULL; for COMM, FORK and MMAP, after the record took effect */
    uint64_t period;   /* of a sample: its own, its attr's or its counter's advance; 0 if unknown */
};

/* perf script's selection flags as they were typed. NULL selects everything. */
struct filter_options {
    const char *cpus, *comms, *pids, *tids, *dsos, *symbols, *time, *switch_on, *switch_off;
    bool show_on_off_events;
};

struct session_options {
    struct symbol_options symbols;
    struct filter_options filter;
    const char *formats; /* another recording, to take missing tracepoint formats from */
    struct guide *guide; /* chooses the samples, and may add its own; or NULL */
    unsigned max_stack;
    bool no_inline;
    enum source_order order;
    bool single_thread; /* neither read nor name ahead */
};

struct session;

/* path is a file, a directory, a FIFO or "-". May block, and may fail because of Ctrl-C. */
struct session *session_open(const char *path, const struct session_options *options,
                             struct frames *frames, GError **error);

/* Before the first sample: guides it, as if that had been among its options. */
void session_follow(struct session *session, struct guide *guide);

/* Lets go of the input. Tasks and copies of events stay usable until session_free(). */
void session_close(struct session *session);
void session_free(struct session *session);

/*
 * False at the end, or with error set. It returns true, with nothing to deliver, at
 * least every INTERRUPT_POLL_MS while the input is silent.
 */
bool session_refill(struct session *session, GError **error);

/*
 * Whether Ctrl-C has cut the session short. A pipe gets a moment's grace, because its writer has
 * usually had the same Ctrl-C and is about to send the rest.
 */
bool session_interrupted(struct session *session);

/* The next event that the filters pass, valid until the next call. NULL when a refill is due. */
const struct event *session_next(struct session *session);

const struct header *session_header(const struct session *session);
struct binaries *session_binaries(const struct session *session);
struct frames *session_frames(const struct session *session);
struct stack_context *session_stacks(struct session *session);

/* Whatever a later folder wants to keep for as long as the session. */
GData **session_attachments(struct session *session);

/* Stops selecting by thread, and returns the filter to ask about that; NULL if it never did. */
const struct filter *session_pass_all_threads(struct session *session);

/* The ranges of --time, as an array of struct time_range; NULL without it. */
const GArray *session_time_ranges(const struct session *session);

/* The thread as it is now, or NULL if it was never seen. */
struct task *session_find_task(struct session *session, int32_t tid);

/* The path of a cgroup id, or NULL. */
const char *session_cgroup(const struct session *session, uint64_t id);

struct session_counts {
    bool is_partial; /* because of Ctrl-C */
    uint64_t samples, records;
    uint64_t lost, late, unknown;
    uint64_t first_time, last_time;   /* of the samples, filtered or not; NO_TIME if none had one */
    uint64_t bytes_read, bytes_total; /* bytes_total is 0 for a stream */
};

const struct session_counts *session_counts(const struct session *session);

/* Everything that the user should know about what was read so far. */
void session_warnings(const struct session *session, GPtrArray *warnings);
