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

static size_t size_for(size_t count, size_t unnamed_count)
{
    return sizeof(struct sketch) + unnamed_count * sizeof(struct site *) + stack_size(count);
}

struct sketch *sketch_keep(const struct callchain *chain)
{
    const struct stack *functions = scratch_of(chain)->stack;
    size_t unnamed_count = 0;

    for (size_t i = 0; i < chain->count; i++)
        unnamed_count += !functions->frames[i];

    struct sketch *sketch = g_malloc(size_for(chain->count, unnamed_count));

    sketch->stack = memcpy(sketch->unnamed + unnamed_count, functions, stack_size(chain->count));
    *sketch->stack = (struct stack){.count = chain->count, .truncated = chain->truncated};
    sketch->unnamed_count = 0;
    for (size_t i = 0; sketch->unnamed_count < unnamed_count; i++)
        if (!functions->frames[i])
            sketch->unnamed[sketch->unnamed_count++] = (struct site *)chain->links[i].frame;
    return sketch;
}

size_t sketch_size(const struct sketch *sketch)
{
    return size_for(sketch->stack->count, sketch->unnamed_count);
}

bool sketch_lacks_names(const struct sketch *sketch)
{
    return sketch->unnamed_count;
}

const struct stack *sketch_finish(struct sketch *sketch)
{
    const struct frame **frame = sketch->stack->frames;

    for (size_t named = 0; named < sketch->unnamed_count; frame++)
        if (!*frame)
            *frame = site_function(sketch->unnamed[named++]);
    return stack_seal(sketch->stack);
}
