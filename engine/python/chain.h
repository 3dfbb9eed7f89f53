/*
 * A thread's chain of frames, which changes while it is copied. What comes out is a chain that the
 * thread really had, though it may lack calls that were too brief to be confirmed.
 */
#pragma once

#include "python/events.h"
#include "python/runtime.h"
#include "python/snapshot.h"

enum {
    CODE_UNIT = 2 /* the bytes of an instruction */
};

/* A frame as it was copied. */
struct link {
    uint64_t frame, code, instruction;
    int32_t copy;
    int32_t stack_top; /* negative while it runs, unless it has called another inline */
    uint8_t owner;
    bool is_called_from_c;
    bool has_ended;    /* or yielded, by the time that it was copied; known up to 3.10 */
    bool has_moved_on; /* from the line of its call */
};

/* From the leaf to the root. */
struct chain {
    size_t count;
    struct link links[MAX_FRAMES];
};

struct chain_reader {
    struct runtime *runtime;
    uint64_t thread_state;
    struct footprint *footprint;
    struct snapshot *snapshot;
    struct chain *spare; /* room for a second copy */
};

/* False if the copy was torn, and it is worth trying again. */
bool chain_read(struct chain_reader *reader, struct chain *chain);
