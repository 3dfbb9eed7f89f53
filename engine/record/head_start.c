#include "record/head_start.h"

#include "base/job_queue.h"
#include "base/table.h"

struct request {
    uint64_t code_id, address;
};

struct head_start {
    struct job_queue *requests;
    struct table requested; /* functions, by their frames */
};

static void serve(void *job, G_GNUC_UNUSED void *context)
{
    g_autofree struct request *request = job;

    code_functions(request->code_id, request->address, &(struct source_place){0}, 1);
}

struct head_start *head_start_new(void)
{
    struct head_start head_start = {.requests = job_queue_new(serve, NULL, 0)};

    return g_memdup2(&head_start, sizeof(head_start));
}

void head_start_free(struct head_start *head_start)
{
    job_queue_abandon(head_start->requests);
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

        job_queue_add(head_start->requests, g_memdup2(&request, sizeof(request)));
        table_put(&head_start->requested, function, head_start);
    }
}
