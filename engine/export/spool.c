#include "export/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/write.h"

void spool_open(struct spool *spool, FILE *file)
{
    int fd = fflush(file) == 0 ? fcntl(fileno(file), F_DUPFD_CLOEXEC, 0) : -1;
    int error = fd < 0 ? errno : 0;

    *spool = (struct spool){.fd = fd, .chunk = g_string_new(NULL), .error = error};
}

static void *write_chunk(void *argument)
{
    struct spool *spool = argument;

    if (!spool->error)
        spool->error = write_fully(spool->fd, spool->chunk->str, spool->chunk->len, NULL);
    return NULL;
}

int spool_wait(struct spool *spool)
{
    if (spool->is_writing)
        pthread_join(spool->thread, NULL);
    spool->is_writing = false;
    return spool->error;
}

GString *spool_exchange(struct spool *spool, GString *text)
{
    spool_wait(spool);

    GString *written = spool->chunk;

    spool->chunk = text;
    spool->is_writing = pthread_create(&spool->thread, NULL, write_chunk, spool) == 0;
    if (!spool->is_writing)
        write_chunk(spool);
    return g_string_truncate(written, 0);
}

void spool_close(struct spool *spool)
{
    if (!spool->chunk)
        return;
    spool_wait(spool);
    g_string_free(g_steal_pointer(&spool->chunk), true);
    if (spool->fd >= 0)
        close(spool->fd);
}
