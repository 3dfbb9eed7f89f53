#include "machine/moved_text.h"

enum {
    HUGE_PAGE_SIZE = 2 << 20
};

static bool is_text(const struct map *map)
{
    return map && map->executable && map->binary->kind == BINARY_FILE;
}

static bool is_in_huge_pages(const struct map *map)
{
    return (map->start | map->end) % HUGE_PAGE_SIZE == 0;
}

/* A program's own code is never unloaded. A library's counts as moved only into huge pages. */
static void restore_covered(const struct maps *maps, const struct binary *program, struct map *map)
{
    const struct map *text = maps_find(maps, map->start), *last = maps_find(maps, map->end - 1);

    if (!is_text(text))
        return;

    bool is_within = last && last->binary == text->binary;
    bool is_padded = is_in_huge_pages(map) && map->end - text->end < HUGE_PAGE_SIZE;

    if (text->binary == program ? is_within || is_padded : is_within && is_in_huge_pages(map))
        *map = (struct map){map->start, map->end, map_offset(text, map->start), text->binary, true};
}

/* In a process that was already running, it is a gap between two pieces of one file's code. */
static void restore_gap(const struct maps *maps, struct map *tail)
{
    const struct map *gap = maps_find(maps, tail->start - 1);
    const struct map *head =
        gap && gap->binary->kind == BINARY_JIT ? maps_find(maps, gap->start - 1) : NULL;

    if (is_text(head) && head->binary == tail->binary &&
        map_offset(head, tail->start) == tail->offset) {
        tail->start = gap->start;
        tail->offset = map_offset(head, gap->start);
    }
}

void moved_text_restore(const struct maps *maps, const struct binary *program, struct map *map)
{
    if (is_text(map))
        restore_gap(maps, map);
    else if (map->binary->kind == BINARY_JIT)
        restore_covered(maps, program, map);
}
