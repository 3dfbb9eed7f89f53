#include "stack/sketch.h"

#include "stack/scratch.h"
#include "stack/site.h"

struct sketch {
    struct stack *stack; /* it lies after the sites, and has NULL for each of them */
    size_t unnamed_count;
    struct site *unnamed[];
};

static struct scratch *scratch_of(const struct callchain *chain)
{
    return (struct scratch *)chain;
}

const struct stack *sketch_as_is(const struct callchain *chain)
{
    return scratch_stack(scratch_of(chain), BY_FUNCTION);
}

struct sketch *sketch_keep(const struct callchain *chain, struct arena *memory)
{
    const struct stack *functions = scratch_of(chain)->stack;
    size_t unnamed_count = 0;

    for (size_t i = 0; chain->lacks_names && i < chain->count; i++)
        unnamed_count += !functions->frames[i];

    struct sketch *sketch = arena_take(
        memory, sizeof(*sketch) + unnamed_count * sizeof(struct site *) + stack_size(chain->count));

    sketch->stack = memcpy(sketch->unnamed + unnamed_count, functions, stack_size(chain->count));
    *sketch->stack = (struct stack){.count = chain->count, .truncated = chain->truncated};
    sketch->unnamed_count = 0;
    for (size_t i = 0; sketch->unnamed_count < unnamed_count; i++)
        if (!functions->frames[i])
            sketch->unnamed[sketch->unnamed_count++] = (struct site *)chain->links[i].frame;
    return sketch;
}

const struct stack *sketch_finish(struct sketch *sketch)
{
    const struct frame **frame = sketch->stack->frames;

    for (size_t named = 0; named < sketch->unnamed_count; frame++)
        if (!*frame)
            *frame = site_function(sketch->unnamed[named++]);
    return stack_seal(sketch->stack);
}
