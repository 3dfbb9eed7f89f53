/* One callchain in the making: what the ways of finding a sample's callers have in common. */
#pragma once

#include "stack/scratch.h"
#include "stack/site.h"
#include "stack/unwind.h"

struct walk {
    struct scratch *scratch;
    struct stack_context *context;
    const struct record *record;
    bool inlines;
    bool is_sketch; /* it does not wait for names that are slow to get */
    struct sample sample;
    struct space space;
};

void add_inlines(struct walk *walk, struct sighting *sighting, uint64_t ip);
void seek_function(struct walk *walk, struct sighting *sighting);

static inline void add_sighting(struct walk *walk, struct sighting *sighting, uint64_t ip)
{
    if (walk->inlines && !sighting->lacks_inlines)
        add_inlines(walk, sighting, ip);
    if (G_UNLIKELY(!sighting->function))
        seek_function(walk, sighting);
    scratch_add(walk->scratch, (struct link){&sighting->site->frame, sighting->map, ip},
                sighting->function);
}

static inline struct sighting *add_address(struct walk *walk, uint64_t ip, bool is_return)
{
    struct sighting *sighting = space_find(&walk->space, ip, is_return);

    add_sighting(walk, sighting, ip);
    return sighting;
}

static inline void enter(struct walk *walk, unsigned cpumode)
{
    walk->space = space_of(walk->space.frames, walk->space.task, cpumode, walk->record->time);
}

static inline void truncate_by(struct walk *walk, enum truncation cause, uint16_t limit)
{
    if (walk->scratch->chain.truncated)
        return;
    walk->scratch->chain.truncated = true;
    walk->scratch->chain.cut = (struct cut){cause, limit};
    walk->context->truncations.counts[cause]++;
    walk->context->truncations.limits[cause] = limit;
}

static inline const struct architecture *architecture(struct walk *walk)
{
    struct stack_context *context = walk->context;

    if (!context->architecture)
        context->architecture = architecture_of(header_machine(context->header));
    return context->architecture;
}

/* Whether the kernel's walk of frame pointers finds the caller of code that has this rule. */
static inline bool keeps_frame_pointer(const struct call_convention *calls,
                                       const struct unwind_rule *rule)
{
    return !rule || (rule->is_plain && rule->cfa.base == calls->fp &&
                     rule->cfa.offset == 2 * calls->word_size);
}

/* Adds the user part from the sample's copy of the stack, at which `unwinder` has been started. */
void add_unwound(struct walk *walk, struct unwinder *unwinder);
