#include "record/unwinding.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/utsname.h>

#include "data/sorter.h"
#include "machine/machine.h"
#include "record/head_start.h"
#include "record/layout.h"
#include "record/stack_sample.h"
#include "record/worker.h"

/* A batch goes to the thread, and comes back with what it became. */
struct job {
    GList link;
    GByteArray *unwound;
    struct batch batch;
};

struct unwinding {
    struct header *header;
    size_t backlog_limit;

    /* The caller's. */
    struct chunk_pool pool;
    struct chunk *chunk;
    size_t chunk_used;
    struct sorter sorter;
    GQueue spare_jobs;

    /* The thread's. */
    struct binaries *binaries;
    struct machine *machine;
    struct frames *frames;
    struct stack_context stacks;
    struct head_start *head_start; /* or NULL */

    GThread *thread;
    pthread_mutex_t lock; /* of what follows */
    pthread_cond_t changed;
    GQueue waiting, done; /* a job waits until it is done */
    atomic_size_t backlog;
    bool stopping;
};

/* The thread */

static void unwind_record(struct unwinding *unwinding, const struct record *record, GByteArray *out)
{
    struct task *task = machine_apply(unwinding->machine, record);

    if (!has_stack_copy(record)) {
        g_byte_array_append(out, record->bytes, record->size);
        return;
    }

    const struct callchain *user =
        callchain_unwind(unwinding->frames, &unwinding->stacks, record, task);

    stack_sample_rewrite(record, user, out);
    if (unwinding->head_start)
        head_start_add(unwinding->head_start, user);
}

/* NULL when it is time to stop. */
static struct job *await_job(struct unwinding *unwinding)
{
    pthread_mutex_lock(&unwinding->lock);
    while (!unwinding->waiting.head && !unwinding->stopping)
        pthread_cond_wait(&unwinding->changed, &unwinding->lock);

    struct job *job = g_queue_peek_head(&unwinding->waiting);

    pthread_mutex_unlock(&unwinding->lock);
    return job;
}

static void *do_jobs(void *data)
{
    struct unwinding *unwinding = data;

    for (struct job *job; (job = await_job(unwinding));) {
        for (size_t i = 0; i < job->batch.count; i++)
            unwind_record(unwinding, &job->batch.records[i], job->unwound);
        pthread_mutex_lock(&unwinding->lock);
        g_queue_push_tail_link(&unwinding->done, g_queue_pop_head_link(&unwinding->waiting));
        unwinding->backlog -= job->batch.bytes;
        pthread_cond_signal(&unwinding->changed);
        pthread_mutex_unlock(&unwinding->lock);
    }
    return NULL;
}

/* The caller */

static struct header *header_of(const struct descriptors *descriptors)
{
    struct header *header = header_new(false);
    const struct perf_event_attr other = {.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
                                                         PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                                         PERF_SAMPLE_CPU,
                                          .sample_id_all = true};
    struct utsname system;

    uname(&system);
    header->arch = g_strdup(system.machine);
    header_add_type(header, event_type_new((struct bytes){(const uint8_t *)&other, sizeof(other)},
                                           (struct words){0}, false));
    for (size_t event = 0; event < descriptors->event_count; event++) {
        g_autoptr(GArray) ids = descriptors_ids(descriptors, event);
        struct bytes attr = {(const uint8_t *)&descriptors->events[event].attr, sizeof(other)};

        header_add_type(
            header,
            event_type_new(attr, (struct words){(uint8_t *)ids->data, ids->len, false}, false));
    }
    return header;
}

/* The first type is for records that no open event made. */
static struct record view_of(const struct header *header, const struct perf_event_header *bytes)
{
    const struct sample_start *sample = (const struct sample_start *)bytes;
    bool is_sample = bytes->type == RECORD_SAMPLE;
    const struct event_type *type = is_sample ? table_get(&header->types_by_id, sample->id) : NULL;

    return (struct record){
        .bytes = (const uint8_t *)bytes,
        .type = type ?: header->types->pdata[0],
        .time = is_sample                   ? sample->time
                : bytes->type < RECORD_ATTR ? trailer_of(bytes)->time
                                            : NO_TIME,
        .size = bytes->size,
        .misc = bytes->misc,
        .kind = bytes->type,
    };
}

struct unwinding *unwinding_new(const struct descriptors *descriptors, struct bytes running,
                                size_t backlog)
{
    struct unwinding *unwinding = g_new0(struct unwinding, 1);

    unwinding->header = header_of(descriptors);
    unwinding->backlog_limit = unwinding->sorter.window = backlog;
    unwinding->binaries = binaries_new(&(struct symbol_options){0}, unwinding->header);
    unwinding->machine = machine_new(unwinding->binaries);
    unwinding->frames = frames_new();
    unwinding->stacks.header = unwinding->header;
    for (size_t at = 0; at < running.size;) {
        struct record record = view_of(unwinding->header, (const void *)(running.data + at));

        machine_apply(unwinding->machine, &record);
        at += record.size;
    }
    pthread_mutex_init(&unwinding->lock, NULL);
    pthread_cond_init(&unwinding->changed, NULL);
    unwinding->thread = worker_start("unwind", do_jobs, unwinding);
    return unwinding;
}

void unwinding_expect_report(struct unwinding *unwinding)
{
    unwinding->head_start = head_start_new();
}

void unwinding_add(struct unwinding *unwinding, const struct perf_event_header *bytes)
{
    struct record record = view_of(unwinding->header, bytes);

    if (!unwinding->chunk || unwinding->chunk_used + record.size > unwinding->chunk->size) {
        chunk_unref(unwinding->chunk);
        unwinding->chunk = chunk_get(&unwinding->pool, record.size);
        unwinding->chunk_used = 0;
    }

    uint8_t *copy = unwinding->chunk->bytes + unwinding->chunk_used;

    if (has_stack_copy(&record))
        record.size =
            stack_sample_shrink(&record, unwinding->backlog < unwinding->backlog_limit, copy);
    else
        memcpy(copy, record.bytes, record.size);
    record.bytes = copy;
    unwinding->chunk_used += record.size;
    sorter_add(&unwinding->sorter, &record, unwinding->chunk);
}

static struct job *spare_job(struct unwinding *unwinding)
{
    if (!unwinding->spare_jobs.head) {
        struct job *job = g_new(struct job, 1); /* most of a batch is never touched */

        job->link = (GList){.data = job};
        job->unwound = g_byte_array_new();
        job->batch.count = job->batch.bytes = 0;
        job->batch.chunks = g_ptr_array_new_with_free_func((GDestroyNotify)chunk_unref);
        g_queue_push_head_link(&unwinding->spare_jobs, &job->link);
    }
    return unwinding->spare_jobs.head->data;
}

static void await_backlog(struct unwinding *unwinding, size_t most)
{
    pthread_mutex_lock(&unwinding->lock);
    while (unwinding->backlog > most)
        pthread_cond_wait(&unwinding->changed, &unwinding->lock);
    pthread_mutex_unlock(&unwinding->lock);
}

void unwinding_end_round(struct unwinding *unwinding, bool final)
{
    sorter_end_round(&unwinding->sorter);
    if (final)
        sorter_release(&unwinding->sorter, NO_TIME);
    for (bool has_more = true; has_more;) {
        struct job *job = spare_job(unwinding);

        has_more = sorter_drain(&unwinding->sorter, &job->batch);
        if (!job->batch.count)
            break;
        pthread_mutex_lock(&unwinding->lock);
        g_queue_push_tail_link(&unwinding->waiting, g_queue_pop_head_link(&unwinding->spare_jobs));
        unwinding->backlog += job->batch.bytes;
        pthread_cond_signal(&unwinding->changed);
        pthread_mutex_unlock(&unwinding->lock);
    }
    await_backlog(unwinding, final ? 0 : 2 * unwinding->backlog_limit);
}

void unwinding_collect(struct unwinding *unwinding, GByteArray *records)
{
    pthread_mutex_lock(&unwinding->lock);

    GQueue done = unwinding->done;

    g_queue_init(&unwinding->done);
    pthread_mutex_unlock(&unwinding->lock);
    for (GList *link; (link = g_queue_pop_head_link(&done));) {
        struct job *job = link->data;

        g_byte_array_append(records, job->unwound->data, job->unwound->len);
        g_byte_array_set_size(job->unwound, 0);
        g_ptr_array_set_size(job->batch.chunks, 0);
        job->batch.count = job->batch.bytes = 0;
        g_queue_push_head_link(&unwinding->spare_jobs, link);
    }
}

static void free_jobs(GQueue *jobs)
{
    for (GList *link; (link = g_queue_pop_head_link(jobs));) {
        struct job *job = link->data;

        g_byte_array_unref(job->unwound);
        g_ptr_array_unref(job->batch.chunks);
        g_free(job);
    }
}

void unwinding_free(struct unwinding *unwinding)
{
    pthread_mutex_lock(&unwinding->lock);
    unwinding->stopping = true;
    pthread_cond_signal(&unwinding->changed);
    pthread_mutex_unlock(&unwinding->lock);
    g_thread_join(unwinding->thread);

    g_clear_pointer(&unwinding->head_start, head_start_free);
    free_jobs(&unwinding->done);
    free_jobs(&unwinding->spare_jobs);
    sorter_clear(&unwinding->sorter);
    chunk_unref(unwinding->chunk);
    chunk_pool_clear(&unwinding->pool);
    frames_free(unwinding->frames);
    machine_free(unwinding->machine);
    binaries_free(unwinding->binaries);
    header_free(unwinding->header);
    pthread_cond_destroy(&unwinding->changed);
    pthread_mutex_destroy(&unwinding->lock);
    g_free(unwinding);
}
