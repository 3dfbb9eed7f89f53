#include "machine/maps.h"

#include <stdatomic.h>

/* A treap: ordered by address, and a heap by random priority, which keeps it shallow. */
struct maps {
    struct map map;
    struct maps *lower, *higher;
    uint32_t priority;
    unsigned references;
    uint64_t version; /* of a root */
};

struct maps *maps_ref(struct maps *maps)
{
    if (maps)
        maps->references++;
    return maps;
}

void maps_unref(struct maps *maps)
{
    if (!maps || --maps->references)
        return;
    maps_unref(maps->lower);
    maps_unref(maps->higher);
    g_free(maps);
}

static struct maps *leaf(struct map map)
{
    struct maps node = {.map = map, .priority = g_random_int(), .references = 1};

    return g_memdup2(&node, sizeof(node));
}

/* Trades a reference for a node that nobody else sees, and that may therefore be changed. */
static struct maps *own(struct maps *node)
{
    if (node->references == 1)
        return node;

    struct maps *copy = g_memdup2(node, sizeof(*node));

    node->references--;
    copy->references = 1;
    maps_ref(copy->lower);
    maps_ref(copy->higher);
    return copy;
}

/* These three consume the references that they are given. */

static struct maps *join(struct maps *lower, struct maps *higher)
{
    if (!lower || !higher)
        return lower ? lower : higher;
    if (lower->priority > higher->priority) {
        lower = own(lower);
        lower->higher = join(lower->higher, higher);
        return lower;
    }
    higher = own(higher);
    higher->lower = join(lower, higher->lower);
    return higher;
}

/* A map that straddles the address ends there, and *rest becomes its other piece. */
static void partition(struct maps *tree, uint64_t address, struct maps **lower,
                      struct maps **higher, struct map *rest)
{
    if (!tree) {
        *lower = *higher = NULL;
        return;
    }
    tree = own(tree);
    if (tree->map.start >= address) {
        *higher = tree;
        partition(tree->lower, address, lower, &tree->lower, rest);
        return;
    }
    if (tree->map.end > address) {
        *rest = tree->map;
        rest->offset = map_offset(rest, address);
        rest->start = tree->map.end = address;
    }
    *lower = tree;
    partition(tree->higher, address, &tree->higher, higher, rest);
}

static void split(struct maps *tree, uint64_t address, struct maps **lower, struct maps **higher)
{
    struct map rest = {0};

    partition(tree, address, lower, higher, &rest);
    if (rest.binary)
        *higher = join(leaf(rest), *higher);
}

struct maps *maps_insert(struct maps *maps, const struct map *map)
{
    static _Atomic uint64_t versions;
    struct maps *before, *covered, *after;

    if (map->start >= map->end)
        return maps;
    split(maps, map->start, &before, &after);
    split(after, map->end, &covered, &after);
    maps_unref(covered);
    maps = join(join(before, map->binary ? leaf(*map) : NULL), after);
    if (maps) {
        maps = own(maps);
        maps->version = ++versions;
    }
    return maps;
}

struct maps *maps_insert_all(struct maps *maps, const struct maps *others)
{
    for (; others; others = others->higher)
        maps = maps_insert(maps_insert_all(maps, others->lower), &others->map);
    return maps;
}

struct maps *maps_replace(struct maps *maps, const struct binary *old, struct binary *new)
{
    struct maps *before = maps_ref(maps);

    for (const struct map *map = maps_after(before, 0); map; map = maps_after(before, map->end))
        if (map->binary == old)
            maps = maps_insert(
                maps, &(struct map){map->start, map->end, map->offset, new, map->executable});
    maps_unref(before);
    return maps;
}

const struct map *maps_after(const struct maps *maps, uint64_t address)
{
    const struct map *first = NULL;

    for (; maps; maps = address < maps->map.end ? maps->lower : maps->higher)
        if (address < maps->map.end)
            first = &maps->map;
    return first;
}

const struct map *maps_find(const struct maps *maps, uint64_t address)
{
    while (maps && (address < maps->map.start || address >= maps->map.end))
        maps = address < maps->map.start ? maps->lower : maps->higher;
    return maps ? &maps->map : NULL;
}

uint64_t maps_version(const struct maps *maps)
{
    return maps ? maps->version : 0;
}
