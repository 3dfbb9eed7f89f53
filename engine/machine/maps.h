/*
 * An address space as an immutable, reference-counted tree. Mapping something gives a new tree
 * that shares all but a logarithmic number of nodes with the old one. So fork costs nothing, an
 * event that is kept still sees the maps of its moment, and history goes with its last reference.
 * NULL is the empty space.
 */
#pragma once

#include "symbols/binary.h"

struct map {
    uint64_t start, end;
    uint64_t offset; /* of start within the binary */
    struct binary *binary;
    bool executable;
};

struct maps;

/* Consumes the reference to maps. What the new map overlaps is cut away; a NULL binary unmaps. */
struct maps *maps_insert(struct maps *maps, const struct map *map);
struct maps *maps_insert_all(struct maps *maps, const struct maps *others);

/* The same maps, with those of one binary now of another. Consumes the reference too. */
struct maps *maps_replace(struct maps *maps, const struct binary *old, struct binary *new);

struct maps *maps_ref(struct maps *maps);
void maps_unref(struct maps *maps);

const struct map *maps_find(const struct maps *maps, uint64_t address);

/* The first map that ends after an address, or NULL: the way to walk through them. */
const struct map *maps_after(const struct maps *maps, uint64_t address);

/* Unique in this process to one tree, unlike its address: a key for caches. 0 for NULL. */
uint64_t maps_version(const struct maps *maps);

static inline uint64_t map_offset(const struct map *map, uint64_t address)
{
    return address - map->start + map->offset;
}
