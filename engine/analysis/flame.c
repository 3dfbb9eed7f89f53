#include "analysis/flame.h"

/* By word, the first that has its label. A function has a word for each of its source lines. */
static uint32_t *labels_new(const struct folding *folding)
{
    const struct word *const *words = (const struct word *const *)folding->words->pdata;
    uint32_t *labels = g_new(uint32_t, folding->words->len);

    for (uint32_t i = 0; i < folding->words->len; i++) {
        bool repeats = i && !strncmp(words[i]->text, words[i - 1]->text, words[i]->length);

        labels[i] = repeats ? labels[i - 1] : i;
    }
    return labels;
}

static uint64_t call_at(const struct folded_line *line, size_t depth, const uint32_t *labels)
{
    uint64_t caller = depth ? labels[line->words[depth - 1]] : UINT32_MAX;

    return caller << 32 | labels[line->words[depth]];
}

void flame_mark_gone(struct folding *folding)
{
    g_autofree uint32_t *labels = labels_new(folding);
    struct table calls = {0};

    for (size_t i = 0; i < folding->lines->len; i++) {
        struct folded_line *line = folding->lines->pdata[i];

        for (size_t depth = 0; line->weights.weight && depth < line->count; depth++)
            table_put(&calls, call_at(line, depth, labels), line);
    }
    for (size_t i = 0; i < folding->lines->len; i++) {
        struct folded_line *line = folding->lines->pdata[i];

        for (size_t depth = 0; !line->weights.weight && depth < line->count; depth++)
            line->is_gone |= !table_get(&calls, call_at(line, depth, labels));
    }
    table_clear(&calls, NULL);
}

/* A walk from left to right. An open box has the weights of all that lies to its left. */
struct sweep {
    enum flame_part part;
    double narrowest;
    size_t limit, omitted;
    struct weights passed;
    GArray *open, *closed;
};

static int64_t width_of(enum flame_part part, struct weights weights)
{
    return part == FLAME_GONE ? weights.second : weights.weight;
}

static int compare_boxes(const void *first, const void *second, void *data)
{
    const struct flame_box *a = first, *b = second;
    const struct sweep *sweep = data;
    int64_t a_width = width_of(sweep->part, a->weights),
            b_width = width_of(sweep->part, b->weights);

    if (a_width != b_width)
        return a_width > b_width ? -1 : 1;
    if (a->depth != b->depth)
        return a->depth < b->depth ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

static void keep_widest(struct sweep *sweep)
{
    g_array_sort_with_data(sweep->closed, compare_boxes, sweep);
    if (sweep->closed->len > sweep->limit) {
        sweep->omitted += sweep->closed->len - sweep->limit;
        g_array_set_size(sweep->closed, sweep->limit);
    }
}

static void open_box(struct sweep *sweep, uint32_t word)
{
    struct flame_box box = {word, sweep->open->len, width_of(sweep->part, sweep->passed),
                            sweep->passed};

    g_array_append_val(sweep->open, box);
}

static void close_boxes(struct sweep *sweep, size_t from_depth)
{
    for (size_t depth = from_depth; depth < sweep->open->len; depth++) {
        struct flame_box box = g_array_index(sweep->open, struct flame_box, depth);

        box.weights = (struct weights){sweep->passed.weight - box.weights.weight,
                                       sweep->passed.second - box.weights.second};
        if ((double)width_of(sweep->part, box.weights) > sweep->narrowest)
            g_array_append_val(sweep->closed, box);
        if (sweep->closed->len > 4 * sweep->limit)
            keep_widest(sweep);
    }
    g_array_set_size(sweep->open, from_depth);
}

/* Lines with a negative weight cannot be drawn. */
static bool is_drawn(enum flame_part part, const struct folded_line *line)
{
    return (part == FLAME_PRESENT || line->is_gone) && width_of(part, line->weights) >= 0;
}

GArray *flame_boxes(const struct folding *folding, enum flame_part part, double narrowest,
                    size_t limit, size_t *omitted)
{
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(struct flame_box));
    struct sweep sweep = {.part = part, .limit = limit, .open = open};

    sweep.closed = g_array_new(false, false, sizeof(struct flame_box));
    for (size_t i = 0; i < folding->lines->len; i++) {
        const struct folded_line *line = folding->lines->pdata[i];

        if (is_drawn(part, line))
            sweep.narrowest += narrowest * (double)width_of(part, line->weights);
    }
    open_box(&sweep, 0);
    for (size_t i = 0; i < folding->lines->len; i++) {
        const struct folded_line *line = folding->lines->pdata[i];

        close_boxes(&sweep, MIN(open->len, 1 + folding_shared(folding, i)));
        if (!is_drawn(part, line))
            continue;
        while (open->len <= line->count)
            open_box(&sweep, line->words[open->len - 1]);
        weights_add(&sweep.passed, line->weights);
    }
    close_boxes(&sweep, 0);
    keep_widest(&sweep);
    *omitted = sweep.omitted;
    return sweep.closed;
}
