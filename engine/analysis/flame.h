/* The shape of a flame graph, from a folding in the order of a tree. */
#pragma once

#include "analysis/fold.h"

/*
 * In a comparison, marks each line with a call that only the base makes. A line that merely was not
 * sampled again is not marked: with deep stacks that would be most of them.
 */
void flame_mark_gone(struct folding *folding);

enum flame_part {
    FLAME_PRESENT, /* every line, as wide as its weight */
    FLAME_GONE,    /* the marked lines, as wide as their weight in the base */
};

struct flame_box {
    uint32_t word, depth; /* the root has the depth 0, and no word */
    int64_t start;
    struct weights weights;
};

/*
 * An array of struct flame_box: the root, and then the widest, up to `limit` in all. A box that is
 * not wider than `narrowest`, a fraction of the root, is left out. No box comes without its caller.
 * `omitted` counts those that only the limit left out.
 */
GArray *flame_boxes(const struct folding *folding, enum flame_part part, double narrowest,
                    size_t limit, size_t *omitted);
