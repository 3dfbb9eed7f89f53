/* Tracepoint formats: what a recording says about the payloads of its tracepoint samples. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/table.h"

enum field_shape {
    FIELD_INTEGER,
    FIELD_STRING,
    FIELD_ARRAY, /* of integers */
};

struct field {
    char *name;
    char *type; /* as declared: "unsigned long", "char[16]", "__data_loc char[]" */
    uint32_t offset;
    uint32_t size;        /* 0 for an array that takes the rest of the payload */
    uint8_t element_size; /* 1, 2, 4 or 8; an integer's own size */
    enum field_shape shape;
    bool is_signed;
    bool is_dynamic;  /* __data_loc or __rel_loc: the field holds the place of the value */
    bool is_relative; /* __rel_loc */
};

struct tracepoint {
    uint64_t id;
    char *system, *name;
    char *print_format;   /* what follows "print fmt: ", unparsed */
    struct field *fields; /* the common_* ones come first */
    size_t field_count, common_count;
    const struct field *common_pid; /* or NULL */
    const struct tracing *tracing;
};

struct tracing {
    struct table tracepoints; /* by id */
    struct table strings; /* the kernel's printk_formats: constant strings by address, escaped */
    uint8_t long_size;
    bool swap;
};

/* Parses a recording's TRACING_DATA, less the formats that make no sense. NULL for other bytes. */
struct tracing *tracing_parse(struct bytes data);

/* An empty set of formats in this machine's byte order. */
struct tracing *tracing_new(void);

/* Adds the text of one tracefs `format` file. Returns NULL if it makes no sense. */
const struct tracepoint *tracing_add(struct tracing *tracing, const char *system,
                                     struct bytes format);

void tracing_free(struct tracing *tracing);

const struct field *tracepoint_field(const struct tracepoint *tracepoint, const char *name);

/* The bytes of a field's value, following __data_loc. data is NULL if they lie outside payload. */
static inline struct bytes field_bytes(const struct field *field, struct bytes payload, bool swap)
{
    uint64_t offset = field->offset, size = field->size;

    if (offset + size > payload.size)
        return (struct bytes){0};
    if (field->is_dynamic) {
        uint32_t place = load32(payload.data + offset, swap);

        offset = (place & 0xffff) + (field->is_relative ? offset + size : 0);
        size = place >> 16;
        if (offset + size > payload.size)
            return (struct bytes){0};
    } else if (!size) {
        size = payload.size - offset;
    }
    return (struct bytes){payload.data + offset, size};
}

/* The integer, or the array element, that starts at `at`. */
static inline int64_t field_integer(const struct field *field, const uint8_t *at, bool swap)
{
    uint64_t value = load_sized(at, field->element_size, swap);

    return field->is_signed ? sign_extend(value, field->element_size) : (int64_t)value;
}
