#include "symbols/relay.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "base/write.h"

/* A read gives one page, and waking the parser for each would cost more than it saves. */
enum {
    LOAD_SIZE = 32 << 10
};

struct relay {
    int from, pipe[2];
};

static void *carry(void *context)
{
    struct relay *relay = context;
    char load[2 * LOAD_SIZE];
    size_t size;

    do {
        ssize_t got = 1;

        for (size = 0; size < LOAD_SIZE && got > 0; size += MAX(got, 0))
            got = TEMP_FAILURE_RETRY(read(relay->from, load + size, sizeof(load) - size));
    } while (write_fully(relay->pipe[1], load, size, NULL) == 0 && size >= LOAD_SIZE);
    close(relay->pipe[1]);
    return NULL;
}

void relay_parse(const struct file *file, file_parser parse, void *context)
{
    struct relay relay = {.from = file->fd};
    pthread_t thread;

    if (pipe2(relay.pipe, O_CLOEXEC) != 0) {
        file_parse(file, 0, parse, context);
        return;
    }
    if (pthread_create(&thread, NULL, carry, &relay) == 0) {
        file_parse(&(struct file){.fd = relay.pipe[0]}, 0, parse, context);
        pthread_join(thread, NULL);
    } else {
        file_parse(file, 0, parse, context);
        close(relay.pipe[1]);
    }
    close(relay.pipe[0]);
}
