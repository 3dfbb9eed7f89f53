#include "analysis/row_order.h"

#include <stdlib.h>
#include <string.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static long double number_of(const struct sort_cell *cell)
{
    return cell->is_integer ? (long double)cell->integer : cell->number;
}

static int compare_cells(const struct sort_cell *a, const struct sort_cell *b)
{
    if (a->kind == CELL_TEXT)
        return strcmp(a->text, b->text);
    if (a->is_integer && b->is_integer)
        return COMPARE(a->integer, b->integer);
    return COMPARE(number_of(a), number_of(b));
}

static int compare_rows(const void *left, const void *right, void *data)
{
    const struct sort_keys *keys = data;
    size_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;

    for (size_t i = 0; i < keys->key_count; i++) {
        const struct sort_cell *a = &keys->cells[first * keys->key_count + i];
        const struct sort_cell *b = &keys->cells[second * keys->key_count + i];

        if (a->kind != b->kind)
            return COMPARE(a->kind, b->kind);

        int sign = i < keys->descending_count ? compare_cells(b, a) : compare_cells(a, b);

        if (sign)
            return sign;
    }
    return COMPARE(first, second);
}

void order_rows(uint32_t *order, size_t row_count, struct sort_keys keys)
{
    for (size_t row = 0; row < row_count; row++)
        order[row] = (uint32_t)row;
    qsort_r(order, row_count, sizeof(*order), compare_rows, &keys);
}
