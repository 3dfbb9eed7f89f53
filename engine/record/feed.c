#include "record/feed.h"

#include <pthread.h>
#include <unistd.h>

#include "base/table.h"
#include "base/write.h"
#include "record/layout.h"
#include "record/worker.h"

enum {
    LIVE_PATIENCE_US = 2 * G_USEC_PER_SEC,
    SAMPLE_BACKLOG = 16 << 20,  /* bytes */
    SIDEBAND_BACKLOG = 8 << 20, /* on top: names and maps are kept, since later samples need them */
};

/* One round's records. */
struct parcel {
    GList link;
    int64_t queued_at;
    bool last;
    size_t size;
    uint8_t bytes[];
};

struct feed {
    int fd;
    bool live;
    GThread *writer;
    pthread_mutex_t lock; /* of parcels */
    pthread_cond_t queued;
    GQueue parcels;
    atomic_size_t backlog;
    _Atomic int64_t writing_since; /* when the parcel being written was queued; 0 when idle */
    atomic_int error;
    atomic_bool abandoned;

    struct table first_ids; /* by id */
    GByteArray *round;
    bool behind, ended;
    size_t kept_while_behind;
    struct lost_record unreported;
    uint64_t dropped;
};

static struct parcel *await_parcel(struct feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    while (!feed->parcels.head)
        pthread_cond_wait(&feed->queued, &feed->lock);

    struct parcel *parcel = g_queue_pop_head_link(&feed->parcels)->data;

    pthread_mutex_unlock(&feed->lock);
    return parcel;
}

static void *write_parcels(void *data)
{
    struct feed *feed = data;

    for (bool last = false; !last;) {
        g_autofree struct parcel *parcel = await_parcel(feed);

        feed->writing_since = parcel->queued_at;
        if (!feed->error)
            feed->error = write_fully(feed->fd, parcel->bytes, parcel->size, &feed->abandoned);
        feed->writing_since = 0;
        feed->backlog -= parcel->size;
        last = parcel->last;
    }
    close(feed->fd);
    return NULL;
}

static void send_round(struct feed *feed, bool last)
{
    struct parcel *parcel = g_malloc(sizeof(*parcel) + feed->round->len);

    *parcel = (struct parcel){{.data = parcel}, g_get_monotonic_time(), last, feed->round->len};
    memcpy(parcel->bytes, feed->round->data, parcel->size);
    g_byte_array_set_size(feed->round, 0);
    feed->backlog += parcel->size;

    pthread_mutex_lock(&feed->lock);
    g_queue_push_tail_link(&feed->parcels, &parcel->link);
    pthread_cond_signal(&feed->queued);
    pthread_mutex_unlock(&feed->lock);
}

struct feed *feed_new(int fd, struct bytes head, const struct descriptors *descriptors, bool live)
{
    struct feed *feed = g_new0(struct feed, 1);

    feed->fd = fd;
    feed->live = live;
    pthread_mutex_init(&feed->lock, NULL);
    pthread_cond_init(&feed->queued, NULL);
    for (size_t event = 0; event < descriptors->event_count; event++) {
        g_autoptr(GArray) ids = descriptors_ids(descriptors, event);

        for (size_t i = 0; i < ids->len; i++)
            table_put(&feed->first_ids, g_array_index(ids, uint64_t, i),
                      GSIZE_TO_POINTER(g_array_index(ids, uint64_t, 0)));
    }
    feed->round = g_byte_array_append(g_byte_array_new(), head.data, head.size);
    send_round(feed, false);
    feed->writer = worker_start("feed", write_parcels, feed);
    return feed;
}

static void append(struct feed *feed, const struct perf_event_header *record)
{
    size_t id_offset =
        feed->round->len + (record->type == RECORD_SAMPLE ? offsetof(struct sample_start, id)
                                                          : record->size - sizeof(uint64_t));

    g_byte_array_append(feed->round, (const uint8_t *)record, record->size);
    if (record->type < RECORD_ATTR) {
        uint8_t *at = feed->round->data + id_offset;
        uint64_t first = GPOINTER_TO_SIZE(table_get(&feed->first_ids, load64(at, false)));

        if (first) /* a producer's events have one id each */
            memcpy(at, &first, sizeof(first));
    }
}

static bool must_drop(const struct feed *feed, unsigned kind)
{
    if (!feed->behind)
        return false;
    return kind == RECORD_SAMPLE || kind == RECORD_SWITCH || kind == RECORD_SWITCH_CPU_WIDE ||
           feed->kept_while_behind > SIDEBAND_BACKLOG;
}

static void drop(struct feed *feed, const struct perf_event_header *record, int cpu)
{
    uint64_t count = record->type == RECORD_LOST ? ((const struct lost_record *)record)->count : 1;
    struct lost_record lost = lost_until(record, cpu, feed->unreported.count + count);

    if (lost.trailer.time >= feed->unreported.trailer.time)
        feed->unreported = lost;
    feed->unreported.count = lost.count;
    feed->dropped++;
}

void feed_add(struct feed *feed, const struct perf_event_header *record, int cpu)
{
    feed->kept_while_behind = feed->behind ? feed->kept_while_behind : 0;
    if (!must_drop(feed, record->type)) {
        feed->kept_while_behind += record->size;
        append(feed, record);
    } else if (record->type < RECORD_ATTR) {
        /* A count is not a loss: it is a running total, and the next makes up for it. */
        drop(feed, record, cpu);
    }
}

static void report_dropped(struct feed *feed)
{
    if (feed->unreported.count)
        append(feed, &feed->unreported.header);
    feed->unreported = (struct lost_record){0};
}

static bool is_behind(const struct feed *feed)
{
    int64_t since = feed->writing_since;

    return feed->backlog > SAMPLE_BACKLOG ||
           (feed->live && since && g_get_monotonic_time() - since > LIVE_PATIENCE_US);
}

/* Whole rounds are kept or dropped, so that a gap is the same on all CPUs. */
void feed_end_round(struct feed *feed)
{
    if (feed->round->len) {
        if (!feed->behind)
            append(feed, &FINISHED_ROUND);
        send_round(feed, false);
    }
    feed->behind = is_behind(feed);
    if (!feed->behind)
        report_dropped(feed);
}

void feed_end(struct feed *feed)
{
    if (feed->ended)
        return;
    feed->ended = true;
    report_dropped(feed);
    send_round(feed, true);
}

int feed_error(const struct feed *feed)
{
    return feed->error;
}

uint64_t feed_dropped(const struct feed *feed)
{
    return feed->dropped;
}

int feed_finish(struct feed *feed)
{
    feed_end(feed);
    feed->abandoned = feed->live;
    g_clear_pointer(&feed->writer, g_thread_join);
    return feed->error;
}

void feed_free(struct feed *feed)
{
    feed_finish(feed);
    pthread_cond_destroy(&feed->queued);
    pthread_mutex_destroy(&feed->lock);
    g_byte_array_unref(feed->round);
    table_clear(&feed->first_ids, NULL);
    g_free(feed);
}
