#include "export/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/write.h"

void spool_open(struct spool *spool, FILE *file)
{
    int fd = fflush(file) == 0 ? fcntl(fileno(file), F_DUPFD_CLOEXEC, 0) : -1;
    int error = fd < 0 ? errno : 0;

    *spool = (struct spool){
        .text = g_string_new(NULL), .error = error, .fd = fd, .chunk = g_string_new(NULL)};
}

static void *write_chunk(void *argument)
{
    struct spool *spool = argument;

    spool->chunk_error = write_fully(spool->fd, spool->chunk->str, spool->chunk->len, NULL);
    return NULL;
}

static void await_chunk(struct spool *spool)
{
    if (spool->is_writing)
        pthread_join(spool->thread, NULL);
    spool->is_writing = false;
    spool->error = spool->error ?: spool->chunk_error;
}

/* False if nothing more is to be written. */
static bool take_text(struct spool *spool)
{
    GString *written = spool->chunk;

    await_chunk(spool);
    spool->chunk = spool->text;
    spool->text = g_string_truncate(written, 0);
    return !spool->error;
}

void spool_start_chunk(struct spool *spool)
{
    if (!take_text(spool))
        return;
    spool->is_writing = pthread_create(&spool->thread, NULL, write_chunk, spool) == 0;
    if (!spool->is_writing)
        write_chunk(spool);
}

void spool_flush(struct spool *spool)
{
    if (take_text(spool))
        write_chunk(spool);
    await_chunk(spool);
}

void spool_close(struct spool *spool)
{
    if (!spool->text)
        return;
    await_chunk(spool);
    g_string_free(g_steal_pointer(&spool->text), true);
    g_string_free(spool->chunk, true);
    if (spool->fd >= 0)
        close(spool->fd);
}
