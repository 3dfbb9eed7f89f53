/*
 * Writes chunks of text to a file while the caller fills the next one. In a bulky export the
 * kernel's share of the work is as great as ours.
 */
#pragma once

#include <glib.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>

enum {
    SPOOL_CHUNK = 512 << 10
};

struct spool {
    GString *text; /* the caller appends to it; NULL once the spool is closed */
    int error;     /* the errno of the first failure that has come to light */

    int fd; /* its own, so that the file may be closed during a write */
    GString *chunk;
    int chunk_error;
    pthread_t thread;
    bool is_writing;
};

void spool_open(struct spool *spool, FILE *file);

void spool_start_chunk(struct spool *spool);

/* Starts to write the text, if there is enough of it. */
static inline void spool_pass_on(struct spool *spool)
{
    if (spool->text->len >= SPOOL_CHUNK)
        spool_start_chunk(spool);
}

/* Returns once all of the text is written. */
void spool_flush(struct spool *spool);

/* Drops the text that is left. May be called again. */
void spool_close(struct spool *spool);
