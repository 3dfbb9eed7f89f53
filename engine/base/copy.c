#include "base/copy.h"

#include <errno.h>
#include <glib.h>
#include <unistd.h>

#include "base/write.h"

/* The kernel refuses to copy between file systems, and may take a file of /proc for empty. */
int copy_fully(int from, int to, uint64_t most)
{
    char buffer[64 << 10];
    off64_t offset = 0;

    while ((uint64_t)offset < most &&
           copy_file_range(from, &offset, to, NULL, MIN(most - offset, G_MAXINT), 0) > 0)
        continue;
    while ((uint64_t)offset < most) {
        ssize_t got =
            TEMP_FAILURE_RETRY(pread(from, buffer, MIN(most - offset, sizeof(buffer)), offset));
        int failure = got < 0 ? errno : write_fully(to, buffer, got, NULL);

        if (failure || !got)
            return failure;
        offset += got;
    }
    return 0;
}
