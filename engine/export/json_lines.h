/* Samples as JSON, one line each. docs/exports.md describes the keys. */
#pragma once

#include "base/arena.h"
#include "session/session.h"

struct json_lines {
    bool with_source;

    /* The rest starts as zeros. */
    struct table frames; /* the text of each; they must outlive this */
    struct arena frame_texts;
};

void json_lines_put(struct json_lines *lines, GString *out, struct session *session,
                    const struct event *sample);
void json_lines_clear(struct json_lines *lines);

/* Appends the object of a tracepoint's own fields. */
void json_put_fields(GString *out, const struct record *record);
