/*
 * Writing to perf's build-id cache: FOLDER/PATH/ID/NAME, with a link in FOLDER/.build-id.
 *
 * Each file that we add has a marker in FOLDER/.perfscript, whose time is that of its last use.
 * Those files alone count towards the limit, and they alone are ever removed.
 */
#pragma once

#include "base/error.h"
#include "symbols/build_id.h"

struct cache;

/* Touches nothing yet. */
struct cache *cache_new(const char *folder, uint64_t limit);
void cache_free(struct cache *cache);

/* Makes the folder if need be. False if it cannot, or another user could redirect our writes. */
bool cache_open(struct cache *cache, GError **error);

/* The size of a file that is there, which counts as a use of it; else -1. From any thread. */
int64_t cache_use(struct cache *cache, const struct build_id *id, const char *name);

/* Copies what fd holds, for the eyes of the cache's owner only. path is the recorded one. */
bool cache_add(struct cache *cache, const char *path, const struct build_id *id, const char *name,
               int fd, GError **error);
