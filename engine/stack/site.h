/*
 * A site is an address in a binary with all that we have learnt of it: its frame, what was inlined
 * there, and how to unwind from it. This is the side of frames that only this folder sees.
 */
#pragma once

#include "base/arena.h"
#include "base/prefetch.h"
#include "stack/frame.h"
#include "symbols/unwind_rules.h"

struct site {
    struct frame frame; /* only its kind and address, while its `function` is NULL */
    bool is_return;     /* the address follows a call, so it is looked up one byte earlier */
    bool is_trap;       /* the kernel's entry for an interrupt: what comes before it made no call */
    bool has_inlines, has_source, has_rule;
    bool is_with_namer;
    bool lacks_origin; /* the rule does not tell it, and the code has not been read yet */
    uint8_t origin;    /* enum return_origin, of a return to the next byte */
    uint8_t inline_count, inline_depth; /* how many are inside it, and around it */
    struct site *inlines;               /* the innermost first */
    const struct unwind_rule *rule;
    struct source_place source;
    struct code *code; /* NULL if nothing was mapped */
};

/*
 * An address of a process, resolved. It repeats what a walk needs of the site, so that each frame
 * costs one cache line. It is valid until the next look-up.
 */
struct sighting {
    _Alignas(CACHE_LINE) uint64_t space; /* its key and is_return; 0 if it must not be reused */
    uint64_t address;
    struct site *site;
    const struct map *map;
    const struct frame *function;   /* NULL if the site had none yet */
    const struct unwind_rule *rule; /* NULL until it is asked for, and if there is none */
    bool is_trap, lacks_inlines, follows_call;
};

enum {
    RECENT_SIGHTINGS = 15 << 10 /* just small enough for the heap, which has huge pages */
};

struct frames {
    struct table codes; /* by code id */
    GStringChunk *labels;
    struct arena sites;      /* and functions */
    struct namer *namer;     /* or NULL */
    struct site unmapped[2]; /* in user space and in the kernel */

    /* Most addresses were seen a moment ago in the same address space. */
    struct sighting recent[RECENT_SIGHTINGS];
    uint8_t tags[RECENT_SIGHTINGS]; /* these rule one out with no cache miss */
};

/* One of a task's address spaces at one moment. */
struct space {
    struct frames *frames;
    const struct task *task;
    unsigned cpumode;
    uint64_t time;
    uint64_t key; /* even, and equal for spaces that map the same things */

    /* The last mapping that was searched for, which often holds the caller too. */
    const struct map *map;
    struct code *code;
};

struct space space_of(struct frames *frames, const struct task *task, unsigned cpumode,
                      uint64_t time);

struct sighting *space_search(struct space *space, uint64_t address, bool is_return);

static inline size_t space_slot(const struct space *space, uint64_t address, bool is_return)
{
    return (hash_mix(address + (space->key | is_return)) >> 32) * RECENT_SIGHTINGS >> 32;
}

/* Never 0, which is that of a free slot. */
static inline uint8_t space_tag(const struct space *space, uint64_t address, bool is_return)
{
    return hash_mix(address + (space->key | is_return)) >> 32 | 1;
}

static inline bool slot_has(const struct space *space, size_t slot, uint64_t address,
                            bool is_return)
{
    const struct sighting *sighting = &space->frames->recent[slot];

    return space->frames->tags[slot] == space_tag(space, address, is_return) &&
           sighting->address == address && sighting->space == (space->key | is_return);
}

static inline struct sighting *space_find(struct space *space, uint64_t address, bool is_return)
{
    size_t slot = space_slot(space, address, is_return);

    if (G_LIKELY(slot_has(space, slot, address, is_return)))
        return &space->frames->recent[slot];
    return space_search(space, address, is_return);
}

/* In a binary that is slow to name, a site has no name until one of these two asks for it. */
const struct frame *site_function(struct site *site);
void site_ask_namer(struct site *site);

void site_load_inlines(struct site *site);

/* The frame that stands for all of the named code in the site's binary, or all of the nameless. */
const struct frame *site_binary(const struct site *site);

const struct unwind_rule *sighting_load_rule(struct sighting *sighting,
                                             const struct call_convention *calls);

/* How to unwind from there; NULL if that is not known. */
static inline const struct unwind_rule *sighting_rule(struct sighting *sighting,
                                                      const struct call_convention *calls)
{
    return sighting->rule ?: sighting_load_rule(sighting, calls);
}

enum return_origin sighting_load_origin(struct sighting *sighting);

/* Of a return to the byte after it. Its rule has been asked for. */
static inline enum return_origin sighting_origin(struct sighting *sighting)
{
    return sighting->follows_call ? RETURN_FROM_CALL : sighting_load_origin(sighting);
}
