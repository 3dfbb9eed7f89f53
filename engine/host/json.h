/* What other writers of JSON share with the encoder. */
#pragma once

#include <glib.h>

/* Appends text as a JSON string. */
void json_put_string(GString *out, const char *text, size_t length);
