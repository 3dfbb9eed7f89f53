/*
 * Spans as a page holds them, for assets/timeline/spans.js. In base64, each has five varints: its
 * start since the one before, its length, its style, its detail, and its value + 1.
 */
#pragma once

#include "analysis/span_store.h"

/* False, with errno, if a span cannot be read. The file keeps its own errors. */
bool write_packed_spans(FILE *file, struct span_store *spans, int64_t origin);
