/* Plays a shim's journal into the intervals of its GIL. The journal may hold anything. */
#pragma once

#include "python/thread_list.h"
#include "shim/journal.h"

/* Zeroed memory is the start of a journal. */
struct replay {
    uint64_t tail, lost;
    uint64_t brief_ns;
    uint32_t brief_holds;
    int32_t last_dropper; /* its own tid */
    uint64_t read_at;
    uint64_t adopted_take; /* the start of a hold that we have seen before the shim wrote it */
};

/* When the journal's GIL was first used; `otherwise` if it has not been. */
uint64_t replay_start(const struct journal *journal, uint64_t otherwise);

/* Plays what is new. Returns whether there was anything. */
bool replay_journal(struct replay *replay, struct journal *journal, struct intervals *gil,
                    struct thread_list *threads);
