#include "export/profile_json.h"

#include <inttypes.h>

#include "export/flush.h"
#include "text/put.h"

static void put_number(GString *text, char before, int64_t value)
{
    put_char(text, before);
    put_signed(text, value, 0);
}

void write_call_nodes(FILE *out, const struct call_tree *tree)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; i < tree->nodes->len; i++) {
        struct call_node node = g_array_index(tree->nodes, struct call_node, i);

        if (i)
            put_char(text, ',');
        put_number(text, '[', node.frame - 1);
        if (node.parent)
            put_number(text, ',', node.parent - 1);
        put(text, node.parent ? "]" : ",null]");
        flush_if_full(text, out);
    }
    flush_text(text, out);
}

void write_flame_stacks(FILE *out, const struct folding *folding)
{
    g_autoptr(GString) text = g_string_new(folding->lines->len ? "" : "[");

    for (size_t i = 0; i < folding->lines->len; i++) {
        const struct folded_line *line = folding->lines->pdata[i];
        size_t shared = folding_shared(folding, i);

        put_number(text, i ? ',' : '[', line->weights.weight);
        put_number(text, ',', line->weights.second);
        put_number(text, ',', line->is_gone);
        put_number(text, ',', shared);
        put_number(text, ',', line->count - shared);
        for (size_t at = shared; at < line->count; at++)
            put_number(text, ',', line->words[at]);
        flush_if_full(text, out);
    }
    put_char(text, ']');
    flush_text(text, out);
}

void write_flame_moments(FILE *out, const struct folding *folding, const struct moments *moments)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct moment before = {.slice = moments->first_time >> moments->shift};
    uint64_t slices = (moments->last_time >> moments->shift) + 1 - before.slice;

    fprintf(
        out, "{\"origin\":\"%" PRIu64 "\",\"length\":%" PRIu64 ",\"slice\":%" PRIu64 ",\"steps\":",
        before.slice << moments->shift, slices << moments->shift, (uint64_t)1 << moments->shift);
    for (size_t i = 0; i < moments->list->len; i++) {
        struct moment moment = g_array_index(moments->list, struct moment, i);

        put_number(text, i ? ',' : '[', folding->line_of_entry[moment.entry]);
        put_number(text, ',', moment.slice - before.slice);
        put_number(text, ',', moment.weight - before.weight);
        before = moment;
        flush_if_full(text, out);
    }
    put(text, "]}");
    flush_text(text, out);
}
