#include "symbols/cfi.h"

#include <dwarf.h>

#include "base/leb128.h"
#include "base/prefetch.h"
#include "base/table.h"
#include "symbols/ranges.h"

enum {
    INDEX_VERSION = 1,
    INDEX_ENCODING = DW_EH_PE_datarel | DW_EH_PE_sdata4, /* what every linker writes */
    INDEX_ROW_SIZE = 8,
    ROWS_READ_AT_ONCE = 128, /* their cache misses overlap */
    ENCODING_FORMAT = 0x0f,
    ENCODING_BASE = 0x70,
};

struct cie {
    struct cfi_program program; /* the part that is common */
    uint8_t encoding;           /* of its FDEs' addresses */
    bool has_augmentation;
};

struct cfi {
    struct cfi_source source;
    struct table cies; /* by offset */

    /* Either the file has an index, or we make one, whose items are offsets. */
    uint64_t index_address, rows_offset, row_count;
    struct ranges functions;
};

/* A stretch of the source that knows its own address, as a relative pointer must. */
struct reading {
    const struct cfi_source *source;
    struct cursor cursor;
    uint64_t end_offset;
};

static struct reading reading_at(const struct cfi_source *source, uint64_t offset, uint64_t size)
{
    struct bytes bytes = file_view_read(source->view, offset, size);

    return (struct reading){source, cursor_over(bytes.data, bytes.size, source->swap),
                            offset + size};
}

static uint64_t offset_of(const struct reading *reading)
{
    return reading->end_offset - cursor_left(&reading->cursor);
}

static uint64_t read_number(struct reading *reading, uint8_t encoding)
{
    static const uint8_t sizes[] = {[DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, 8, 0, 0, 0};
    unsigned format = encoding & ENCODING_FORMAT & ~DW_EH_PE_signed;
    bool is_signed = encoding & DW_EH_PE_signed;
    size_t size = format == DW_EH_PE_absptr ? reading->source->address_size : sizes[format];

    if (format == DW_EH_PE_uleb128)
        return cursor_leb128(&reading->cursor, is_signed);
    if (!size) {
        reading->cursor.overrun = true;
        return 0;
    }

    uint64_t value = cursor_sized(&reading->cursor, size);

    return is_signed ? (uint64_t)sign_extend(value, size) : value;
}

static uint64_t read_address(struct reading *reading, uint8_t encoding)
{
    uint64_t here = reading->source->address + offset_of(reading);
    unsigned base = encoding & ENCODING_BASE;
    uint64_t address = read_number(reading, encoding) + (base == DW_EH_PE_pcrel ? here : 0);

    reading->cursor.overrun |= base != DW_EH_PE_pcrel && base != DW_EH_PE_absptr;
    return reading->source->address_size == 4 ? (uint32_t)address : address;
}

struct entry {
    struct reading body; /* after the pointer to the CIE */
    bool is_cie;
    uint64_t cie_offset;
};

/* False at the end of the entries. */
static bool read_entry(const struct cfi_source *source, uint64_t offset, struct entry *entry)
{
    struct reading head = reading_at(source, offset, 4);
    uint64_t length = cursor_u32(&head.cursor);
    bool is_long = length == UINT32_MAX;

    if (is_long) {
        head = reading_at(source, head.end_offset, 8);
        length = cursor_u64(&head.cursor);
    }
    entry->body = reading_at(source, head.end_offset, length);

    size_t size = is_long && source->is_debug_frame ? 8 : 4;
    uint64_t pointer = cursor_sized(&entry->body.cursor, size);

    entry->is_cie = source->is_debug_frame ? sign_extend(pointer, size) == -1 : !pointer;
    entry->cie_offset = source->is_debug_frame ? pointer : head.end_offset - pointer;
    return !entry->body.cursor.overrun;
}

/* Each letter says what comes next in the data. One that we do not know hides the rest. */
static void read_augmentation(struct cie *cie, const char *letters, struct reading data)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            cie->encoding = cursor_u8(&data.cursor);
        else if (*letters == 'L')
            cursor_u8(&data.cursor);
        else if (*letters == 'P')
            read_number(&data, cursor_u8(&data.cursor));
        else if (*letters == 'S')
            cie->program.is_signal = true;
        else if (*letters != 'B' && *letters != 'G') /* arm64's, which have no data */
            break;
    }
}

static bool read_cie(struct reading body, struct cie *cie)
{
    struct cursor *at = &body.cursor;
    unsigned version = cursor_u8(at);
    const char *augmentation = cursor_string(at);

    if (version >= 4)
        cursor_take(at, 2); /* the sizes of an address and of a segment */
    cie->program.code_factor = cursor_uleb(at);
    cie->program.data_factor = cursor_sleb(at);
    cie->program.return_column = version == 1 ? cursor_u8(at) : cursor_uleb(at);
    cie->has_augmentation = *augmentation == 'z';
    if (cie->has_augmentation) {
        uint64_t size = cursor_uleb(at);

        read_augmentation(cie, augmentation + 1, body);
        cursor_take(at, size);
    } else if (g_str_equal(augmentation, "S")) {
        cie->program.is_signal = true;
    } else if (*augmentation) {
        return false;
    }
    cie->program.initial = *at;
    return !at->overrun;
}

static const struct cie *cie_at(struct cfi *cfi, uint64_t offset)
{
    struct cie *known = table_get(&cfi->cies, offset), cie = {0};
    struct entry entry;

    if (!known && read_entry(&cfi->source, offset, &entry) && entry.is_cie &&
        read_cie(entry.body, &cie))
        table_put(&cfi->cies, offset, known = g_memdup2(&cie, sizeof(cie)));
    return known;
}

static bool read_fde(struct cfi *cfi, struct entry *entry, struct cfi_program *program)
{
    const struct cie *cie = entry->is_cie ? NULL : cie_at(cfi, entry->cie_offset);
    struct reading *body = &entry->body;

    if (!cie)
        return false;
    *program = cie->program;
    program->start = read_address(body, cie->encoding);
    program->end = program->start + read_number(body, cie->encoding);
    if (cie->has_augmentation)
        cursor_take(&body->cursor, cursor_uleb(&body->cursor));
    program->instructions = body->cursor;
    return !body->cursor.overrun;
}

struct cfi *cfi_new(struct cfi_source source)
{
    struct cfi *cfi = g_new0(struct cfi, 1);
    struct cfi_program program;
    struct entry entry;

    cfi->source = source;
    for (uint64_t offset = 0; offset <= UINT32_MAX && read_entry(&cfi->source, offset, &entry);
         offset = entry.body.end_offset)
        /* A linker leaves the entries of functions that it dropped at address 0. */
        if (read_fde(cfi, &entry, &program) && program.start && program.start < program.end)
            ranges_add(&cfi->functions, program.start, program.end, offset, 0);
    ranges_sort(&cfi->functions);
    ranges_link(&cfi->functions);
    return cfi;
}

struct index_head {
    uint64_t entries_address, rows_offset, row_count; /* no rows if we cannot search them */
};

static struct index_head read_index_head(const struct cfi_source *source, uint64_t offset)
{
    struct reading head = reading_at(source, offset, CFI_INDEX_HEAD_SIZE);
    uint8_t version = cursor_u8(&head.cursor), address_encoding = cursor_u8(&head.cursor),
            count_encoding = cursor_u8(&head.cursor), row_encoding = cursor_u8(&head.cursor);
    uint64_t entries_address = read_address(&head, address_encoding);
    uint64_t count = row_encoding == INDEX_ENCODING ? read_number(&head, count_encoding) : 0;

    if (version != INDEX_VERSION || head.cursor.overrun)
        return (struct index_head){0};
    return (struct index_head){entries_address, offset_of(&head), MIN(count, UINT32_MAX)};
}

uint64_t cfi_entries_address(struct cfi_source index)
{
    return read_index_head(&index, 0).entries_address;
}

struct cfi *cfi_new_indexed(struct cfi_source source, uint64_t index_address)
{
    struct index_head head = read_index_head(&source, index_address - source.address);
    struct cfi cfi = {.source = source,
                      .index_address = index_address,
                      .rows_offset = head.rows_offset,
                      .row_count = head.row_count};

    if (head.row_count)
        return g_memdup2(&cfi, sizeof(cfi));
    file_view_free(source.view);
    return NULL;
}

void cfi_free(struct cfi *cfi)
{
    if (!cfi)
        return;
    file_view_free(cfi->source.view);
    table_clear(&cfi->cies, g_free);
    ranges_clear(&cfi->functions);
    g_free(cfi);
}

enum column {
    FUNCTION,
    ENTRY
};

static uint64_t address_in_row(const struct cfi *cfi, const uint8_t *row, enum column column)
{
    return cfi->index_address + (int32_t)load32(row + column * sizeof(int32_t), cfi->source.swap);
}

static const uint8_t *read_rows(const struct cfi *cfi, uint64_t first, uint64_t count)
{
    return file_view_read(cfi->source.view, cfi->rows_offset + first * INDEX_ROW_SIZE,
                          count * INDEX_ROW_SIZE)
        .data;
}

/* The last row that starts at or before an address, else the first; NULL if it cannot be read. */
static const uint8_t *row_for(const struct cfi *cfi, uint64_t address)
{
    uint64_t first = 0, count = cfi->row_count;

    for (; count > ROWS_READ_AT_ONCE; count -= count / 2) {
        const uint8_t *middle = read_rows(cfi, first + count / 2, 1);

        first += middle && address_in_row(cfi, middle, FUNCTION) <= address ? count / 2 : 0;
    }

    const uint8_t *row = read_rows(cfi, first, count);

    if (!row)
        return NULL;
    prefetch(row, count * INDEX_ROW_SIZE);
    for (; count > 1; count -= count / 2) {
        const uint8_t *middle = row + count / 2 * INDEX_ROW_SIZE;

        row = address_in_row(cfi, middle, FUNCTION) <= address ? middle : row;
    }
    return row;
}

/* Of the only entry that may hold an address; or UINT64_MAX. */
static uint64_t offset_for(const struct cfi *cfi, uint64_t address)
{
    if (!cfi->row_count) {
        const struct range *function = ranges_find(&cfi->functions, address);

        return function ? function->item : UINT64_MAX;
    }

    const uint8_t *row = row_for(cfi, address);

    return row ? address_in_row(cfi, row, ENTRY) - cfi->source.address : UINT64_MAX;
}

bool cfi_find(struct cfi *cfi, uint64_t address, struct cfi_program *program)
{
    struct entry entry;

    return cfi && read_entry(&cfi->source, offset_for(cfi, address), &entry) &&
           read_fde(cfi, &entry, program) && program->start <= address && address < program->end;
}
