#include "base/write.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/interrupt.h"

int write_fully(int fd, const void *data, size_t size, const atomic_bool *give_up)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)data + done, size - done);

        if (written >= 0)
            done += written;
        else if (errno != EAGAIN && errno != EINTR)
            return errno;
        else if (give_up && *give_up)
            return EPIPE;
        else
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, INTERRUPT_POLL_MS);
    }
    return 0;
}
