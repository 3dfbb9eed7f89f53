/* The processes that belong to a recording: some that were named, and all that descend from them.
 */
#pragma once

#include <stdbool.h>

#include "base/table.h"

struct family {
    bool has_everyone;
    bool has_descendants;
    struct table kinship; /* of each process that existed at the last search */
    uint64_t latest_pid;
};

void family_add(struct family *family, int pid);
void family_clear(struct family *family);

/* The pids of the members that have appeared since the last call. */
GArray *family_search(struct family *family);
