#include "symbols/go_table.h"

#include "base/leb128.h"

#define MAGIC_OF_GO_1_18 0xfffffff0U
#define MAGIC_OF_GO_1_20 0xfffffff1U
#define ABSENT UINT32_MAX

enum {
    FUNCTION_ENTRY_SIZE = 8,
    PCDATA_INLINE_INDEX = 2,
    FUNCDATA_INLINE_TREE = 3,
    MODULE_WORD_OF_TEXT = 22,
};

/* What differs between versions. */
struct layout {
    unsigned before_funcdata_count; /* bytes of a function's record, after its unit */
    unsigned inlined_call_size, inlined_name_offset;
    unsigned module_word_of_funcdata;
};

static const struct layout layout_of_1_18 = {3, 20, 12, 38}, layout_of_1_20 = {7, 16, 4, 40};

struct go_table {
    struct elf_file elf;
    const struct layout *layout;
    unsigned instruction_size, word_size;
    uint64_t text, function_count;
    struct cursor names, units, files, programs, functions;
    struct cursor funcdata; /* empty if it was not found */
};

struct function {
    uint64_t start, end;
    const char *name;
    uint32_t file_program, line_program, inline_program, unit, inline_tree;
};

static struct cursor from(struct cursor cursor, uint64_t offset)
{
    cursor_take(&cursor, offset);
    return cursor;
}

static uint32_t u32_at(struct cursor cursor, uint64_t offset)
{
    cursor_take(&cursor, offset);

    uint32_t value = cursor_u32(&cursor);

    return cursor.overrun ? ABSENT : value;
}

static uint64_t word_at(const struct go_table *table, struct cursor cursor, size_t index)
{
    cursor_take(&cursor, index * table->word_size);
    return cursor_sized(&cursor, table->word_size);
}

/* NULL unless a string starts there. */
static const char *string_at(struct cursor strings, uint32_t offset)
{
    struct cursor cursor = from(strings, offset);
    const char *text = cursor_string(&cursor);

    return *text && (!offset || !text[-1]) ? text : NULL;
}

static bool parse_header(struct go_table *table, struct cursor whole)
{
    struct cursor header = whole;
    uint32_t magic = cursor_u32(&header);

    if ((magic != MAGIC_OF_GO_1_18 && magic != MAGIC_OF_GO_1_20) || cursor_u16(&header))
        return false;
    table->layout = magic == MAGIC_OF_GO_1_18 ? &layout_of_1_18 : &layout_of_1_20;
    table->instruction_size = cursor_u8(&header);
    table->word_size = cursor_u8(&header);
    if (!table->instruction_size || (table->word_size != 4 && table->word_size != 8))
        return false;

    struct cursor *parts[] = {&table->names, &table->units, &table->files, &table->programs,
                              &table->functions};

    table->function_count = cursor_sized(&header, table->word_size);
    cursor_take(&header, table->word_size); /* the number of files */
    table->text = cursor_sized(&header, table->word_size);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        *parts[i] = from(whole, cursor_sized(&header, table->word_size));
    return table->function_count &&
           table->function_count < cursor_left(&table->functions) / FUNCTION_ENTRY_SIZE;
}

/* The bytes from an address to the end of its section. */
static struct cursor bytes_at(const struct elf_file *elf, uint64_t address)
{
    for (struct section section = {0}; elf_next_section(elf, &section);)
        if (section.header.sh_flags & SHF_ALLOC && !(section.header.sh_flags & SHF_TLS) &&
            address - section.header.sh_addr < section.header.sh_size)
            return from(elf_section_cursor(elf, section), address - section.header.sh_addr);
    return (struct cursor){0};
}

/* The runtime's record of the module has no section of its own, but starts with two known words. */
static void read_module(struct go_table *table, uint64_t address, uint64_t names_address)
{
    const struct elf_file *elf = &table->elf;
    struct section own = elf_section_named(elf, ".go.module");
    struct cursor data =
        elf_section_cursor(elf, own.scn ? own : elf_section_named(elf, ".noptrdata"));

    for (; cursor_left(&data); cursor_take(&data, table->word_size)) {
        if (word_at(table, data, 0) == address && word_at(table, data, 1) == names_address) {
            table->text = word_at(table, data, MODULE_WORD_OF_TEXT);
            table->funcdata =
                bytes_at(elf, word_at(table, data, table->layout->module_word_of_funcdata));
            return;
        }
    }
}

/* A C linker merges it into the other data that is relocated. */
static bool find_in_section(struct go_table *table, struct section section)
{
    struct cursor all = elf_section_cursor(&table->elf, section);

    for (struct cursor at = all; cursor_left(&at); cursor_take(&at, sizeof(uint32_t))) {
        if (parse_header(table, at)) {
            read_module(table, section.header.sh_addr + (at.at - all.at),
                        section.header.sh_addr + (table->names.at - all.at));
            return table->text;
        }
    }
    return false;
}

struct go_table *go_table_open(const struct file *file)
{
    struct go_table table = {0};

    elf_file_begin(&table.elf, file);

    bool is_go = elf_section_named(&table.elf, ".noptrdata").scn;

    for (struct section section = {0}; is_go && elf_next_section(&table.elf, &section);)
        if ((g_str_has_suffix(section.name, ".gopclntab") ||
             g_str_equal(section.name, ".data.rel.ro")) &&
            find_in_section(&table, section))
            return g_memdup2(&table, sizeof(table));
    elf_file_end(&table.elf);
    return NULL;
}

void go_table_free(struct go_table *table)
{
    elf_file_end(&table->elf);
    g_free(table);
}

static uint64_t start_of(const struct go_table *table, size_t index)
{
    return table->text + u32_at(table->functions, index * FUNCTION_ENTRY_SIZE);
}

static struct function function_at(const struct go_table *table, size_t index)
{
    struct cursor record = from(
        table->functions, u32_at(table->functions, index * FUNCTION_ENTRY_SIZE + sizeof(uint32_t)));
    struct function function = {.start = start_of(table, index), .end = start_of(table, index + 1)};

    cursor_u32(&record); /* its start again */
    function.name = string_at(table->names, cursor_u32(&record));
    cursor_take(&record, 3 * sizeof(uint32_t)); /* arguments, deferred calls, frame sizes */
    function.file_program = cursor_u32(&record);
    function.line_program = cursor_u32(&record);

    uint64_t pcdata_count = cursor_u32(&record);

    function.unit = cursor_u32(&record);
    cursor_take(&record, table->layout->before_funcdata_count);

    unsigned funcdata_count = cursor_u8(&record);

    function.inline_program = pcdata_count > PCDATA_INLINE_INDEX
                                  ? u32_at(record, PCDATA_INLINE_INDEX * sizeof(uint32_t))
                                  : 0;
    function.inline_tree =
        funcdata_count > FUNCDATA_INLINE_TREE
            ? u32_at(record, (pcdata_count + FUNCDATA_INLINE_TREE) * sizeof(uint32_t))
            : ABSENT;
    if (record.overrun)
        function.name = NULL;
    return function;
}

void go_table_add_symbols(const struct go_table *table, struct symbol_table *symbols)
{
    const char *names = (const char *)table->names.at;
    size_t size = table->units.at > table->names.at ? table->units.at - table->names.at : 0;
    size_t position = symbol_table_add_text(symbols, size ? names : "", size);

    for (size_t i = 0; i < table->function_count; i++) {
        struct function function = function_at(table, i);

        if (function.name && function.name < names + size && function.start < function.end)
            symbol_table_add(symbols,
                             &(struct symbol_entry){.name = position + (function.name - names),
                                                    .start = function.start,
                                                    .end = function.end,
                                                    .binding = STB_GLOBAL});
    }
}

/* A program is pairs of a change of the value, in zigzag form, and how long that holds. -1: none.
 */
static int32_t value_at(const struct go_table *table, uint32_t program, uint64_t offset)
{
    struct cursor steps = from(table->programs, program);
    uint32_t value = -1;

    for (uint64_t reached = 0; program && !steps.overrun;) {
        uint32_t change = cursor_uleb(&steps);

        if (!change && reached)
            break;
        value += (change >> 1) ^ -(change & 1);
        reached += cursor_uleb(&steps) * table->instruction_size;
        if (offset < reached)
            return value;
    }
    return -1;
}

static struct source_place place_at(const struct go_table *table, const struct function *function,
                                    const char *name, uint64_t offset)
{
    int32_t file = value_at(table, function->file_program, offset);
    int32_t line = value_at(table, function->line_program, offset);
    uint64_t slot = ((uint64_t)function->unit + (uint32_t)file) * sizeof(uint32_t);

    return (struct source_place){name, string_at(table->files, u32_at(table->units, slot)),
                                 MAX(line, 0)};
}

static struct function function_around(const struct go_table *table, uint64_t address)
{
    size_t low = 0, high = table->function_count;

    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;

        if (start_of(table, middle) <= address)
            low = middle;
        else
            high = middle;
    }
    return function_at(table, low);
}

/* Each inlined call has the offset of an instruction whose line is the call's own. */
size_t go_table_places(const struct go_table *table, uint64_t address, struct source_place *places,
                       size_t capacity)
{
    struct function function = function_around(table, address);
    uint64_t offset = address - function.start;

    if (!function.name || address < function.start || address >= function.end)
        return 0;
    for (size_t count = 0; count < capacity; count++) {
        int32_t index = value_at(table, function.inline_program, offset);

        if (index < 0) {
            places[count] = place_at(table, &function, function.name, offset);
            return count + 1;
        }

        struct cursor call =
            from(table->funcdata, function.inline_tree +
                                      (uint64_t)index * table->layout->inlined_call_size +
                                      table->layout->inlined_name_offset);
        const char *name = string_at(table->names, u32_at(call, 0));

        places[count] = place_at(table, &function, name, offset);
        offset = u32_at(call, sizeof(uint32_t));
        if (!name || offset >= function.end - function.start)
            break;
    }
    return 0;
}
