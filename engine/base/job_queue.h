/* Jobs that one thread hands over, and another does in order. That thread takes no signals. */
#pragma once

#include <glib.h>

struct job_queue;

/* `run` takes each job over. At most so many wait, or with 0 any number. */
struct job_queue *job_queue_new(void (*run)(void *job, void *context), void *context,
                                unsigned most_waiting);

/* The first job starts the thread. Where none can be had, the job is done at once. */
void job_queue_add(struct job_queue *queue, void *job);

/* Does all that is waiting first. */
void job_queue_finish(struct job_queue *queue);

/* Waits only for the job that has been begun, and gives the others to g_free(). */
void job_queue_abandon(struct job_queue *queue);
