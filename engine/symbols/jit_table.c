#include "symbols/jit_table.h"

#include <elf.h>

#include "base/table.h"
#include "symbols/lines.h"

/* V8 pads its header with this, and moves its lines to where `perf inject` once put the code. */
#define V8_PADDING 0xdeadbeefU

enum {
    V8_LINE_SHIFT = 0x40,
    JITDUMP_MAGIC = 0x4a695444,
    JITDUMP_HEADER_SIZE = 40,
    JITDUMP_ARCH_TIMESTAMP = 1,
    JITDUMP_RECORD_HEADER_SIZE = 16,
    JIT_CODE_LOAD = 0,
    JIT_CODE_MOVE = 1,
    JIT_CODE_DEBUG_INFO = 2,
    JIT_CODE_UNWINDING_INFO = 4,
    EH_FRAME_HEADER_VERSION = 1,
};

/*
 * Code of up to 2^n bytes is filed under the one or two aligned blocks of that size that it
 * touches, for n = 6, 8 ... 32. So adding takes constant time, and a block holds few rivals.
 */
enum {
    LEVELS = 14
};

struct entry {
    struct jit_code code;
    uint64_t time;  /* never less than that of earlier code */
    size_t ordinal; /* in the file */
};

struct jit_table {
    GPtrArray *entries;
    GStringChunk *names;
    struct table blocks[LEVELS]; /* of GPtrArrays of entries, oldest first */

    struct table by_index; /* a jitdump's code_index */
    bool has_header, is_damaged, swap, has_own_clock;
    uint64_t last_time;
    unsigned line_shift;
    GPtrArray *line_tables; /* of GArrays of struct jit_line */

    /* These come before their code. */
    struct bytes next_frames, next_lines;
    uint64_t next_lines_start;
};

static unsigned level_bits(unsigned level)
{
    return 6 + 2 * level;
}

struct jit_table *jit_table_new(void)
{
    struct jit_table *table = g_new0(struct jit_table, 1);

    table->entries = g_ptr_array_new_with_free_func(g_free);
    table->line_tables = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    table->names = g_string_chunk_new(1024);
    return table;
}

void jit_table_free(struct jit_table *table)
{
    for (unsigned level = 0; level < LEVELS; level++)
        table_clear(&table->blocks[level], (GDestroyNotify)g_ptr_array_unref);
    table_clear(&table->by_index, NULL);
    g_string_chunk_free(table->names);
    g_ptr_array_unref(table->entries);
    g_ptr_array_unref(table->line_tables);
    g_free(table);
}

void jit_table_rewind(struct jit_table *table)
{
    table->has_header = table->is_damaged = false;
}

bool jit_table_has_content(const struct jit_table *table)
{
    return table->entries->len || (table->has_header && !table->is_damaged);
}

static void add_to_block(struct table *blocks, uint64_t block, struct entry *entry)
{
    GPtrArray *entries = table_get(blocks, block);

    if (!entries) {
        entries = g_ptr_array_new();
        table_put(blocks, block, entries);
    }
    g_ptr_array_add(entries, entry);
}

/* NULL if the extent makes no sense. */
static struct jit_code *add_code(struct jit_table *table, const char *name, uint64_t start,
                                 uint64_t size)
{
    if (!size || size > UINT32_MAX || start + size < start)
        return NULL;

    struct entry *entry = g_new(struct entry, 1);
    unsigned level = 0;

    *entry = (struct entry){.code.symbol = {name, start, start + size, STB_GLOBAL},
                            .time = table->last_time,
                            .ordinal = table->entries->len};
    g_ptr_array_add(table->entries, entry);
    while (size > 1ULL << level_bits(level))
        level++;

    unsigned bits = level_bits(level);

    for (uint64_t block = start >> bits; block <= (start + size - 1) >> bits; block++)
        add_to_block(&table->blocks[level], block, entry);
    return &entry->code;
}

static bool covers(const struct entry *entry, uint64_t address)
{
    return entry->code.symbol.start <= address && address < entry->code.symbol.end;
}

static const GPtrArray *block_at(const struct jit_table *table, unsigned level, uint64_t address)
{
    return table_get(&table->blocks[level], address >> level_bits(level));
}

static bool had_other_name(const struct jit_table *table, uint64_t address, const char *name)
{
    for (unsigned level = 0; level < LEVELS; level++) {
        const GPtrArray *block = block_at(table, level, address);

        for (size_t i = 0; block && i < block->len; i++) {
            const struct entry *entry = block->pdata[i];

            if (covers(entry, address) && !g_str_equal(entry->code.symbol.name, name))
                return true;
        }
    }
    return false;
}

static struct entry *find_in_block(const GPtrArray *block, uint64_t address, uint64_t time)
{
    struct entry **entries = (struct entry **)block->pdata;
    size_t low = 0, high = block->len;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (entries[middle]->time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    while (low--)
        if (covers(entries[low], address))
            return entries[low];
    return NULL;
}

struct jit_code *jit_table_find(const struct jit_table *table, uint64_t address, uint64_t time,
                                bool *is_reused)
{
    bool is_timed = time != NO_TIME && table->has_header && !table->has_own_clock;
    struct entry *latest = NULL;

    for (unsigned level = 0; level < LEVELS; level++) {
        const GPtrArray *block = block_at(table, level, address);
        struct entry *entry = block ? find_in_block(block, address, time) : NULL;

        if (entry && (!latest || entry->ordinal > latest->ordinal))
            latest = entry;
    }
    *is_reused = latest && !is_timed && had_other_name(table, address, latest->code.symbol.name);
    /* Code that has no name still hides what was there before it. */
    return latest && *latest->code.symbol.name && !*is_reused ? &latest->code : NULL;
}

/* "7f3a1c004000 1a0 py::main:/opt/demo/app.py" */
size_t jit_parse_map(void *context, struct bytes text)
{
    struct jit_table *table = context;
    struct cursor rest = cursor_over(text.data, text.size, false), line;

    while (cursor_line(&rest, &line)) {
        uint64_t start = cursor_hex(&line), size = cursor_hex(&line);

        if (!line.overrun && cursor_left(&line))
            add_code(table,
                     g_string_chunk_insert_len(table->names, (char *)line.at, cursor_left(&line)),
                     start, size);
    }
    return text.size - cursor_left(&rest);
}

static void parse_load(struct jit_table *table, struct cursor body)
{
    cursor_take(&body, 16); /* pid, tid, vma */

    uint64_t start = cursor_u64(&body), size = cursor_u64(&body), index = cursor_u64(&body);
    const char *name = cursor_string(&body);
    struct jit_code *code =
        body.overrun ? NULL
                     : add_code(table, g_string_chunk_insert(table->names, name), start, size);

    if (code) {
        code->frames = table->next_frames;
        code->lines = table->next_lines_start == start ? table->next_lines : (struct bytes){0};
        table_put(&table->by_index, index, code);
    }
    table->next_frames = table->next_lines = (struct bytes){0};
}

/* Node 20 writes freed memory for the names of files, and where they end cannot be told. */
static bool is_file_name(const char *text)
{
    for (const char *at = text; *at; at++)
        if (g_ascii_iscntrl(*at))
            return false;
    return *text && g_utf8_validate(text, -1, NULL);
}

static void parse_lines(struct jit_table *table, struct cursor body)
{
    static const char same_file[] = "\xff";
    GArray *lines = g_array_new(false, false, sizeof(struct jit_line));
    struct jit_line line = {0};

    table->next_lines_start = cursor_u64(&body);
    for (uint64_t left = cursor_u64(&body); left; left--) {
        line.offset = cursor_u64(&body) - table->next_lines_start - table->line_shift;
        line.line = cursor_u32(&body);
        cursor_u32(&body); /* a column or a discriminator */

        const char *file = cursor_string(&body);
        bool is_same = line.file && (g_str_equal(file, same_file) || g_str_equal(file, line.file));

        if (!is_same && !is_file_name(file)) {
            g_array_set_size(lines, 0);
            break;
        }
        if (!is_same)
            line.file = g_string_chunk_insert_const(table->names, file);
        g_array_append_val(lines, line);
    }
    g_ptr_array_add(table->line_tables, lines);
    table->next_lines = (struct bytes){(uint8_t *)lines->data, lines->len * sizeof(line)};
}

/* Compilers need not list their lines in order. */
struct source_place jit_symbol_place(const struct symbol *symbol, uint64_t address)
{
    struct bytes table = ((const struct jit_code *)symbol)->lines;
    const struct jit_line *lines = (const struct jit_line *)table.data, *best = NULL;

    for (size_t i = 0; i < table.size / sizeof(*lines); i++)
        if (lines[i].offset <= address - symbol->start &&
            (!best || lines[i].offset >= best->offset))
            best = &lines[i];
    return best ? (struct source_place){symbol->name, best->file, best->line}
                : (struct source_place){0};
}

/*
 * An .eh_frame and its header, which is of no use here. The specification has the header first, but
 * perf, V8 and CPython have it last. It starts with a 1, which no .eh_frame's aligned length does.
 */
static void parse_unwinding(struct jit_table *table, struct cursor body)
{
    uint64_t size = cursor_u64(&body), header_size = cursor_u64(&body);

    cursor_u64(&body); /* how much of it is mapped */
    if (cursor_left(&body) && *body.at == EH_FRAME_HEADER_VERSION)
        cursor_take(&body, header_size);

    struct bytes bytes = cursor_bytes(&body, size - header_size);

    if (bytes.size && !body.swap)
        table->next_frames = (struct bytes){
            (uint8_t *)g_string_chunk_insert_len(table->names, (char *)bytes.data, bytes.size),
            bytes.size};
}

static void parse_move(struct jit_table *table, struct cursor body)
{
    cursor_take(&body, 24); /* pid, tid, vma, old address */

    uint64_t start = cursor_u64(&body), size = cursor_u64(&body);
    const struct jit_code *moved = table_get(&table->by_index, cursor_u64(&body));
    struct jit_code *code =
        moved && !body.overrun ? add_code(table, moved->symbol.name, start, size) : NULL;

    if (code) {
        code->frames = moved->frames;
        code->lines = moved->lines;
    }
}

/* Both return the size of what they parsed, or 0 if not all of it is there. */

static size_t parse_header(struct jit_table *table, struct cursor at)
{
    size_t available = cursor_left(&at);

    if (available < JITDUMP_HEADER_SIZE)
        return 0;

    uint32_t magic = cursor_u32(&at);

    table->swap = at.swap = magic != JITDUMP_MAGIC;
    cursor_u32(&at); /* version */

    uint32_t size = cursor_u32(&at);

    cursor_u32(&at); /* machine */
    table->line_shift = cursor_u32(&at) == V8_PADDING ? V8_LINE_SHIFT : 0;
    cursor_take(&at, 12); /* pid, time */
    table->has_own_clock = cursor_u64(&at) & JITDUMP_ARCH_TIMESTAMP;
    table->is_damaged =
        size < JITDUMP_HEADER_SIZE || (at.swap && __builtin_bswap32(magic) != JITDUMP_MAGIC);
    table->has_header = size <= available;
    return table->has_header ? size : 0;
}

static size_t parse_record(struct jit_table *table, struct cursor at)
{
    uint32_t kind = cursor_u32(&at), size = cursor_u32(&at);
    uint64_t time = cursor_u64(&at);

    table->is_damaged = !at.overrun && size < JITDUMP_RECORD_HEADER_SIZE;

    struct bytes body = cursor_bytes(&at, (uint64_t)size - JITDUMP_RECORD_HEADER_SIZE);

    if (at.overrun)
        return 0;
    if (!table->has_own_clock && (kind == JIT_CODE_LOAD || kind == JIT_CODE_MOVE))
        table->last_time = MAX(table->last_time, time);
    at = cursor_over(body.data, body.size, at.swap);
    if (kind == JIT_CODE_LOAD)
        parse_load(table, at);
    else if (kind == JIT_CODE_MOVE)
        parse_move(table, at);
    else if (kind == JIT_CODE_DEBUG_INFO)
        parse_lines(table, at);
    else if (kind == JIT_CODE_UNWINDING_INFO)
        parse_unwinding(table, at);
    return size;
}

size_t jit_parse_dump(void *context, struct bytes bytes)
{
    struct jit_table *table = context;
    size_t used = 0, step = 1;

    while (step && !table->is_damaged) {
        struct cursor at =
            cursor_over(bytes.data + used, bytes.size - used, table->has_header && table->swap);

        step = table->has_header ? parse_record(table, at) : parse_header(table, at);
        used += step;
    }
    return table->is_damaged ? bytes.size : used;
}
