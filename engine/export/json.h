/*
 * JSON's strings and numbers. Floats read back as they were, and any bytes become valid UTF-8 that
 * is safe inside a <script> element.
 */
#pragma once

#include <glib.h>

void json_put_string(GString *out, const char *text, size_t length);

/* An object's opening brace or a comma, then a member's name and the colon. */
void json_put_key(GString *out, char before, const char *name, size_t length);

/* What is not finite becomes null. */
void json_put_float(GString *out, double value);
