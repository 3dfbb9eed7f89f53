/* The order of a table's rows, by cells of mixed types. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Cells of different kinds stand in this order, whichever way their column is sorted. */
enum cell_kind {
    CELL_BOOLEAN,
    CELL_NUMBER,
    CELL_TEXT,
    CELL_UNKNOWN
};

struct sort_cell {
    enum cell_kind kind;
    bool is_integer;
    union {
        int64_t integer;
        double number;
        const char *text;
    };
};

struct sort_keys {
    const struct sort_cell *cells; /* those of the first row, then of the second */
    size_t key_count;
    size_t descending_count; /* the first so many keys descend, and the others ascend */
};

/* Fills `order` with the numbers of the rows, from 0. Ties keep their order. */
void order_rows(uint32_t *order, size_t row_count, struct sort_keys keys);
