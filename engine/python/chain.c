#include "python/chain.h"

enum {
    MAX_LINKS = 4 * MAX_FRAMES, /* with the interpreter's own frames between */
    REFERENCE_TAG_BITS = 3,
    SECOND_ATTEMPTS = 3,
};

/* CPython's enum _frameowner */
enum {
    OWNED_BY_THREAD = 0,
    OWNED_BY_GENERATOR = 1,
    FIRST_OWNER_WITHOUT_CODE = 3, /* the interpreter, or the C stack */
};

/* CPython's enum _framestate */
enum {
    STATE_EXECUTING = 0,
    STATE_UNWINDING = 2,
};

#define GET(reader, address, to) snapshot_get((reader)->snapshot, address, to, sizeof(*(to)))

static bool get_leaf(struct chain_reader *reader, uint64_t *frame)
{
    const struct layout *layout = &reader->runtime->layout;
    bool has_cframe = layout->minor == 11 || layout->minor == 12;

    return GET(reader, reader->thread_state + layout->thread_frame, frame) &&
           (!has_cframe || GET(reader, *frame + layout->cframe_frame, frame));
}

/* Up to 3.10 a frame has the offset of its instruction, and -1 before the first. */
static bool get_instruction(struct chain_reader *reader, uint64_t frame, struct link *link)
{
    const struct layout *layout = &reader->runtime->layout;
    int32_t last;

    if (layout->minor >= 11)
        return GET(reader, frame + layout->frame_instruction, &link->instruction);
    if (!GET(reader, frame + layout->frame_instruction, &last))
        return false;
    link->instruction = (uint64_t)MAX(last, 0) * (layout->minor == 10 ? CODE_UNIT : 1);
    return true;
}

static bool get_has_ended(struct chain_reader *reader, uint64_t frame, struct link *link)
{
    const struct layout *layout = &reader->runtime->layout;
    int8_t state;

    if (!GET(reader, frame + layout->frame_state, &state))
        return false;
    link->has_ended = layout->minor <= 9 ? !state /* there it is a flag, f_executing */
                                         : state != STATE_EXECUTING && state != STATE_UNWINDING;
    return true;
}

static bool get_link(struct chain_reader *reader, uint64_t frame, struct link *link)
{
    const struct layout *layout = &reader->runtime->layout;
    uint8_t is_entry = false;

    *link = (struct link){.frame = frame, .owner = OWNED_BY_THREAD};
    if ((layout->frame_owner && !GET(reader, frame + layout->frame_owner, &link->owner)) ||
        (layout->frame_is_entry && !GET(reader, frame + layout->frame_is_entry, &is_entry)))
        return false;
    link->is_called_from_c = is_entry;
    if (link->owner >= FIRST_OWNER_WITHOUT_CODE)
        return true;
    if (!GET(reader, frame + layout->frame_code, &link->code) ||
        !get_instruction(reader, frame, link) ||
        (layout->frame_state && !get_has_ended(reader, frame, link)) ||
        (layout->frame_stack_top &&
         !GET(reader, frame + layout->frame_stack_top, &link->stack_top)) ||
        (layout->frame_copy && !GET(reader, frame + layout->frame_copy, &link->copy)))
        return false;
    link->code &= ~(uint64_t)REFERENCE_TAG_BITS;
    return true;
}

/* A generator forgets its caller when it yields, and a chain through it then ends there. */
static bool is_root(struct chain_reader *reader, const struct link *last)
{
    const struct layout *layout = &reader->runtime->layout;
    int8_t state;

    if (layout->minor <= 10)
        return !last->has_ended;
    if (layout->minor >= 12) /* C enters Python through a frame of the interpreter's own */
        return last->owner >= FIRST_OWNER_WITHOUT_CODE;
    return last->owner != OWNED_BY_GENERATOR ||
           (GET(reader, last->frame - layout->generator_state, &state) && state == STATE_EXECUTING);
}

static bool copy_links(struct chain_reader *reader, struct chain *chain)
{
    uint64_t frame, milestone = 0;
    struct link link = {0};

    chain->count = 0;
    if (!get_leaf(reader, &frame))
        return false;
    for (size_t steps = 1; frame && chain->count < MAX_FRAMES; steps++) {
        /* Not so of a generator, since throw() links its frame to one that is running. */
        bool has_called_inline = link.owner == OWNED_BY_THREAD && !link.is_called_from_c;

        if (frame == milestone || steps == MAX_LINKS) /* a torn chain can run in a circle */
            return false;
        if (!(steps & (steps - 1)))
            milestone = frame;
        if (!get_link(reader, frame, &link) ||
            !GET(reader, frame + reader->runtime->layout.frame_caller, &frame))
            return false;
        if (has_called_inline && link.stack_top < 0) /* those before it have returned */
            chain->count = 0;
        if (link.owner < FIRST_OWNER_WITHOUT_CODE)
            chain->links[chain->count++] = link;
        else if (chain->count)
            chain->links[chain->count - 1].is_called_from_c = true;
    }
    return frame || !chain->count || is_root(reader, &link);
}

static bool copy_chain(struct chain_reader *reader, struct chain *chain, enum copy_order order)
{
    snapshot_take(reader->snapshot, &reader->runtime->memory, reader->footprint, order);
    return copy_links(reader, chain) && snapshot_was_whole(reader->snapshot);
}

/*
 * From 3.11 on, the next call reuses a frame's memory at once. Frames that call each other inline
 * are copied together. But a generator's frame lies elsewhere, and a frame that C has called does
 * not show in its caller. Either may point to a caller that has been replaced since.
 */
static bool may_have_other_caller(const struct chain_reader *reader, const struct chain *chain,
                                  size_t index)
{
    bool may_have_returned =
        reader->runtime->layout.frame_stack_top && chain->links[0].stack_top >= 0;

    return chain->links[index].owner == OWNED_BY_GENERATOR ||
           (may_have_returned && chain->links[index].is_called_from_c && index + 1 < chain->count);
}

/* How many frames from the root two chains share, each called from the same place. */
static size_t shared_depth(const struct chain *a, const struct chain *b)
{
    for (size_t depth = 0; depth < MIN(a->count, b->count); depth++) {
        const struct link *in_a = &a->links[a->count - 1 - depth];
        const struct link *in_b = &b->links[b->count - 1 - depth];

        if (in_a->frame != in_b->frame || in_a->code != in_b->code)
            return depth;
        if (in_a->instruction != in_b->instruction)
            return depth + 1;
    }
    return MIN(a->count, b->count);
}

/*
 * Cuts the chain at the first doubtful call that a second copy does not have too. That one is made
 * in the opposite order, or a program in a loop would often tear both in the same way.
 */
static bool confirm_callers(struct chain_reader *reader, struct chain *chain)
{
    bool is_in_doubt = false;

    for (size_t i = 0; i < chain->count; i++)
        is_in_doubt |= may_have_other_caller(reader, chain, i);
    if (!is_in_doubt || chain->count == MAX_FRAMES) /* which has no root to compare from */
        return true;
    for (int attempt = 1; !copy_chain(reader, reader->spare, DOWNWARD); attempt++)
        if (attempt == SECOND_ATTEMPTS)
            return false;

    size_t cut = chain->count - shared_depth(chain, reader->spare);

    while (cut && !may_have_other_caller(reader, chain, cut - 1))
        cut--;
    chain->count -= cut;
    memmove(chain->links, chain->links + cut, chain->count * sizeof(*chain->links));
    return chain->count > 0;
}

/*
 * Up to 3.10 a frame that has ended still names its caller, so the functions are right. But a line
 * is known only if its frame stood still while the frame that it had called was being copied.
 */
static void confirm_lines(struct chain_reader *reader, struct chain *chain)
{
    if (chain->count > 1)
        snapshot_take(reader->snapshot, &reader->runtime->memory, reader->footprint, UPWARD);
    for (size_t i = 1; i < chain->count; i++) {
        struct link *link = &chain->links[i], later;

        link->has_moved_on = chain->links[i - 1].has_ended ||
                             !get_instruction(reader, link->frame, &later) ||
                             later.instruction != link->instruction;
    }
}

bool chain_read(struct chain_reader *reader, struct chain *chain)
{
    if (!copy_chain(reader, chain, UPWARD))
        return false;
    if (reader->runtime->layout.minor >= 11)
        return confirm_callers(reader, chain);
    confirm_lines(reader, chain);
    return true;
}
