/* What other writers of JSON share with the encoder. */
#pragma once

#include <glib.h>

#include "data/record.h"

/* Appends text as a JSON string. */
void json_put_string(GString *out, const char *text, size_t length);

/* Appends the object of a tracepoint's own fields, as JSON Lines has it. */
void json_put_fields(GString *out, const struct record *record);
