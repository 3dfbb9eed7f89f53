/* perf script's text for the events of one session. */
#pragma once

#include "session/session.h"
#include "text/columns.h"

struct text_options {
    struct columns columns;
    const char *stop_symbols; /* comma-separated: callchains end at these. May be NULL. */
    bool nanoseconds, relative_time, delta_time, latency;
    bool hide_callchains, full_source_path;
    bool inline_all;
};

/* Fails if a column that was demanded was not recorded. The session must outlive the printer. */
struct printer *printer_new(struct session *session, const struct text_options *options,
                            GError **error);
void printer_free(struct printer *printer);

/* The printer with default options, which the session owns. */
struct printer *session_printer(struct session *session);

/* Appends the lines of a sample or of any other record. */
void printer_put(struct printer *printer, const struct event *event, GString *out);

/* A tracepoint's print format, which the printer keeps. */
const struct print_format *printer_format(struct printer *printer, const struct event_type *type);

/* The innermost line of source at a sample's ip; and its text, or NULL. */
struct source_place sample_source(const struct event *event);
const char *printer_source_text(struct printer *printer, struct source_place source);

/* perf looks for inlined functions only in the stacks that it unwinds. */
bool event_shows_inlines(struct session *session, const struct event *event, bool inline_all);

/* callchain_resolve(), with or without inlined functions whatever the session's options say. */
const struct callchain *event_callchain(struct session *session, const struct event *event,
                                        bool inlines);

/* Appends perf's reading of a PERF_SAMPLE_DATA_SRC word. */
void put_data_source(GString *out, uint64_t data_src);

/* Appends "NAME:0xVALUE " for each register. machine is an EM_* number. */
void put_registers(GString *out, const struct registers *registers, unsigned machine);
