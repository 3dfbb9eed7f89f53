#include "python/lines.h"

/* Up to 3.9: pairs of steps, in the offset and in the line. */
static int64_t line_in_lnotab(struct bytes table, int64_t line, uint64_t offset)
{
    uint64_t start = 0;

    for (size_t at = 0; at + 1 < table.size && (start += table.data[at]) <= offset; at += 2)
        line += (int8_t)table.data[at + 1];
    return line;
}

/* 3.10: pairs of a range's size and the step to its line. */
static int64_t line_in_ranges(struct bytes table, int64_t line, uint64_t offset)
{
    uint64_t end = 0;

    for (size_t at = 0; at + 1 < table.size; at += 2) {
        int8_t step = table.data[at + 1];
        bool has_line = step != INT8_MIN;

        line += has_line ? step : 0;
        if ((end += table.data[at]) > offset)
            return has_line ? line : 0;
    }
    return 0;
}

/* From 3.11: a byte with the top bit set gives an entry's form and size, and its data follows. */
enum {
    STARTS_ENTRY = 0x80,
    FORM_SAME_LINE = 10, /* the two after it step by one line and by two */
    FORM_NO_COLUMNS = 13,
    FORM_LONG = 14,
    FORM_NO_LOCATION = 15,
    VARINT_BITS = 6,
    VARINT_GOES_ON = 1 << VARINT_BITS,
};

static int64_t signed_varint_at(struct bytes table, size_t at)
{
    uint64_t value = 0;

    for (unsigned shift = 0; at < table.size && shift < 32; shift += VARINT_BITS) {
        value |= (uint64_t)(table.data[at] % VARINT_GOES_ON) << shift;
        if (!(table.data[at++] & VARINT_GOES_ON))
            break;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

static int64_t line_in_locations(struct bytes table, int64_t line, uint64_t offset)
{
    uint64_t end = 0;

    for (size_t at = 0; at < table.size; at++) {
        if (!(table.data[at] & STARTS_ENTRY))
            continue;

        unsigned form = table.data[at] >> 3 & 15, instructions = (table.data[at] & 7) + 1;

        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += signed_varint_at(table, at + 1);
        else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS)
            line += form - FORM_SAME_LINE;
        if ((end += 2 * instructions) > offset)
            return form == FORM_NO_LOCATION ? 0 : line;
    }
    return 0;
}

int64_t line_at(int minor, struct bytes table, int first_line, uint64_t offset)
{
    if (minor <= 9)
        return line_in_lnotab(table, first_line, offset);
    return (minor == 10 ? line_in_ranges : line_in_locations)(table, first_line, offset);
}
