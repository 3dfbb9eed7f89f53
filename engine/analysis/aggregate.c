#include "analysis/aggregate.h"

#include <string.h>

enum {
    FIRST_CAPACITY =
        1024 /* a few rows then never collide, which would cost a mispredicted branch */
};

static void grow(struct aggregate *aggregate)
{
    aggregate->capacity = MAX(2 * aggregate->capacity, FIRST_CAPACITY);
    aggregate->rows = g_renew(uint64_t *, aggregate->rows, aggregate->capacity / 2);
    g_free(aggregate->slots);
    aggregate->slots = g_new0(uint64_t *, aggregate->capacity);
    for (size_t i = 0; i < aggregate->row_count; i++)
        *aggregate_slot(aggregate, aggregate->rows[i]) = aggregate->rows[i];
}

uint64_t *aggregate_insert(struct aggregate *aggregate, const uint64_t *key)
{
    size_t key_size = aggregate->key_words * sizeof(*key);
    size_t cells_size = aggregate->column_count * sizeof(union cell);
    uint64_t *row = arena_take(&aggregate->memory, key_size + cells_size);

    memset(mempcpy(row, key, key_size), 0, cells_size);
    if (aggregate->row_count == aggregate->capacity / 2)
        grow(aggregate);
    return *aggregate_slot(aggregate, key) = aggregate->rows[aggregate->row_count++] = row;
}

static inline void add_to_cell(union cell *cell, enum statistic statistic, struct addend value)
{
    switch (statistic) {
    case STATISTIC_COUNT:
        cell->count++;
        break;
    case STATISTIC_SUM:
        sum_add(&cell->sum, value.whole, 1);
        cell->sum.rest += value.fraction;
        break;
    case STATISTIC_MIN:
    case STATISTIC_MAX:
        if (!cell->extreme.is_known ||
            (value.whole < cell->extreme.value) == (statistic == STATISTIC_MIN))
            cell->extreme.value = value.whole;
        cell->extreme.is_known = true;
        break;
    case STATISTIC_HISTOGRAM:
        if (!cell->histogram)
            cell->histogram = g_new0(struct histogram, 1);
        histogram_add(cell->histogram, value.whole, 1);
    }
}

void aggregate_add(const struct aggregate *aggregate, uint64_t *row, const struct addend *values)
{
    union cell *cells = aggregate_cells(aggregate, row);

    for (unsigned i = 0; i < aggregate->column_count; i++) {
        struct aggregate_column column = aggregate->columns[i];

        if (values[column.value].is_known)
            add_to_cell(&cells[i], column.statistic, values[column.value]);
    }
}

static void free_histograms(const struct aggregate *aggregate, unsigned column)
{
    for (size_t i = 0; i < aggregate->row_count; i++) {
        struct histogram *h = aggregate_cells(aggregate, aggregate->rows[i])[column].histogram;

        if (h)
            histogram_clear(h);
        g_free(h);
    }
}

void aggregate_clear(struct aggregate *aggregate)
{
    for (unsigned i = 0; i < aggregate->column_count; i++)
        if (aggregate->columns[i].statistic == STATISTIC_HISTOGRAM)
            free_histograms(aggregate, i);
    g_clear_pointer(&aggregate->rows, g_free);
    g_clear_pointer(&aggregate->slots, g_free);
    arena_clear(&aggregate->memory);
    aggregate->row_count = aggregate->capacity = 0;
}
