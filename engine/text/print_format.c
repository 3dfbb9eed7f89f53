#include "text/print_format.h"

#include "text/addresses.h"
#include "text/put.h"

/* What keeps a hostile format from making a line of any length. */
enum {
    WIDTH_MAX = 4096,
    LINE_SIZE_MAX = 1 << 20,
};

struct style {
    int width, precision; /* precision is negative if none was given */
    bool left, zeros, alternate;
    char positive_sign;
};

/* Literal text, then a conversion unless letter is 0. */
struct piece {
    const char *literal;
    size_t literal_size;
    char letter;
    char extension[7]; /* of %p */
    uint8_t size;      /* of an integer */
    bool is_plain;     /* nothing of style was given */
    struct style style;
    const struct expression *value, *width, *precision; /* the last two for a `*` */
};

struct print_format {
    const struct tracepoint *tracepoint;
    GPtrArray *allocations;
    GArray *pieces; /* NULL if the format is beyond us */
};

struct compiler {
    const char *at;
    GPtrArray *arguments;
    unsigned used; /* beyond their number if there are too few */
};

static const struct expression *next_argument(struct compiler *compiler)
{
    return compiler->used++ < compiler->arguments->len
               ? compiler->arguments->pdata[compiler->used - 1]
               : NULL;
}

static bool skip(struct compiler *compiler, char c)
{
    if (*compiler->at != c)
        return false;
    compiler->at++;
    return true;
}

static int compile_count(struct compiler *compiler, const struct expression **variable)
{
    int count = 0;

    if (skip(compiler, '*'))
        *variable = next_argument(compiler);
    for (; g_ascii_isdigit(*compiler->at); compiler->at++)
        count = MIN(count * 10 + *compiler->at - '0', WIDTH_MAX);
    return count;
}

static void compile_style(struct compiler *compiler, struct piece *piece)
{
    const char *start = compiler->at;
    struct style *style = &piece->style;

    for (; *compiler->at && strchr("-0#+ ", *compiler->at); compiler->at++) {
        style->left |= *compiler->at == '-';
        style->zeros |= *compiler->at == '0';
        style->alternate |= *compiler->at == '#';
        if (strchr("+ ", *compiler->at))
            style->positive_sign = *compiler->at;
    }
    style->width = compile_count(compiler, &piece->width);
    style->precision = skip(compiler, '.') ? compile_count(compiler, &piece->precision) : -1;
    piece->is_plain = compiler->at == start;
}

static uint8_t compile_size(struct compiler *compiler, uint8_t long_size)
{
    if (skip(compiler, 'h'))
        return skip(compiler, 'h') ? 1 : 2;
    if (skip(compiler, 'l'))
        return skip(compiler, 'l') ? 8 : long_size;
    if (skip(compiler, 'z') || skip(compiler, 'Z') || skip(compiler, 't'))
        return long_size;
    return skip(compiler, 'L') ? 8 : 4;
}

static bool compile_conversion(struct compiler *compiler, struct piece *piece, uint8_t long_size)
{
    compile_style(compiler, piece);
    piece->size = compile_size(compiler, long_size);
    piece->letter = *compiler->at;
    if (!piece->letter || !strchr("diuxXocsp", piece->letter))
        return false;
    compiler->at++;
    for (size_t i = 0; piece->letter == 'p' && g_ascii_isalnum(*compiler->at); compiler->at++) {
        if (i < sizeof(piece->extension) - 1)
            piece->extension[i++] = *compiler->at;
    }
    if (*piece->extension == 'h' && !piece->width && !piece->style.width)
        piece->style.width = 1;
    return (piece->value = next_argument(compiler));
}

static GArray *compile(GPtrArray *arguments, uint8_t long_size)
{
    struct compiler compiler = {.arguments = arguments};
    const struct expression *format = next_argument(&compiler);
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(struct piece));

    if (format->operation != OP_TEXT)
        return NULL;
    for (compiler.at = format->text; *compiler.at;) {
        struct piece piece = {.literal = compiler.at, .literal_size = strcspn(compiler.at, "%")};

        compiler.at += piece.literal_size;
        if (skip(&compiler, '%')) {
            if (skip(&compiler, '%'))
                piece.literal_size++;
            else if (!compile_conversion(&compiler, &piece, long_size))
                return NULL;
        }
        g_array_append_val(pieces, piece);
    }
    return g_steal_pointer(&pieces);
}

struct print_format *print_format_new(const struct tracepoint *tracepoint)
{
    struct print_format *format = g_new0(struct print_format, 1);
    g_autoptr(GPtrArray) arguments = NULL;

    format->tracepoint = tracepoint;
    format->allocations = g_ptr_array_new_with_free_func(g_free);
    arguments = expressions_parse(tracepoint, format->allocations);
    if (arguments)
        format->pieces = compile(arguments, tracepoint->tracing->long_size);
    return format;
}

void print_format_free(struct print_format *format)
{
    g_clear_pointer(&format->pieces, g_array_unref);
    g_ptr_array_unref(format->allocations);
    g_free(format);
}

/* Pads what was appended since start. */
static void justify(GString *out, size_t start, const struct style *style)
{
    size_t size = out->len - start;
    ptrdiff_t padding = style->width - (ptrdiff_t)size;

    put_repeated(out, ' ', padding);
    if (padding > 0 && !style->left) {
        memmove(out->str + start + padding, out->str + start, size);
        memset(out->str + start, ' ', padding);
    }
}

static void put_integer(GString *out, const struct piece *piece, const struct style *style,
                        int64_t number)
{
    bool is_signed = piece->letter == 'd' || piece->letter == 'i';
    struct integer_type promoted = integer_common(piece->value->type, INT_TYPE);
    size_t start = out->len;
    uint64_t value;
    int digits;

    number = integer_convert(is_signed ? (uint64_t)number : integer_bits(number, promoted),
                             (struct integer_type){piece->size, is_signed});
    value = is_signed && number < 0 ? -(uint64_t)number : (uint64_t)number;
    if (is_signed && (number < 0 || style->positive_sign))
        put_char(out, number < 0 ? '-' : style->positive_sign);
    if (style->alternate && value && !is_signed && piece->letter != 'u')
        put(out, piece->letter == 'o' ? "0" : "0x");

    digits = MAX(style->precision, 0);
    if (style->zeros && !style->left && style->precision < 0)
        digits = MAX(style->width - (int)(out->len - start), 0);
    if (is_signed || piece->letter == 'u')
        put_digits(out, value, 10, digits, '0');
    else if (piece->letter == 'o')
        put_digits(out, value, 8, digits, '0');
    else
        put_digits(out, value, 16, digits, '0');
    if (piece->letter == 'X')
        put_upper_case(out, start);
}

static void put_pointer(GString *out, const struct piece *piece, const struct payload *payload,
                        const struct function_finder *functions)
{
    uint64_t address = integer_bits(expression_number(piece->value, payload), piece->value->type);
    char extension = *piece->extension;
    const char *function;
    uint64_t offset;

    if (!extension || !strchr("sSfFB", extension)) {
        if (address)
            put_0x(out, address);
        else
            put(out, "(nil)");
    } else if ((function = functions->find(functions->context, address, &offset))) {
        put(out, function);
        if (g_ascii_isupper(extension)) {
            put_char(out, '+');
            put_0x(out, offset);
        }
    } else {
        put_0x(out, address);
    }
}

static struct style style_of(const struct piece *piece, const struct payload *payload)
{
    struct style style = piece->style;

    if (piece->width) {
        int64_t width = expression_number(piece->width, payload);

        style.left |= width < 0;
        style.width = abs((int)CLAMP(width, -WIDTH_MAX, WIDTH_MAX));
    }
    if (piece->precision) {
        int64_t precision = expression_number(piece->precision, payload);

        style.precision = CLAMP(precision, -1, UINT16_MAX);
    }
    return style;
}

static void put_conversion(GString *out, const struct piece *piece, const struct payload *payload,
                           const struct function_finder *functions)
{
    struct style style = style_of(piece, payload);
    size_t start = out->len;
    char c;

    if (piece->value->unresolved && !expression_is_known(piece->value, payload)) {
        put_char(out, '?');
        justify(out, start, &style);
        return;
    }
    switch (piece->letter) {
    case 's':
        expression_put(piece->value, payload, out);
        if (style.precision >= 0)
            g_string_truncate(out, start + style.precision);
        break;
    case 'c':
        if ((c = expression_number(piece->value, payload)))
            put_char(out, c);
        break;
    case 'p':
        if (!put_pointed_bytes(out, piece->extension, style.width,
                               expression_bytes(piece->value, payload), payload->tracing))
            put_pointer(out, piece, payload, functions);
        if (*piece->extension == 'b' || *piece->extension == 'h') /* their width is a count */
            return;
        break;
    default:
        put_integer(out, piece, &style, expression_number(piece->value, payload));
    }
    if (!piece->is_plain)
        justify(out, start, &style);
}

static bool is_printable(struct bytes text)
{
    for (size_t i = 0; i < text.size && text.data[i]; i++) {
        if (!g_ascii_isprint(text.data[i]) && !g_ascii_isspace(text.data[i]))
            return false;
    }
    return true;
}

static void put_field(GString *out, const struct field *field, struct bytes bytes, bool swap)
{
    if (field->shape == FIELD_STRING && is_printable(bytes)) {
        put_bytes(out, bytes.data, strnlen((const char *)bytes.data, bytes.size));
    } else if (field->shape != FIELD_INTEGER) {
        put(out, "ARRAY[");
        put_hex_bytes(out, bytes.data, bytes.size, ", ");
        put_char(out, ']');
    } else if (strchr(field->type, '*') || (!field->is_signed && strstr(field->type, "long"))) {
        put_0x(out, field_integer(field, bytes.data, swap));
    } else if (field->is_signed) {
        put_signed(out, field_integer(field, bytes.data, swap), field->size == 2 ? 2 : 0);
    } else {
        put_unsigned(out, field_integer(field, bytes.data, swap), 0);
    }
}

static void put_fields(GString *out, const struct tracepoint *tracepoint, struct bytes payload)
{
    size_t limit = out->len + LINE_SIZE_MAX;

    put(out, "[FAILED TO PARSE]");
    if (!payload.data)
        return;
    for (size_t i = tracepoint->common_count; i < tracepoint->field_count && out->len < limit;
         i++) {
        const struct field *field = &tracepoint->fields[i];
        struct bytes bytes = field_bytes(field, payload, tracepoint->tracing->swap);

        put_char(out, ' ');
        put(out, field->name);
        put_char(out, '=');
        if (bytes.data)
            put_field(out, field, bytes, tracepoint->tracing->swap);
    }
}

void print_format_put(const struct print_format *format, struct bytes bytes,
                      const struct function_finder *functions, GString *out)
{
    struct payload payload = {bytes, format->tracepoint->tracing};
    size_t limit = out->len + LINE_SIZE_MAX;

    if (!format->pieces) {
        put_fields(out, format->tracepoint, bytes);
        return;
    }
    for (size_t i = 0; i < format->pieces->len && out->len < limit; i++) {
        const struct piece *piece = &g_array_index(format->pieces, struct piece, i);

        put_bytes(out, piece->literal, piece->literal_size);
        if (piece->letter)
            put_conversion(out, piece, &payload, functions);
    }
}

static bool reads(const struct expression *expression, const struct field *field)
{
    return expression &&
           (expression->field == field || reads(expression->operands[0], field) ||
            reads(expression->operands[1], field) || reads(expression->operands[2], field));
}

static const struct expression *find_names(const struct expression *expression,
                                           enum operation operation, const struct field *field)
{
    if (!expression || (expression->operation == operation && reads(expression, field)))
        return expression;
    return find_names(expression->operands[1], operation, field)
               ?: find_names(expression->operands[2], operation, field);
}

const struct expression *print_format_names(const struct print_format *format,
                                            enum operation operation, const struct field *field)
{
    const struct expression *names = NULL;

    for (size_t i = 0; !names && format->pieces && i < format->pieces->len; i++)
        names = find_names(g_array_index(format->pieces, struct piece, i).value, operation, field);
    return names;
}
