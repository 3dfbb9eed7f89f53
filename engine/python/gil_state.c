#include "python/gil_state.h"

#include "base/cursor.h"

enum {
    MOST_WAITERS = 1 << 17,

    /* glibc's __wrefs has the number of waiters above three bits of flags. */
    WREFS_FLAG_BITS = 3,
    WREFS_MONOTONIC = 2,

    /* musl has a list of nodes on the waiters' stacks. */
    MUSL_HEAD = 8,
    MUSL_NODE_NEXT = 8,
    MUSL_NODE_FUTEX = 20,
};

/* glibc 2.41 moved it, and distributions took that change into older versions. */
static const unsigned wrefs_offsets[] = {36, 28};

uint64_t gil_of_interpreter(struct runtime *runtime, uint64_t interpreter)
{
    const struct layout *layout = &runtime->layout;
    uint64_t gil = layout->minor >= 12 ? memory_word(&runtime->memory, interpreter + layout->gil)
                                       : runtime->address + layout->gil;

    return gil ? gil + layout->gil_cond : 0;
}

bool gil_state_read(struct gil_state *state, struct runtime *runtime, uint64_t cond)
{
    return memory_read(&runtime->memory, cond - offsetof(struct gil_state, cond), state,
                       sizeof(*state)) &&
           (state->locked == 0 || state->locked == 1);
}

/* An offset is ruled out once the word there has been seen with flags that __wrefs cannot have. */
static int count_in_glibc(const struct gil_state *state, int minor,
                          struct cond_knowledge *knowledge)
{
    uint32_t flags = minor >= 8 ? WREFS_MONOTONIC : 0;
    int count = -1;

    for (size_t i = 0; i < G_N_ELEMENTS(wrefs_offsets); i++) {
        uint32_t word = load32(state->cond + wrefs_offsets[i], false);

        knowledge->is_ruled_out[i] |=
            word % (1 << WREFS_FLAG_BITS) != flags || word >> WREFS_FLAG_BITS > MOST_WAITERS;
        if (!knowledge->is_ruled_out[i])
            count = MAX(count, (int)(word >> WREFS_FLAG_BITS));
    }
    return count;
}

void cond_read_waiters(struct cond_waiters *waiters, const struct gil_state *state,
                       struct runtime *runtime, uint64_t cond, struct cond_knowledge *knowledge)
{
    uint64_t node = load64(state->cond + MUSL_HEAD, false);
    bool is_musl_list = node > UINT64_C(1) << 36; /* where glibc has a counter */

    waiters->cond = cond;
    waiters->futex_count = 0;
    for (; is_musl_list && node && waiters->futex_count < MAX_WAITER_NODES;
         node = memory_word(&runtime->memory, node + MUSL_NODE_NEXT))
        waiters->futexes[waiters->futex_count++] = node + MUSL_NODE_FUTEX;
    waiters->count = is_musl_list ? (int)waiters->futex_count
                                  : count_in_glibc(state, runtime->layout.minor, knowledge);
}

bool cond_has_futex(const struct cond_waiters *waiters, uint64_t futex)
{
    for (size_t i = 0; i < waiters->futex_count; i++)
        if (waiters->futexes[i] == futex)
            return true;
    return futex - waiters->cond < COND_SIZE;
}
