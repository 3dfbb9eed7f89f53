#include "python/replay.h"

uint64_t replay_start(const struct journal *journal, uint64_t otherwise)
{
    return journal->head ? MIN(journal->entries[0].time, otherwise) : otherwise;
}

struct player {
    struct replay *replay;
    struct intervals *gil;
    struct thread_list *threads;
};

static struct contender *contender_of(const struct player *player, int32_t own_tid, uint64_t time)
{
    struct python_thread *thread = thread_by_own_tid(player->threads, own_tid, time);

    return thread ? &thread->contender : NULL;
}

/* The holds that the shim has summed since we last looked. They were over by `until`. */
static void play_run(const struct player *player, uint32_t holds, uint64_t ns, uint64_t until)
{
    struct replay *replay = player->replay;
    uint32_t new_holds = holds - replay->brief_holds;
    uint64_t new_ns = MIN(ns - replay->brief_ns, (new_holds + UINT64_C(1)) * BRIEF_HOLD_NS);
    uint64_t earliest = MAX(replay->read_at, player->gil->now);

    if (!new_holds && !new_ns)
        return;
    replay->brief_holds = holds;
    replay->brief_ns = ns;

    struct contender *thread = contender_of(player, replay->last_dropper, earliest);

    if (thread)
        intervals_add_run(player->gil, thread, MIN(earliest, until - MIN(until, new_ns)), new_holds,
                          new_ns);
}

/* A thread that is preempted in the middle of a drop can make a brief hold look long to us. */
static void settle_adopted_take(const struct player *player, uint64_t take)
{
    if (player->replay->adopted_take && player->replay->adopted_take != take) {
        intervals_drop(player->gil, player->gil->now);
        player->replay->adopted_take = 0;
    }
}

static void play_loss(const struct player *player, uint64_t lost, uint64_t time)
{
    intervals_note_loss(player->gil, time);
    player->replay->lost = lost;
    player->replay->adopted_take = 0;
}

static void play_entry(const struct player *player, const struct journal_entry *entry)
{
    struct replay *replay = player->replay;
    struct intervals *gil = player->gil;
    struct handover handover = {entry->handover_ns, entry->yielded};
    struct contender *thread = contender_of(player, entry->tid, entry->time);

    settle_adopted_take(player, entry->edge == EDGE_TAKE ? entry->time : 0);
    play_run(player, entry->brief_holds, entry->brief_ns, entry->time);
    if (!thread || replay->adopted_take) {
        replay->adopted_take = 0;
    } else if (entry->edge == EDGE_WAIT) {
        intervals_wait(gil, thread, entry->time, handover);
    } else if (entry->edge == EDGE_TAKE) {
        intervals_take(gil, thread, entry->time, handover);
    } else {
        intervals_drop(gil, entry->time);
        replay->last_dropper = entry->tid;
    }
}

static void adopt_take(const struct player *player, uint64_t take, uint64_t now)
{
    bool is_long = take && take < now && now - take > 2 * BRIEF_HOLD_NS;
    struct contender *thread = is_long && !player->gil->holder
                                   ? contender_of(player, player->replay->last_dropper, take)
                                   : NULL;

    if (!thread)
        return;
    intervals_take(player->gil, thread, take, (struct handover){0});
    player->replay->adopted_take = take;
}

/* What the shim keeps outside the ring counts only if no entry came while we read it. */
void replay_unwritten(struct replay *replay, const struct journal *journal, struct intervals *gil,
                      struct thread_list *threads)
{
    const struct player player = {replay, gil, threads};
    uint64_t now = monotonic_ns(), take = journal->unwritten_take;
    uint32_t holds = journal->brief_holds;
    uint64_t ns = journal->brief_ns, lost = journal->lost;

    if (journal->head != replay->tail)
        return;
    if (lost != replay->lost)
        play_loss(&player, lost, gil->now);
    settle_adopted_take(&player, take);
    play_run(&player, holds, ns, now);
    adopt_take(&player, take, now);
    replay->read_at = now;
}

uint64_t replay_next_time(struct replay *replay, const struct journal *journal)
{
    uint64_t count = journal->head - replay->tail;

    replay->is_corrupt |= count > JOURNAL_CAPACITY;
    if (!count || replay->is_corrupt)
        return UINT64_MAX;

    uint64_t time = journal->entries[replay->tail % JOURNAL_CAPACITY].time;

    /* That is also how a journal looks that has the clock of another time namespace. */
    replay->is_corrupt = time > monotonic_ns();
    return replay->is_corrupt ? UINT64_MAX : time;
}

void replay_entries(struct replay *replay, struct journal *journal, struct intervals *gil,
                    struct thread_list *threads, uint64_t until)
{
    const struct player player = {replay, gil, threads};
    uint64_t count = MIN(journal->head - replay->tail, JOURNAL_CAPACITY), now = monotonic_ns();

    for (uint64_t i = 0; i < count && !(i && events_are_overdrawn(gil->events)); i++) {
        struct journal_entry entry = journal->entries[replay->tail % JOURNAL_CAPACITY];

        if (i && entry.time > until)
            break;
        replay->tail++;
        entry.time = CLAMP(entry.time, gil->now, now);
        if (entry.follows_loss)
            play_loss(&player, journal->lost, entry.time);
        play_entry(&player, &entry);
    }
    journal->tail = replay->tail;
}
