#include "stack/scratch.h"

#include <pthread.h>

#include "stack/site.h"

static pthread_key_t key;

static void scratch_free(void *data)
{
    struct scratch *scratch = data;

    g_free(scratch->chain.links);
    g_free(scratch->stack);
    g_free(scratch);
}

static void create_key(void)
{
    if (pthread_key_create(&key, scratch_free))
        g_error("no thread-specific key is left for the callchain cursor");
}

void scratch_grow(struct scratch *scratch)
{
    scratch->capacity = MAX(256, 2 * scratch->capacity);
    scratch->chain.links = g_renew(struct link, scratch->chain.links, scratch->capacity);
    scratch->stack = g_realloc(scratch->stack, stack_size(scratch->capacity));
}

struct scratch *scratch_empty(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, create_key);

    struct scratch *scratch = pthread_getspecific(key);

    if (!scratch) {
        scratch = g_new0(struct scratch, 1);
        scratch_grow(scratch);
        pthread_setspecific(key, scratch);
    }
    scratch->chain =
        (struct callchain){.links = scratch->chain.links, .serial = scratch->chain.serial + 1};
    return scratch;
}

static size_t list_binaries(const struct callchain *chain, const struct frame **frames)
{
    size_t count = 0;

    for (size_t i = 0; i < chain->count; i++) {
        frames[count] = site_binary((const struct site *)chain->links[i].frame);
        count += !count || frames[count] != frames[count - 1];
    }
    return count;
}

const struct stack *scratch_stack(struct scratch *scratch, enum stack_detail detail)
{
    const struct callchain *chain = &scratch->chain;
    struct stack *stack = scratch->stack;
    size_t count = detail == BY_BINARY ? list_binaries(chain, stack->frames) : chain->count;

    for (size_t i = 0; detail == BY_ADDRESS && i < count; i++)
        stack->frames[i] = chain->links[i].frame;
    stack->count = count;
    stack->truncated = chain->truncated;
    return stack_seal(stack);
}
