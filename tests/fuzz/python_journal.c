/* A journal that the recorded program has scribbled on. The input is its counters, then entries. */
#include <unistd.h>

#include "python/replay.h"
#include "python_records.h"

enum {
    ENTRIES_A_ROUND = 8
};

struct counters {
    uint64_t debt, lost, unwritten_take, brief_ns;
    uint32_t brief_holds;
    int32_t head_error;
};

static void flush(struct intervals *gil, struct thread_list *threads)
{
    intervals_flush(gil);
    for (size_t i = 0; i < threads->all->len; i++)
        contender_flush(threads->all->pdata[i]);
}

static void play(struct journal *journal, size_t count, const struct counters *counters)
{
    struct events events;
    struct thread_list threads;
    struct replay replay = {0};

    events_init(&events);
    events.debt = counters->debt;
    thread_list_init(&threads, getpid(), NULL, &events);

    struct intervals gil = {.events = &events, .pid = threads.pid};

    for (size_t head = 0; head < count + ENTRIES_A_ROUND; head += ENTRIES_A_ROUND) {
        journal->head = head < count ? head : count + counters->head_error;
        if (replay_next_time(&replay, journal) != UINT64_MAX)
            replay_entries(&replay, journal, &gil, &threads, UINT64_MAX);
        replay_unwritten(&replay, journal, &gil, &threads);
        flush(&gil, &threads);
    }
    while (threads.all->len)
        thread_list_remove(&threads, threads.all->pdata[0]);
    if (gil.holder || gil.waiters.length)
        abort();
    check_records(&events);
    thread_list_clear(&threads);
    events_clear(&events);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct journal journal;
    struct counters counters;

    if (size < sizeof(counters))
        return 0;
    memcpy(&counters, data, sizeof(counters));
    size = MIN(size - sizeof(counters), sizeof(journal.entries));
    memcpy(journal.entries, data + sizeof(counters), size);
    journal.lost = counters.lost;
    journal.unwritten_take = counters.unwritten_take;
    journal.brief_ns = counters.brief_ns;
    journal.brief_holds = counters.brief_holds;
    play(&journal, size / sizeof(*journal.entries), &counters);
    memset(journal.entries, 0, size);
    return 0;
}
