/*
 * A tally as sorted lines, "group;root;...;leaf". Stacks have far more frames than functions, so a
 * line is an array of word numbers: each word is compared as text once, and no line is spelt out.
 */
#pragma once

#include <stdio.h>

#include "analysis/tally.h"

enum annotations {
    ANNOTATIONS_KEEP, /* those in lines that were added as text */
    ANNOTATIONS_ADD,
    ANNOTATIONS_REMOVE,
};

enum fold_order {
    FOLD_AS_TEXT, /* in byte order */
    FOLD_AS_TREE, /* the last word ends with ';' too, which keeps equal callers together */
    FOLD_BY_LINE, /* as a tree, with a word for each binary and source line of a function */
};

/* A label and the ';' after it. */
struct word {
    const struct frame *frame; /* the first that it stood for; NULL if it came as text */
    uint32_t number, length;
    char text[]; /* after `length`, what else tells it from other words */
};

struct folded_line {
    struct weights weights;
    uint32_t entry; /* one that it came from */
    uint32_t count;
    bool is_gone; /* see flame_mark_gone() */
    uint32_t words[];
};

/* Entries that differ only in what the text leaves out, such as the binary, share a line. */
struct folding {
    GPtrArray *words, *lines; /* both in order */
    uint32_t *line_of_entry;
    struct arena memory;
};

struct folding *folding_new(const struct tally *tally, enum annotations annotations,
                            enum fold_order order);
void folding_free(struct folding *folding);

/* How many words a line shares with the one before it. */
size_t folding_shared(const struct folding *folding, size_t index);

/* Turns text, which begins with the line before, into the line at an index. */
void folding_spell(const struct folding *folding, size_t index, GString *text);

/* Each line, a space and its weight. */
void folding_write(const struct folding *folding, FILE *out);
