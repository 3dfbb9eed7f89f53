#include "text/expression.h"

#include "text/addresses.h"
#include "text/put.h"

struct bytes expression_bytes(const struct expression *expression, const struct payload *payload)
{
    if (!expression->field)
        return (struct bytes){0};
    return field_bytes(expression->field, payload->bytes, payload->tracing->swap);
}

static uint64_t element(struct bytes array, uint64_t index, size_t size,
                        const struct payload *payload)
{
    if (index >= array.size || (index + 1) * size > array.size)
        return 0;
    return load_sized(array.data + index * size, size, payload->tracing->swap);
}

static uint64_t divide(uint64_t a, uint64_t b, bool is_signed)
{
    if (!b)
        return 0;
    if (!is_signed)
        return a / b;
    return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t binary(const struct expression *expression, const struct payload *payload)
{
    const struct expression *left = expression->operands[0], *right = expression->operands[1];
    struct integer_type type = integer_common(left->type, right->type);
    int64_t unconverted = expression_number(left, payload);
    uint64_t a = integer_convert(unconverted, type);
    uint64_t b = integer_convert(expression_number(right, payload), type);
    bool less = type.is_signed ? (int64_t)a < (int64_t)b : a < b;

    switch (expression->operation) {
    case OP_OR:
        return a || b;
    case OP_AND:
        return a && b;
    case OP_BIT_OR:
        return a | b;
    case OP_BIT_XOR:
        return a ^ b;
    case OP_BIT_AND:
        return a & b;
    case OP_EQUAL:
        return a == b;
    case OP_UNEQUAL:
        return a != b;
    case OP_LESS:
        return less;
    case OP_LESS_OR_EQUAL:
        return less || a == b;
    case OP_GREATER:
        return !less && a != b;
    case OP_GREATER_OR_EQUAL:
        return !less;
    case OP_SHIFT_LEFT:
        return a << b % 64;
    case OP_SHIFT_RIGHT:
        return left->type.is_signed ? (uint64_t)(unconverted >> b % 64)
                                    : (uint64_t)unconverted >> b % 64;
    case OP_ADD:
        return a + b;
    case OP_SUBTRACT:
        return a - b;
    case OP_MULTIPLY:
        return a * b;
    case OP_DIVIDE:
        return divide(a, b, type.is_signed);
    default:
        return b ? a - divide(a, b, type.is_signed) * b : 0;
    }
}

static const struct expression *chosen(const struct expression *choice,
                                       const struct payload *payload)
{
    return choice->operands[expression_number(choice->operands[0], payload) ? 1 : 2];
}

bool expression_is_known(const struct expression *expression, const struct payload *payload)
{
    if (!expression || !expression->unresolved)
        return true;

    const struct expression *const *operands = expression->operands;

    if (expression->operation == OP_NUMBER || !expression_is_known(operands[0], payload))
        return false;
    if (expression->operation == OP_CHOICE)
        return expression_is_known(chosen(expression, payload), payload);
    if (expression->operation == OP_AND && !expression_number(operands[0], payload))
        return true;
    if (expression->operation == OP_OR && expression_number(operands[0], payload))
        return true;
    return expression_is_known(operands[1], payload) && expression_is_known(operands[2], payload);
}

static uint64_t compute(const struct expression *expression, const struct payload *payload)
{
    const struct expression *const *operands = expression->operands;

    switch (expression->operation) {
    case OP_NUMBER:
        return expression->number;
    case OP_INTEGER_FIELD:
    case OP_BYTES_FIELD:
        return element(expression_bytes(expression, payload), 0, expression->type.size, payload);
    case OP_LENGTH:
        return expression_bytes(expression, payload).size;
    case OP_INDEX:
        return element(expression_bytes(operands[0], payload),
                       expression_number(operands[1], payload), expression->type.size, payload);
    case OP_CAST:
        return expression_number(operands[0], payload);
    case OP_SWAP_BYTES:
        return GUINT64_SWAP_LE_BE(expression_number(operands[0], payload)) >>
               (64 - 8 * expression->type.size);
    case OP_CHOICE:
        return expression_number(chosen(expression, payload), payload);
    case OP_OR ... OP_REMAINDER:
        return binary(expression, payload);
    default:
        return 0;
    }
}

int64_t expression_number(const struct expression *expression, const struct payload *payload)
{
    return integer_convert(compute(expression, payload), expression->type);
}

static void put_flags(const struct expression *flags, const struct payload *payload, GString *out)
{
    const struct expression *operand = flags->operands[0];
    uint64_t left = integer_bits(expression_number(operand, payload), operand->type);
    const char *delimiter = "";

    for (size_t i = 0; left && i < flags->name_count; i++) {
        uint64_t mask = flags->names[i].value;

        if (mask && (left & mask) == mask) {
            put(out, delimiter);
            put(out, flags->names[i].name);
            delimiter = flags->text;
            left &= ~mask;
        }
    }
    if (left) {
        put(out, delimiter);
        put_0x(out, left);
    }
}

static void put_symbolic(const struct expression *symbolic, const struct payload *payload,
                         GString *out)
{
    const struct expression *operand = symbolic->operands[0];
    int64_t value = expression_number(operand, payload);
    int64_t bits = integer_bits(value, operand->type);

    for (size_t i = 0; i < symbolic->name_count; i++) {
        if (symbolic->names[i].value == value || symbolic->names[i].value == bits) {
            put(out, symbolic->names[i].name);
            return;
        }
    }
    put_0x(out, bits);
}

static void put_hex_dump(const struct expression *dump, const struct payload *payload, GString *out)
{
    struct bytes bytes = expression_bytes(dump->operands[0], payload);
    uint64_t count = expression_number(dump->operands[1], payload);

    put_hex_bytes(out, bytes.data, MIN(count, bytes.size), dump->operation == OP_HEX ? " " : "");
}

static size_t element_size(const struct expression *argument, const struct payload *payload)
{
    int64_t size = expression_number(argument, payload);

    return size == 2 || size == 4 || size == 8 ? size : 1;
}

/* In decimal, as perf 6.1 has it. */
static void put_array(const struct expression *array, const struct payload *payload, GString *out)
{
    struct bytes bytes = expression_bytes(array->operands[0], payload);
    uint64_t count = expression_number(array->operands[1], payload);
    size_t size = element_size(array->operands[2], payload);

    for (size_t i = 0; i < MIN(count, bytes.size / size); i++) {
        if (i)
            put_char(out, ' ');
        put_unsigned(out, element(bytes, i, size, payload), 0);
    }
}

/* As the kernel has it, for perf 6.1 does not know it. */
static void put_dynamic_array(const struct expression *array, const struct payload *payload,
                              GString *out)
{
    struct bytes bytes = expression_bytes(array, payload);
    size_t size = element_size(array->operands[0], payload);

    put_char(out, '{');
    for (size_t i = 0; i < bytes.size / size; i++) {
        if (i)
            put_char(out, ',');
        put_0x(out, element(bytes, i, size, payload));
    }
    put_char(out, '}');
}

static void put_string(struct bytes string, GString *out)
{
    if (string.data)
        put_bytes(out, string.data, strnlen((const char *)string.data, string.size));
}

/* A pointer to a constant string of the kernel, which the recording may list. */
static void put_pointed(uint64_t address, const struct payload *payload, GString *out)
{
    const char *string = table_get(&payload->tracing->strings, address);

    if (string)
        put_bytes(out, string, strlen(string) - (g_str_has_suffix(string, "\\n") ? 2 : 0));
    else
        put_hex(out, address, 0);
}

void expression_put(const struct expression *expression, const struct payload *payload,
                    GString *out)
{
    switch (expression->operation) {
    case OP_TEXT:
        put(out, expression->text);
        break;
    case OP_BYTES_FIELD:
        put_string(expression_bytes(expression, payload), out);
        break;
    case OP_CHOICE:
        expression_put(chosen(expression, payload), payload, out);
        break;
    case OP_CAST:
        expression_put(expression->operands[0], payload, out);
        break;
    case OP_FLAGS:
        put_flags(expression, payload, out);
        break;
    case OP_SYMBOLIC:
        put_symbolic(expression, payload, out);
        break;
    case OP_HEX:
    case OP_HEX_STRING:
        put_hex_dump(expression, payload, out);
        break;
    case OP_ARRAY:
        put_array(expression, payload, out);
        break;
    case OP_DYNAMIC_ARRAY:
        put_dynamic_array(expression, payload, out);
        break;
    case OP_BITMASK:
        put_bitmask(out, expression_bytes(expression, payload), SIZE_MAX, payload->tracing);
        break;
    case OP_NUMBER:
        break;
    default:
        put_pointed(integer_bits(expression_number(expression, payload), expression->type), payload,
                    out);
    }
}
