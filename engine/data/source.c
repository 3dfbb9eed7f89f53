#include "data/source.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "data/catalog.h"
#include "data/directory.h"
#include "data/file_header.h"
#include "data/stream.h"

/* How much may wait to be sorted. Round markers or a survey normally release it long before. */
#define WINDOW (UINT64_C(4) << 30)
#define WINDOW_OF_PIPE_WITHOUT_ROUNDS (UINT64_C(256) << 20)
#define SURVEY_AT (UINT64_C(56) << 20)

/* One file of the recording: there are several in a directory made with --threads. */
struct part {
    struct stream stream;
    uint64_t time; /* of the latest record that had one */
    bool ended;
};

struct source {
    GArray *parts;
    struct chunk_pool pool;
    struct catalog catalog;
    struct sorter sorter;
    bool live, trusts_rounds, ended;

    /* A file without round markers is read twice: see survey(). A step is one read_some(). */
    char *path;      /* while a survey is possible and may be needed */
    GArray *horizon; /* for each step, the earliest time in it or after it */
    size_t step;
    bool is_surveyor;
    uint64_t earliest; /* in this step */

    uint64_t bytes_total, unknown, malformed, first_malformed;
    uint64_t unmapped; /* processes whose maps the recorder gave up reading */
    GPtrArray *warnings;
    GError *error;
};

static struct part *part_at(const struct source *source, size_t index)
{
    return &g_array_index(source->parts, struct part, index);
}

static void add_part(struct source *source, struct input input, bool swap)
{
    struct part part = {0};

    stream_init(&part.stream, input, swap, &source->pool, source->warnings);
    g_array_append_val(source->parts, part);
    source->bytes_total += input.is_file ? input.end : 0;
}

/* Reading whichever is furthest behind keeps the files in step. NULL once all have ended. */
static struct part *slowest_part(const struct source *source)
{
    struct part *slowest = NULL;

    for (size_t i = 0; i < source->parts->len; i++)
        if (!part_at(source, i)->ended && (!slowest || part_at(source, i)->time < slowest->time))
            slowest = part_at(source, i);
    return slowest;
}

/* The next record that we know and that is whole. */
static enum read_status next_record(struct source *source, struct part *part, struct record *record,
                                    int timeout_ms)
{
    enum read_status status;

    while ((status = stream_next(&part->stream, record, timeout_ms, &source->error)) == READ_OK) {
        if (!record->kind)
            source->unknown++;
        else if (catalog_identify(&source->catalog, record))
            break;
        else if (!source->malformed++)
            source->first_malformed = part->stream.offset;
    }
    part->ended = status == READ_END;
    return status;
}

static inline void hold(struct source *source, struct part *part, struct record *record)
{
    /* Without sample_id_all, only its place among the samples says when a record happened. */
    if (record->time != NO_TIME)
        part->time = record->time;
    else if (record->type && !record->type->trailer_size && record->kind < RECORD_ATTR &&
             part->time)
        record->time = part->time;
    if (record->kind == RECORD_MMAP2 && record->misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT)
        source->unmapped++;
    if (record->time)
        source->earliest = MIN(source->earliest, record->time);
    if (source->is_surveyor)
        return;
    sorter_add(&source->sorter, record, part->stream.chunk);
    if (source->trusts_rounds && record->kind == RECORD_FINISHED_ROUND) {
        g_clear_pointer(&source->path, g_free);
        source->sorter.window = WINDOW;
        sorter_end_round(&source->sorter);
    }
}

/*
 * Nearly every record is a sample that lies whole in the chunk at hand, and this loop has no other
 * case to think of. Returns the bytes that it took.
 */
__attribute__((flatten)) static size_t hold_samples(struct source *source, struct part *part,
                                                    size_t wanted)
{
    struct record record;
    size_t bytes = 0;

    for (struct window *window;
         bytes < wanted && (window = stream_peek_sample(&part->stream, &record)) &&
         catalog_identify_sample(&source->catalog, &record);
         bytes += record.size) {
        stream_pass(&part->stream, window, record.size);
        hold(source, part, &record);
    }
    return bytes;
}

/* Reads a chunk's worth, or up to the end of a round. */
static enum read_status read_some(struct source *source, int timeout_ms)
{
    struct part *part = slowest_part(source);
    struct record record = {0};

    if (!part || source->error)
        return READ_END;
    for (size_t bytes = 0; bytes < CHUNK_SIZE && record.kind != RECORD_FINISHED_ROUND;) {
        enum read_status status = next_record(source, part, &record, bytes ? 0 : timeout_ms);

        if (status != READ_OK)
            return status == READ_SILENT && !bytes ? READ_SILENT : READ_OK;
        hold(source, part, &record);
        bytes += record.size;
        if (record.kind == RECORD_SAMPLE && bytes < CHUNK_SIZE)
            bytes += hold_samples(source, part, CHUNK_SIZE - bytes);
    }
    return READ_OK;
}

/* Goes through the same steps ahead of the source, to learn what can safely go after each. */
static void survey(struct source *source)
{
    g_autofree char *path = g_steal_pointer(&source->path);
    struct header *header;
    struct source *surveyor = source_open(path, ORDER_BY_TIME, &header, NULL);

    if (!surveyor)
        return;
    surveyor->is_surveyor = true;
    source->horizon = g_array_new(false, false, sizeof(uint64_t));
    do {
        g_array_append_val(source->horizon, surveyor->earliest);
        surveyor->earliest = NO_TIME;
    } while (!interrupted() && read_some(surveyor, 0) != READ_END);
    source_close(surveyor);
    header_free(header);

    uint64_t *earliest = (uint64_t *)source->horizon->data;

    for (size_t step = source->horizon->len - 1; step > 0; step--)
        earliest[step - 1] = MIN(earliest[step - 1], earliest[step]);
}

/* The preamble is step 0. */
static void end_step(struct source *source)
{
    source->step++;
    if (source->path && source->sorter.held > SURVEY_AT)
        survey(source);
    if (source->horizon && source->step + 1 < source->horizon->len)
        sorter_release(&source->sorter, g_array_index(source->horizon, uint64_t, source->step + 1));
}

static void describe_progress(const struct source *source, struct source_progress *progress)
{
    *progress = (struct source_progress){.bytes_total = source->bytes_total,
                                         .late = source->sorter.late,
                                         .unknown = source->unknown};
    for (size_t i = 0; i < source->parts->len; i++)
        progress->bytes_read += part_at(source, i)->stream.input.offset;
}

static void finish(struct source *source, struct delivery *delivery)
{
    if (source->malformed)
        warnings_add(source->warnings,
                     "%" PRIu64
                     " records were skipped as too short or of no known event, the first at "
                     "offset %" PRIu64,
                     source->malformed, source->first_malformed);
    if (source->unmapped)
        warnings_add(source->warnings,
                     "the recorder ran out of time for the maps of %" PRIu64
                     " running processes, so some of their code has no names; record with a larger "
                     "--proc-map-timeout",
                     source->unmapped);
    delivery->is_last = true;
    delivery->warnings = g_steal_pointer(&source->warnings);
    delivery->error = g_steal_pointer(&source->error);
}

static enum read_status take_step(struct source *source, int timeout_ms)
{
    enum read_status status = read_some(source, timeout_ms);

    end_step(source);
    source->ended = status == READ_END;
    if (source->ended || (status == READ_SILENT && timeout_ms && (source->live || interrupted())))
        sorter_release(&source->sorter, NO_TIME);
    return status;
}

void source_fill(struct source *source, struct delivery *delivery)
{
    struct batch *batch = &delivery->batch;

    g_ptr_array_set_size(batch->chunks, 0);
    batch->count = batch->bytes = 0;

    /*
     * None of a round can go until the next has been read whole. Reading that into chunks as they
     * come free spares the consumer the wait, and takes no more memory. A step may need two.
     */
    if (!source->ended && source->pool.spare && source->pool.spare->next_spare)
        take_step(source, 0);
    while (!sorter_drain(&source->sorter, batch)) {
        if (source->ended) {
            finish(source, delivery);
            break;
        }
        /* What is ready does not wait for more. */
        if (take_step(source, batch->count ? 0 : INTERRUPT_POLL_MS) == READ_SILENT)
            break;
    }
    describe_progress(source, &delivery->progress);
}

/* A pipe describes itself in records, and scripts want that before the first event. */
static bool read_preamble(struct source *source, struct header *header, GError **error)
{
    struct part *part = part_at(source, 0);
    struct record record;
    enum read_status status;

    while ((status = next_record(source, part, &record, INTERRUPT_POLL_MS)) != READ_END &&
           status != READ_FAILED) {
        if (status == READ_SILENT) {
            if (interrupted())
                return fail(error, "interrupted");
        } else if (record.kind < RECORD_ATTR || record.kind == RECORD_STAT ||
                   record.kind == RECORD_STAT_ROUND || record.kind == RECORD_FINISHED_INIT) {
            hold(source, part, &record);
            break;
        } else {
            header_apply(header, &record);
        }
    }
    if (header->types->len)
        return true;
    if (source->error)
        return fail(error, "%s", source->error->message);
    return fail(error, "no event is described before offset %" PRIu64, part->stream.offset);
}

static bool add_thread_files(struct source *source, const char *path, struct header *header,
                             GError **error)
{
    g_auto(GStrv) paths = directory_explore(path, header, error);

    for (char **each = paths; each && *each; each++) {
        struct input input;

        if (!input_open(&input, *each, error)) {
            g_prefix_error(error, "%s: ", *each);
            input_close(&input);
            return false;
        }
        add_part(source, input, header->swap);
    }
    return paths;
}

/* An --overwrite ring is dumped at the end, with records from any earlier round. */
static bool writes_backward(const struct header *header)
{
    for (size_t i = 0; i < header->types->len; i++)
        if (((const struct event_type *)header->types->pdata[i])->attr.write_backward)
            return true;
    return false;
}

/* `finished` is as for source_follow(), or -1. */
static struct source *open_source(const char *path, enum source_order order, int finished,
                                  struct header **header, GError **error)
{
    g_autofree char *main_file = directory_main_file(path, error);
    struct input input = {.fd = -1};

    *header =
        main_file && input_open(&input, main_file, error) ? file_header_read(&input, error) : NULL;
    if (!*header) {
        input_close(&input);
        return NULL;
    }
    if (finished >= 0) {
        input.is_growing = true;
        input.finished = finished;
        (*header)->is_on_disk = false;
        (*header)->modified = 0;
    }

    struct source *source = g_new0(struct source, 1);

    source->parts = g_array_new(false, false, sizeof(struct part));
    source->warnings = g_ptr_array_new_with_free_func(g_free);
    source->sorter.window = (*header)->is_on_disk ? WINDOW : WINDOW_OF_PIPE_WITHOUT_ROUNDS;
    source->path = (*header)->is_on_disk ? g_strdup(path) : NULL;
    source->sorter.is_off = order == ORDER_AS_WRITTEN;
    source->live = order == ORDER_LIVE;
    catalog_init(&source->catalog, *header);
    add_part(source, input, (*header)->swap);
    if (read_preamble(source, *header, error) && add_thread_files(source, path, *header, error)) {
        source->trusts_rounds = source->parts->len == 1 && !writes_backward(*header);
        return source;
    }
    source_close(source);
    g_clear_pointer(header, header_free);
    return NULL;
}

struct source *source_open(const char *path, enum source_order order, struct header **header,
                           GError **error)
{
    return open_source(path, order, -1, header, error);
}

struct source *source_follow(const char *path, int finished, struct header **header, GError **error)
{
    return open_source(path, ORDER_LIVE, finished, header, error);
}

void source_close(struct source *source)
{
    for (size_t i = 0; i < source->parts->len; i++)
        stream_clear(&part_at(source, i)->stream);
    g_array_unref(source->parts);
    sorter_clear(&source->sorter);
    chunk_pool_clear(&source->pool);
    catalog_clear(&source->catalog);
    g_clear_pointer(&source->warnings, g_ptr_array_unref);
    g_clear_error(&source->error);
    g_clear_pointer(&source->horizon, g_array_unref);
    g_free(source->path);
    g_free(source);
}

struct delivery *delivery_new(void)
{
    struct delivery *delivery = g_new(struct delivery, 1);

    memset(delivery, 0, offsetof(struct delivery, batch.records)); /* few of those may be needed */
    delivery->batch.chunks = g_ptr_array_new_with_free_func((GDestroyNotify)chunk_unref);
    return delivery;
}

void delivery_free(struct delivery *delivery)
{
    g_ptr_array_unref(delivery->batch.chunks);
    g_clear_pointer(&delivery->warnings, g_ptr_array_unref);
    g_clear_error(&delivery->error);
    g_free(delivery);
}

bool source_scan(const char *path, bool (*visit)(const struct record *, void *), void *data,
                 GError **error)
{
    struct header *header;
    struct source *source = source_open(path, ORDER_BY_TIME, &header, error);

    if (!source)
        return false;

    struct delivery *delivery = delivery_new();

    for (bool more = true; more && !delivery->is_last && !interrupted();) {
        source_fill(source, delivery);
        for (size_t i = 0; more && i < delivery->batch.count; i++)
            more = visit(&delivery->batch.records[i], data);
    }
    delivery_free(delivery);
    source_close(source);
    header_free(header);
    return true;
}
