/*
 * A site is an address in a binary with all that we have learnt of it: its frame, what was inlined
 * there, and how to unwind from it. This is the side of frames that only this folder sees.
 */
#pragma once

#include "base/arena.h"
#include "stack/frame.h"
#include "symbols/unwind_rules.h"

struct site {
    struct frame frame;
    bool is_return; /* the address follows a call, so it is looked up one byte earlier */
    bool is_trap;   /* the kernel's entry for an interrupt: what comes before it made no call */
    bool has_inlines, has_source, has_rule;
    uint8_t inline_count, inline_depth; /* how many are inside it, and around it */
    struct site *inlines;               /* the innermost first */
    const struct unwind_rule *rule;
    struct source_place source;
    struct code *code; /* NULL if nothing was mapped */
};

/* An address of a process, resolved. */
struct sighting {
    struct site *site;
    const struct map *map;
    const struct frame *function; /* the site's, to spare a look at it */
};

enum {
    RECENT_SIGHTINGS = 1 << 13
};

struct frames {
    struct table codes; /* by code id */
    GStringChunk *labels;
    struct arena sites;
    GPtrArray *rules;        /* those of the sites */
    struct site unmapped[2]; /* in user space and in the kernel */

    /* Most addresses were seen a moment ago in the same address space. */
    struct recent_sighting {
        uint64_t space, address;
        struct sighting sighting;
    } recent[RECENT_SIGHTINGS];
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

struct sighting space_search(struct space *space, uint64_t address, bool is_return,
                             struct recent_sighting *recent);

static inline struct recent_sighting *space_recent(const struct space *space, uint64_t address,
                                                   bool is_return)
{
    return &space->frames->recent[hash_mix(address + (space->key | is_return)) % RECENT_SIGHTINGS];
}

static inline struct sighting space_find(struct space *space, uint64_t address, bool is_return)
{
    uint64_t key = space->key | is_return;
    struct recent_sighting *recent = space_recent(space, address, is_return);

    if (G_LIKELY(recent->address == address && recent->space == key))
        return recent->sighting;
    return space_search(space, address, is_return, recent);
}

void site_load_inlines(struct site *site);

const struct unwind_rule *sighting_load_rule(struct sighting sighting);

/* How to unwind from there; NULL if that is not known. */
static inline const struct unwind_rule *sighting_rule(struct sighting sighting)
{
    return sighting.site->has_rule ? sighting.site->rule : sighting_load_rule(sighting);
}
