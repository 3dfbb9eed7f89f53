/*
 * Records on their way into a pipe. A thread of its own does the writing, so a slow reader holds
 * up neither the rings nor the file. While that reader is behind, its samples are dropped, and a
 * LOST record tells it how many.
 */
#pragma once

#include "record/descriptors.h"

struct feed;

/*
 * Takes fd over, and starts with the bytes of head. A pipe's ATTR record has no room for thousands
 * of ids, so all records are given the first id of their event. A reader that is `live` counts as
 * behind after seconds, any other only after many megabytes.
 */
struct feed *feed_new(int fd, struct bytes head, const struct descriptors *descriptors, bool live);

/* One thread at a time calls these: any number of records, then the end of the round. */
void feed_add(struct feed *feed, const struct perf_event_header *record, int cpu);
void feed_end_round(struct feed *feed);
void feed_end(struct feed *feed);

/* The errno that ended the writing, or 0. */
int feed_error(const struct feed *feed);
uint64_t feed_dropped(const struct feed *feed);

/*
 * Ends the feed and waits until all is written; but a live reader has read all that it wants by
 * now. Returns feed_error().
 */
int feed_finish(struct feed *feed);
void feed_free(struct feed *feed);
