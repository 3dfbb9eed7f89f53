/* Walks a thread's Python frames, and gives each the address that stands for its function and line.
 */
#pragma once

#include "python/events.h"
#include "python/runtime.h"
#include "python/snapshot.h"

/* What is known of one process's code objects. Zeroed memory knows nothing. */
struct codes {
    struct table by_address;
    uint64_t type;
    size_t table_bytes; /* of the line tables that have been copied */
};

void codes_clear(struct codes *codes);

/* Room for one walk, of any process. */
struct walker;

struct walker *walker_new(struct events *events);
void walker_free(struct walker *walker);

/*
 * The stack of a PyThreadState, valid until the next walk. It is empty if the thread runs no Python
 * code, and also if it changed so fast that every attempt was torn.
 */
struct python_stack *walker_walk(struct walker *walker, struct runtime *runtime,
                                 struct codes *codes, uint64_t thread_state,
                                 struct footprint *footprint);
