/* The shim's side of the way to the recorder. */
#pragma once

#include <stdbool.h>

#include "shim/journal.h"

/* Remembers where the recorder listens, before the program can change its environment. */
void channel_configure(void);

bool channel_may_be_used(void);

/*
 * Maps a new journal and sends it to the recorder. NULL if there is no recorder. With `at`, it
 * takes the place of a journal that was retired.
 */
struct journal *channel_open_journal(struct journal *at, const void *cond);

/* Lets the recorder know that the journal has ended. A late write to it is harmless. */
void channel_retire_journal(struct journal *journal);
