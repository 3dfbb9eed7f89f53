/*
 * The bulk of a file in the JSON Trace Event Format: slices, flows, counters and instants. Each
 * event begins with a comma, so something must precede the first.
 *
 * Times count from an origin, because readers take them as microseconds in a double, which loses
 * nanoseconds after 102 days. Every name is given as a JSON string, with its quotes, so that it is
 * escaped once and not for each span. Likewise a track is the text `"pid":1,"tid":2`.
 */
#pragma once

#include "analysis/span_store.h"
#include "export/spool.h"

struct trace;

struct trace_style {
    const char *name;
    const char *detail_key, *value_key; /* among a slice's arguments */
    const char *flow_name;              /* NULL if no flow leads to its slices */
    bool is_named_by_detail;
};

struct trace *trace_new(FILE *file, int64_t origin);
void trace_free(struct trace *trace);

/* What the events go through. It keeps the errors of writing. */
struct spool *trace_spool(struct trace *trace);

/* These say what the numbers in spans stand for, and may be called again when that changes. */
void trace_define_style(struct trace *trace, unsigned number, const struct trace_style *style);
/* `cause` is the track that flows come from, or NULL. */
void trace_define_detail(struct trace *trace, unsigned number, const char *text, const char *cause);

/* False, with errno, if a span cannot be read or has no style. */
bool trace_write_slices(struct trace *trace, const char *track, struct span_store *spans);
bool trace_write_counter(struct trace *trace, const char *track, struct span_store *spans,
                         const char *name, const char *unit);

/* `arguments` is a JSON object. Without a track, the instant belongs to the whole trace. */
void trace_write_instant(struct trace *trace, const char *track, int64_t time, const char *name,
                         const char *arguments);
