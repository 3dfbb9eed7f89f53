#include "record/head_start.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/table.h"
#include "record/worker.h"

struct request {
    uint64_t code_id, address;
};

/* The queue is a pipe. What does not fit is asked for again when it is next seen. */
struct head_start {
    int reading_end, writing_end;
    GThread *thread;
    atomic_bool stopping;
    struct table requested; /* functions, by their frames */
};

static void *serve(void *data)
{
    struct head_start *head_start = data;
    struct request request;
    struct source_place unused;

    while (read(head_start->reading_end, &request, sizeof(request)) > 0 && !head_start->stopping)
        code_functions(request.code_id, request.address, &unused, 1);
    return NULL;
}

struct head_start *head_start_new(void)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC))
        return NULL;
    fcntl(ends[1], F_SETFL, O_NONBLOCK);

    struct head_start *head_start = g_new0(struct head_start, 1);

    head_start->reading_end = ends[0];
    head_start->writing_end = ends[1];
    head_start->thread = worker_start("head start", serve, head_start);
    return head_start;
}

void head_start_free(struct head_start *head_start)
{
    head_start->stopping = true;
    close(head_start->writing_end);
    g_thread_join(head_start->thread);
    close(head_start->reading_end);
    table_clear(&head_start->requested, NULL);
    g_free(head_start);
}

void head_start_add(struct head_start *head_start, const struct callchain *chain)
{
    for (const struct link *link = chain->links; link < chain->links + chain->count; link++) {
        uintptr_t function = (uintptr_t)link->frame->function;

        if (link->frame->kind != BINARY_FILE || table_get(&head_start->requested, function))
            continue;

        struct request request = {binary_code_id(link->map->binary), link->frame->address};

        if (write(head_start->writing_end, &request, sizeof(request)) > 0)
            table_put(&head_start->requested, function, head_start);
    }
}
