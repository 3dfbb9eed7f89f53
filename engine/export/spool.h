/*
 * Writes chunks of text to a file while the caller fills the next one. In a bulky export the
 * kernel's share of the work is as great as ours.
 */
#pragma once

#include <glib.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>

struct spool {
    int fd; /* its own, so that the file may be closed during a write */
    GString *chunk;
    pthread_t thread;
    bool is_writing;
    int error; /* the errno of the first failure; read it only after spool_wait() */
};

void spool_open(struct spool *spool, FILE *file);

/* Starts to write text, and returns an empty string in exchange. */
GString *spool_exchange(struct spool *spool, GString *text);

/* Returns spool->error once all is written. */
int spool_wait(struct spool *spool);

/* May be called again. */
void spool_close(struct spool *spool);
