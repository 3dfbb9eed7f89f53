#include "stack/namer.h"

#include <stdatomic.h>

#include "base/job_queue.h"
#include "base/pages.h"

enum {
    BATCH_SIZE = 256 /* waking a thread costs as much as many look-ups */
};

struct batch {
    size_t count;
    struct question questions[BATCH_SIZE];
    const struct symbol *answers[BATCH_SIZE];
    atomic_bool is_answered;
};

struct namer {
    struct job_queue *jobs;
    struct batch *filling; /* or NULL */
    GQueue asked;
    atomic_bool is_stopping;
};

static void answer(void *job, void *context)
{
    struct batch *batch = job;
    const struct namer *namer = context;

    pages_use_for_thread();
    for (size_t i = 0; i < batch->count && !namer->is_stopping; i++)
        batch->answers[i] = code_symbol(batch->questions[i].code_id, batch->questions[i].address);
    batch->is_answered = true;
}

struct namer *namer_new(void)
{
    struct namer *namer = g_new0(struct namer, 1);

    namer->jobs = job_queue_new(answer, namer, 0);
    return namer;
}

void namer_free(struct namer *namer)
{
    namer->is_stopping = true;
    job_queue_finish(namer->jobs);
    g_queue_clear_full(&namer->asked, g_free);
    g_free(namer->filling);
    g_free(namer);
}

void namer_ask(struct namer *namer, struct question question, bool is_urgent)
{
    if (!namer->filling)
        namer->filling = g_new0(struct batch, 1);

    struct batch *batch = namer->filling;

    batch->questions[batch->count++] = question;
    if (is_urgent || batch->count == BATCH_SIZE) {
        g_queue_push_tail(&namer->asked, batch);
        job_queue_add(namer->jobs, g_steal_pointer(&namer->filling));
    }
}

/* All of it was last touched by the other core, or long ago. */
static void prefetch_answers(const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        __builtin_prefetch(batch->answers[i]);
    for (size_t i = 0; i < batch->count; i++) {
        prefetch(batch->questions[i].site, sizeof(struct site));
        if (batch->answers[i])
            prefetch(batch->answers[i]->name, 2 * (size_t)CACHE_LINE);
    }
}

void namer_collect(struct namer *namer, void (*take)(struct site *, const struct symbol *))
{
    struct batch *batch;

    while ((batch = g_queue_peek_head(&namer->asked)) && batch->is_answered) {
        prefetch_answers(batch);
        for (size_t i = 0; i < batch->count; i++)
            if (!batch->questions[i].site->frame.function)
                take(batch->questions[i].site, batch->answers[i]);
        g_free(g_queue_pop_head(&namer->asked));
    }
}
