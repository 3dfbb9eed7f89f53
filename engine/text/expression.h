/*
 * The arguments of a tracepoint's print format: C expressions over its fields, as the preprocessor
 * left them. Each is parsed once into a tree with C's integer types and its constants folded.
 * Evaluation reads nothing outside the payload, whatever the format says.
 */
#pragma once

#include "data/tracepoint.h"
#include "text/integer.h"

enum operation {
    OP_NUMBER,
    OP_TEXT,
    OP_INTEGER_FIELD,
    OP_BYTES_FIELD, /* an array or a string, of elements of the expression's type */
    OP_LENGTH,      /* of a field, in bytes */
    OP_INDEX,
    OP_CAST,
    OP_SWAP_BYTES,
    OP_CHOICE,

    OP_OR,
    OP_AND,
    OP_BIT_OR,
    OP_BIT_XOR,
    OP_BIT_AND,
    OP_EQUAL,
    OP_UNEQUAL,
    OP_LESS,
    OP_LESS_OR_EQUAL,
    OP_GREATER,
    OP_GREATER_OR_EQUAL,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_REMAINDER,

    /* The kernel's __print_* and __get_bitmask, which give text. */
    OP_FLAGS,
    OP_SYMBOLIC,
    OP_HEX,
    OP_HEX_STRING,
    OP_ARRAY,
    OP_DYNAMIC_ARRAY,
    OP_BITMASK,
};

struct value_name {
    int64_t value;
    const char *name;
};

struct expression {
    enum operation operation;
    struct integer_type type;
    uint16_t weight; /* how many nodes lie beneath it */
    bool unresolved; /* it depends on a name that only the kernel knew: see expression_is_known() */
    int64_t number;
    const char *text; /* also the delimiter of OP_FLAGS */
    const struct field *field;
    const struct expression *operands[3];
    struct value_name *names; /* of OP_FLAGS and OP_SYMBOLIC */
    size_t name_count;
};

struct payload {
    struct bytes bytes;
    const struct tracing *tracing;
};

/*
 * The comma-separated expressions of a print format, its format string first; NULL if any is
 * beyond us. Their memory is added to `allocations`, which frees with g_free.
 */
GPtrArray *expressions_parse(const struct tracepoint *tracepoint, GPtrArray *allocations);

/* False if its value for this payload depends on a name that only the kernel knew. */
bool expression_is_known(const struct expression *expression, const struct payload *payload);

int64_t expression_number(const struct expression *expression, const struct payload *payload);

/* The bytes that an expression points to; none unless it is a field. */
struct bytes expression_bytes(const struct expression *expression, const struct payload *payload);

/* Appends what %s shows. */
void expression_put(const struct expression *expression, const struct payload *payload,
                    GString *out);
