/* A recording on disk or in a pipe, as batches of records in time order. For one thread. */
#pragma once

#include "data/header.h"
#include "data/order.h"
#include "data/sorter.h"

struct source_progress {
    uint64_t bytes_read, bytes_total;
    uint64_t late, unknown;
};

/* A batch, with what the source had to say by its end. */
struct delivery {
    struct source_progress progress;
    bool is_last;
    GPtrArray *warnings; /* these two in the last one only */
    GError *error;
    struct batch batch;
};

struct source;

/*
 * Reads the header, with the records that come before the first event. The caller owns *header,
 * which must outlive the source.
 */
struct source *source_open(const char *path, enum source_order order, struct header **header,
                           GError **error);

/* The same for an unfinished file, live, until the descriptor `finished` becomes readable. */
struct source *source_follow(const char *path, int finished, struct header **header,
                             GError **error);

void source_close(struct source *source);

/* Replaces what the delivery holds. It may stay empty if the input is silent. */
void source_fill(struct source *source, struct delivery *delivery);

struct delivery *delivery_new(void);
void delivery_free(struct delivery *delivery);

/* Reads a recording afresh and shows `visit` its records, for as long as that returns true. */
bool source_scan(const char *path, bool (*visit)(const struct record *, void *), void *data,
                 GError **error);
