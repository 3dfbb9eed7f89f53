#include "symbols/symbol_table.h"

#include <elf.h>
#include <pthread.h>

#include "base/table.h"
#include "symbols/demangle.h"
#include "symbols/ranges.h"

enum {
    TAG_BINDING = 3,
    TAG_UNSIZED = 4,
    /* Few of a compiler's 20 MB of names are ever wanted, and reading those beats copying all. */
    MOST_COPIED = 8 << 20,
};

/* Nearly half of a program's symbols are of data, and most jobs never have to sort those. */
enum part_name {
    CODE,
    DATA,
    PARTS,
};

struct part {
    struct ranges ranges; /* each item is the position of a name */
    bool is_sealed;
    struct table symbols; /* those asked for, by the key that alias_of() makes */
};

struct symbol_table {
    struct part parts[PARTS];
    struct file *file; /* has the names whose positions are below size_in_file; or NULL */
    uint64_t offset_in_file, size_in_file;
    GString *text; /* has the others */
    bool demangle;
    pthread_mutex_t lock; /* of the parts, once they are filled */
};

struct symbol_table *symbol_table_new(bool demangle)
{
    struct symbol_table *table = g_new0(struct symbol_table, 1);

    table->text = g_string_new(NULL);
    table->demangle = demangle;
    pthread_mutex_init(&table->lock, NULL);
    return table;
}

static void symbol_free(void *data)
{
    struct symbol *symbol = data;

    if (symbol)
        g_free((char *)symbol->name);
    g_free(symbol);
}

void symbol_table_free(struct symbol_table *table)
{
    file_free(table->file);
    g_string_free(table->text, true);
    for (struct part *part = table->parts; part < table->parts + PARTS; part++) {
        ranges_clear(&part->ranges);
        table_clear(&part->symbols, symbol_free);
    }
    pthread_mutex_destroy(&table->lock);
    g_free(table);
}

void symbol_table_reserve(struct symbol_table *table, size_t count, size_t text_size)
{
    size_t used = table->text->len;

    g_string_truncate(g_string_set_size(table->text, used + text_size), used);
    for (struct part *part = table->parts; part < table->parts + PARTS; part++)
        ranges_reserve(&part->ranges, count);
}

size_t symbol_table_add_text(struct symbol_table *table, const char *text, size_t size)
{
    size_t used = table->text->len;
    char *room = g_string_set_size(table->text, used + size + 1)->str + used;

    memcpy(room, text, size);
    room[size] = '\0';
    return table->size_in_file + used;
}

size_t symbol_table_add_strings(struct symbol_table *table, struct bytes strings,
                                const struct file *file, uint64_t offset)
{
    bool is_first = !table->file && !table->text->len;

    if (strings.size <= MOST_COPIED || !is_first || !(table->file = file_keep(file)))
        return symbol_table_add_text(table, (const char *)strings.data, strings.size);
    table->offset_in_file = offset;
    table->size_in_file = strings.size;
    return 0;
}

void symbol_table_add(struct symbol_table *table, const struct symbol_entry *entry)
{
    unsigned binding = entry->binding <= STB_WEAK ? entry->binding : STB_GLOBAL;

    if (entry->name <= UINT32_MAX)
        ranges_add(&table->parts[entry->is_data ? DATA : CODE].ranges, entry->start, entry->end,
                   entry->name, binding | (entry->is_unsized ? TAG_UNSIZED : 0));
}

void symbol_table_shift(struct symbol_table *table, uint64_t distance)
{
    for (struct part *part = table->parts; distance && part < table->parts + PARTS; part++) {
        for (size_t i = 0; i < part->ranges.count; i++) {
            part->ranges.at[i].start += distance;
            part->ranges.at[i].end += distance;
        }
    }
}

size_t symbol_table_count(const struct symbol_table *table)
{
    return table->parts[CODE].ranges.count + table->parts[DATA].ranges.count;
}

/* Of unsized aliases only the last is left with any extent, so it is chosen, as in perf. */
static void seal(struct part *part)
{
    struct ranges *ranges = &part->ranges;

    if (part->is_sealed)
        return;
    part->is_sealed = true;
    ranges_sort(ranges);
    for (size_t i = 0; i + 1 < ranges->count; i++)
        if (ranges->at[i].tag & TAG_UNSIZED)
            ranges->at[i].end = MIN(ranges->at[i].end, ranges->at[i + 1].start);
    ranges_link(ranges);
}

/* NULL if its name was in a file that has been overwritten. */
static struct symbol *symbol_new(const struct symbol_table *table, const struct range *range)
{
    g_autofree char *name = range->item < table->size_in_file
                                ? file_string_at(table->file, table->offset_in_file + range->item)
                                : g_strdup(table->text->str + (range->item - table->size_in_file));

    if (!name)
        return NULL;

    struct symbol symbol = {
        .name = table->demangle ? demangle(name) : g_steal_pointer(&name),
        .start = range->start,
        .end = range->end,
        .binding = range->tag & TAG_BINDING,
    };

    return g_memdup2(&symbol, sizeof(symbol));
}

/* perf's order of preference: global, local, weak; fewer leading underscores; longer. */
static bool is_better(const struct symbol *a, const struct symbol *b)
{
    static const int rank[] = {[STB_GLOBAL] = 2, [STB_LOCAL] = 1, [STB_WEAK] = 0};
    size_t a_underscores = strspn(a->name, "_"), b_underscores = strspn(b->name, "_");

    if (a->binding != b->binding)
        return rank[a->binding] > rank[b->binding];
    if (a_underscores != b_underscores)
        return a_underscores < b_underscores;
    return strlen(a->name) > strlen(b->name);
}

/* The best of the symbols that start with `last` and hold address. The earliest wins a tie. */
static struct symbol *choose_alias(const struct symbol_table *table, const struct part *part,
                                   const struct range *last, uint64_t address)
{
    struct symbol *best = symbol_new(table, last);

    if (!best)
        return NULL;
    for (const struct range *alias = last; alias-- > part->ranges.at;) {
        if (alias->start != last->start)
            break;
        if (alias->end <= address)
            continue;

        struct symbol *rival = symbol_new(table, alias);
        bool keep = !rival || is_better(best, rival);

        symbol_free(keep ? rival : best);
        best = keep ? best : rival;
    }
    return best;
}

/* The best of all that start with `last`, or with as_long of those that hold all of it. */
static const struct symbol *alias_of(const struct symbol_table *table, struct part *part,
                                     const struct range *last, bool as_long)
{
    uint64_t key = 2 * (last - part->ranges.at) + as_long;
    struct symbol *symbol = table_get(&part->symbols, key);

    if (!symbol &&
        (symbol = choose_alias(table, part, last, as_long ? last->end - 1 : last->start)))
        table_put(&part->symbols, key, symbol);
    return symbol;
}

static const struct symbol *find_in(const struct symbol_table *table, struct part *part,
                                    uint64_t address)
{
    seal(part);

    const struct range *range = ranges_find(&part->ranges, address);
    const struct symbol *symbol = range ? alias_of(table, part, range, false) : NULL;

    if (!symbol || address < symbol->end)
        return symbol;
    /* The best alias is too short. A longer one will do, unless its size is only a guess. */
    return range->tag & TAG_UNSIZED ? NULL : alias_of(table, part, range, true);
}

const struct symbol *symbol_table_find(struct symbol_table *table, uint64_t address)
{
    pthread_mutex_lock(&table->lock);

    const struct symbol *symbol = find_in(table, &table->parts[CODE], address)
                                      ?: find_in(table, &table->parts[DATA], address);

    pthread_mutex_unlock(&table->lock);
    return symbol;
}
