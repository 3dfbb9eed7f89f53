/* Plays a shim's journal into the intervals of its GIL. The journal may hold anything. */
#pragma once

#include "python/thread_list.h"
#include "shim/journal.h"

/* Zeroed memory is the start of a journal. */
struct replay {
    uint64_t tail, lost;
    bool is_corrupt;
    uint64_t brief_ns;
    uint32_t brief_holds;
    int32_t last_dropper; /* its own tid */
    uint64_t read_at;
    uint64_t adopted_take; /* the start of a hold that we have seen before the shim wrote it */
};

/* When the journal's GIL was first used; `otherwise` if it has not been. */
uint64_t replay_start(const struct journal *journal, uint64_t otherwise);

/* The time of the next entry; UINT64_MAX if there is none. */
uint64_t replay_next_time(struct replay *replay, const struct journal *journal);

/* Plays the entries up to a time, and at least one. */
void replay_entries(struct replay *replay, struct journal *journal, struct intervals *gil,
                    struct thread_list *threads, uint64_t until);

/* Once the entries are played: what the shim has summed since, and a long hold that is open. */
void replay_unwritten(struct replay *replay, const struct journal *journal, struct intervals *gil,
                      struct thread_list *threads);
