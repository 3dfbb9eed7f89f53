#include "symbols/kallsyms.h"

#include <elf.h>

#include "symbols/lines.h"

/* No sizes are given. This keeps a symbol from claiming the gap before a distant one. */
enum {
    LONGEST_SYMBOL = 1 << 20
};

static const char *const landmarks[] = {"_text", "_stext", "_etext", "_edata"};

struct kallsyms {
    struct symbol_table *kernel;
    GHashTable *modules;
    uint64_t landmarks[G_N_ELEMENTS(landmarks)];
};

struct kallsyms *kallsyms_new(void)
{
    struct kallsyms *kallsyms = g_new0(struct kallsyms, 1);

    kallsyms->kernel = symbol_table_new(false);
    kallsyms->modules =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)symbol_table_free);
    return kallsyms;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
    symbol_table_free(kallsyms->kernel);
    g_hash_table_unref(kallsyms->modules);
    g_free(kallsyms);
}

/* Takes a "[name]" off the end of a line, and returns that module's table; else the kernel's. */
static struct symbol_table *take_module(struct kallsyms *kallsyms, struct cursor *line)
{
    const uint8_t *bracket =
        line->end[-1] == ']' ? memrchr(line->at, '[', cursor_left(line)) : NULL;

    if (!bracket || !is_blank(bracket[-1]))
        return kallsyms->kernel;

    g_autofree char *name = g_strndup((const char *)bracket + 1, line->end - bracket - 2);
    struct symbol_table *table = kallsyms_module(kallsyms, name);

    if (!table) {
        table = symbol_table_new(false);
        g_hash_table_insert(kallsyms->modules, g_steal_pointer(&name), table);
    }
    line->end = bracket;
    return table;
}

static void note_landmark(struct kallsyms *kallsyms, struct bytes name, uint64_t address)
{
    if (!name.size || name.size > strlen("_stext") || name.data[0] != '_')
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(landmarks); i++)
        if (name.size == strlen(landmarks[i]) && memcmp(name.data, landmarks[i], name.size) == 0)
            kallsyms->landmarks[i] = address;
}

/* The STB_* of the types that perf keeps, which are code and writable data; else -1. */
static int binding_of(char type)
{
    switch (type) {
    case 'T':
    case 'D':
    case 'B':
        return STB_GLOBAL;
    case 't':
    case 'd':
    case 'b':
    case 'w':
        return STB_LOCAL;
    case 'W':
        return STB_WEAK;
    default:
        return -1;
    }
}

/* "ffffffffc0277a30 t virtqueue_notify\t[virtio_ring]" */
static void parse_line(struct kallsyms *kallsyms, struct cursor line)
{
    uint64_t address = cursor_hex(&line);
    int binding = binding_of(cursor_u8(&line));

    if (!is_blank(cursor_u8(&line)) || line.overrun || !address || !cursor_left(&line))
        return;

    struct symbol_table *table = take_module(kallsyms, &line);

    cursor_trim(&line);

    struct bytes name = cursor_bytes(&line, cursor_left(&line));

    if (table == kallsyms->kernel)
        note_landmark(kallsyms, name, address);
    if (binding < 0 || !name.size || name.data[0] == '$')
        return;
    symbol_table_add(table,
                     &(struct symbol_entry){
                         .name = symbol_table_add_text(table, (const char *)name.data, name.size),
                         .start = address,
                         .end = address + MIN(LONGEST_SYMBOL, UINT64_MAX - address),
                         .binding = binding,
                         .is_unsized = true,
                     });
}

size_t kallsyms_parse(void *kallsyms, struct bytes text)
{
    struct cursor rest = cursor_over(text.data, text.size, false), line;

    while (cursor_line(&rest, &line))
        parse_line(kallsyms, line);
    return text.size - cursor_left(&rest);
}

struct symbol_table *kallsyms_kernel(const struct kallsyms *kallsyms)
{
    return kallsyms->kernel;
}

struct symbol_table *kallsyms_module(const struct kallsyms *kallsyms, const char *name)
{
    return g_hash_table_lookup(kallsyms->modules, name);
}

uint64_t kallsyms_landmark(const struct kallsyms *kallsyms, const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(landmarks); i++)
        if (g_str_equal(name, landmarks[i]))
            return kallsyms->landmarks[i];
    return 0;
}
