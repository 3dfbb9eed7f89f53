/*
 * Recursive descent over the text of a print format. Every function returns a usable expression,
 * even once the scanner has failed.
 */
#include "text/expression.h"
#include "text/scanner.h"

/* What keeps a hostile format from taking any amount of stack or time. */
enum {
    DEPTH_MAX = 100,
    WEIGHT_MAX = 500,
    FORMAT_SIZE_MAX = 1 << 17,
};

/* One that a statement expression declares. */
struct variable {
    char name[NAME_SIZE];
    struct expression *value;
    const struct variable *outer;
};

struct parser {
    struct scanner *in;
    const struct tracepoint *tracepoint;
    GPtrArray *allocations;
    const struct variable *variables;
    unsigned depth;
};

static struct expression *parse_expression(struct parser *parser);
static struct expression *parse_unary(struct parser *parser);

static void *keep(struct parser *parser, void *allocation)
{
    g_ptr_array_add(parser->allocations, allocation);
    return allocation;
}

static struct expression *nested(struct parser *parser,
                                 struct expression *(*parse)(struct parser *))
{
    struct expression *expression;

    scan_require(parser->in, ++parser->depth < DEPTH_MAX);
    expression = parse(parser);
    parser->depth--;
    return expression;
}

/* Makes a node, or the number that it always comes to. */
static struct expression *make(struct parser *parser, struct expression node)
{
    bool constant = node.operation >= OP_CAST && node.operation <= OP_REMAINDER;

    for (size_t i = 0; i < G_N_ELEMENTS(node.operands) && node.operands[i]; i++) {
        constant &= node.operands[i]->operation == OP_NUMBER;
        node.unresolved |= node.operands[i]->unresolved;
        node.weight = MIN(node.weight + node.operands[i]->weight + 1, WEIGHT_MAX);
    }
    scan_require(parser->in, node.weight < WEIGHT_MAX);
    if (!node.type.size)
        node.type = INT_TYPE;
    if (constant && !node.unresolved) {
        node = (struct expression){OP_NUMBER, node.type, .number = expression_number(&node, NULL)};
    }
    return keep(parser, g_memdup2(&node, sizeof(node)));
}

static struct expression *make_number(struct parser *parser, int64_t value,
                                      struct integer_type type)
{
    return make(parser, (struct expression){OP_NUMBER, type, .number = value});
}

static struct expression *make_binary(struct parser *parser, enum operation operation,
                                      struct expression *left, struct expression *right)
{
    bool is_truth = operation <= OP_AND || (operation >= OP_EQUAL && operation < OP_SHIFT_LEFT);
    bool is_shift = operation == OP_SHIFT_LEFT || operation == OP_SHIFT_RIGHT;
    struct integer_type type = integer_common(left->type, is_shift ? INT_TYPE : right->type);

    /* Arithmetic on pointers into the payload is beyond us. */
    scan_require(parser->in,
                 left->operation != OP_BYTES_FIELD && right->operation != OP_BYTES_FIELD);
    return make(parser, (struct expression){operation, is_truth ? INT_TYPE : type,
                                            .operands = {left, right}});
}

static struct expression *make_element(struct parser *parser, struct expression *array,
                                       struct expression *index)
{
    scan_require(parser->in, array->operation == OP_BYTES_FIELD);
    return make(parser, (struct expression){OP_INDEX, array->type, .operands = {array, index}});
}

static struct integer_type unsigned_long(const struct parser *parser)
{
    return (struct integer_type){parser->in->long_size, false};
}

static struct expression *make_cast(struct parser *parser, struct type_name name,
                                    struct expression *operand)
{
    if (name.is_pointer && operand->operation == OP_BYTES_FIELD) {
        struct expression elements = *operand;

        elements.type = name.type.size ? name.type : operand->type;
        return make(parser, elements);
    }
    if (name.is_pointer)
        name.type = unsigned_long(parser);
    else if (name.is_bool)
        return make_binary(parser, OP_UNEQUAL, operand, make_number(parser, 0, INT_TYPE));
    if (!name.type.size)
        return operand;
    return make(parser, (struct expression){OP_CAST, name.type, .operands = {operand}});
}

static const char *parse_quoted(struct parser *parser, const char *quote)
{
    return keep(parser, scan_quoted(parser->in, quote));
}

static struct expression *parse_field(struct parser *parser)
{
    /* The kernel's own name for the common fields: ent.pid is common_pid. */
    const char *prefix = scan_token(parser->in, "ent.") ? "common_" : "";
    char name[NAME_SIZE], full_name[2 * NAME_SIZE];
    const struct field *field;

    scan_require(parser->in, scan_name(parser->in, name));
    g_snprintf(full_name, sizeof(full_name), "%s%s", prefix, name);
    field = tracepoint_field(parser->tracepoint, full_name);
    scan_require(parser->in, field);
    if (!field)
        return make_number(parser, 0, INT_TYPE);
    return make(parser, (struct expression){
                            field->shape == FIELD_INTEGER ? OP_INTEGER_FIELD : OP_BYTES_FIELD,
                            {field->element_size, field->is_signed},
                            .field = field,
                        });
}

/* The { value, "name" } pairs. One whose value we cannot know is left out. */
static void parse_names(struct parser *parser, struct expression *call)
{
    GArray *names = g_array_new(false, false, sizeof(struct value_name));

    while (scan_token(parser->in, ",") && scan_token(parser->in, "{")) {
        const struct expression *value, *name;

        if (scan_token(parser->in, "}"))
            continue;
        value = parse_expression(parser);
        scan_expect(parser->in, ",");
        name = parse_expression(parser);
        scan_expect(parser->in, "}");
        if (value->operation == OP_NUMBER && !value->unresolved && name->operation == OP_TEXT)
            g_array_append_val(names, ((struct value_name){value->number, name->text}));
    }
    call->name_count = names->len;
    call->names = keep(parser, g_array_free(names, false));
}

static const struct function {
    const char *name;
    enum operation operation;
    uint8_t value_count; /* its arguments, besides a field's name and a list of names */
    bool takes_field;
    uint8_t size; /* of an unsigned result; 0 for an int or text */
} functions[] = {
    {"__get_str", OP_BYTES_FIELD, .takes_field = true},
    {"__get_dynamic_array", OP_BYTES_FIELD, .takes_field = true},
    {"__get_sockaddr", OP_BYTES_FIELD, .takes_field = true},
    {"__get_dynamic_array_len", OP_LENGTH, .takes_field = true},
    {"__get_bitmask", OP_BITMASK, .takes_field = true},
    {"__get_cpumask", OP_BITMASK, .takes_field = true},
    {"__print_flags", OP_FLAGS, .value_count = 1},
    {"__print_flags_u64", OP_FLAGS, .value_count = 1},
    {"__print_symbolic", OP_SYMBOLIC, .value_count = 1},
    {"__print_symbolic_u64", OP_SYMBOLIC, .value_count = 1},
    {"__print_hex", OP_HEX, .value_count = 2},
    {"__print_hex_str", OP_HEX_STRING, .value_count = 2},
    {"__print_array", OP_ARRAY, .value_count = 3},
    {"__print_dynamic_array", OP_DYNAMIC_ARRAY, .takes_field = true, .value_count = 1},
    {"__builtin_expect", OP_CAST, .value_count = 2},
    {"__builtin_constant_p", OP_NUMBER, .value_count = 1},
    {"__builtin_bswap16", OP_SWAP_BYTES, .value_count = 1, .size = 2},
    {"__builtin_bswap32", OP_SWAP_BYTES, .value_count = 1, .size = 4},
    {"__builtin_bswap64", OP_SWAP_BYTES, .value_count = 1, .size = 8},
    {"__fswab16", OP_SWAP_BYTES, .value_count = 1, .size = 2},
    {"__fswab32", OP_SWAP_BYTES, .value_count = 1, .size = 4},
    {"__fswab64", OP_SWAP_BYTES, .value_count = 1, .size = 8},
};

/* A field knows whether its place is relative, so __get_rel_x is __get_x. */
static const struct function *find_function(const char *name)
{
    g_autoptr(GString) plain = g_string_new(name);

    g_string_replace(plain, "__get_rel_", "__get_", 1);
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        if (g_str_equal(plain->str, functions[i].name))
            return &functions[i];
    }
    return NULL;
}

static struct expression *parse_arguments(struct parser *parser, const struct function *function)
{
    struct expression call = {function->operation, .type.size = function->size};

    if (function->takes_field) {
        const struct expression *named = parse_field(parser);

        call.field = named->field;
        if (call.operation == OP_BYTES_FIELD)
            call.type = named->type;
    }
    for (size_t i = 0; i < function->value_count; i++) {
        if (i || function->takes_field)
            scan_expect(parser->in, ",");
        call.operands[i] = parse_expression(parser);
    }
    if (call.operation == OP_FLAGS) {
        scan_expect(parser->in, ",");
        call.text = parse_quoted(parser, "\"");
    }
    if (call.operation == OP_FLAGS || call.operation == OP_SYMBOLIC)
        parse_names(parser, &call);
    return make(parser, call);
}

/* Kernels before 4.1 left these enumerators in their formats. */
static struct expression *make_enumerator(struct parser *parser, const char *name)
{
    static const char *const softirqs[] = {
        "HI_SOFTIRQ",      "TIMER_SOFTIRQ",        "NET_TX_SOFTIRQ",  "NET_RX_SOFTIRQ",
        "BLOCK_SOFTIRQ",   "BLOCK_IOPOLL_SOFTIRQ", "TASKLET_SOFTIRQ", "SCHED_SOFTIRQ",
        "HRTIMER_SOFTIRQ", "RCU_SOFTIRQ",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(softirqs); i++) {
        if (!strcmp(name, softirqs[i]))
            return make_number(parser, i, INT_TYPE);
    }
    if (!strcmp(name, "true") || !strcmp(name, "false"))
        return make_number(parser, *name == 't', INT_TYPE);
    return make(parser, (struct expression){OP_NUMBER, .unresolved = true});
}

static struct expression *parse_sizeof(struct parser *parser)
{
    struct type_name name;
    size_t size;

    if (scan_cast(parser->in, &name)) {
        size = name.is_pointer ? parser->in->long_size : name.type.size;
    } else {
        const struct expression *operand = parse_unary(parser);

        size = operand->field                   ? operand->field->size
               : operand->operation == OP_INDEX ? operand->type.size
                                                : 0;
    }
    scan_require(parser->in, size);
    return make_number(parser, size, unsigned_long(parser));
}

static struct expression *parse_named(struct parser *parser)
{
    const struct function *function;
    struct expression *call;
    char name[NAME_SIZE];

    scan_require(parser->in, scan_name(parser->in, name));
    if (!strcmp(name, "sizeof"))
        return parse_sizeof(parser);
    for (const struct variable *each = parser->variables; each; each = each->outer) {
        if (!strcmp(name, each->name))
            return each->value;
    }
    if (!(function = find_function(name)))
        return make_enumerator(parser, name);
    scan_expect(parser->in, "(");
    call = parse_arguments(parser, function);
    scan_expect(parser->in, ")");
    return call;
}

/* What min() and max() leave between "({" and "})": declarations with values, then the result. */
static struct expression *parse_statements(struct parser *parser)
{
    struct variable variable = {.outer = parser->variables};
    struct expression *result;
    struct type_name type;

    if (!scan_declaration(parser->in, &type, variable.name)) {
        result = parse_expression(parser);
        scan_expect(parser->in, ";");
        return result;
    }
    variable.value = make_cast(parser, type, parse_expression(parser));
    scan_expect(parser->in, ";");
    parser->variables = &variable;
    result = nested(parser, parse_statements);
    parser->variables = variable.outer;
    return result;
}

static struct expression *parse_primary(struct parser *parser)
{
    struct expression *inner;

    if (g_ascii_isdigit(scan_peek(parser->in))) {
        struct integer_type type;
        uint64_t value = scan_number(parser->in, &type);

        return make_number(parser, value, type);
    }
    if (scan_peek(parser->in) == '"')
        return make(parser, (struct expression){OP_TEXT, .text = parse_quoted(parser, "\"")});
    if (scan_peek(parser->in) == '\'')
        return make_number(parser, *parse_quoted(parser, "'"), INT_TYPE);
    if (scan_token(parser->in, "REC->") || scan_token(parser->in, "(REC)->"))
        return parse_field(parser);
    if (!scan_token(parser->in, "("))
        return parse_named(parser);
    if (scan_token(parser->in, "{")) {
        inner = parse_statements(parser);
        scan_expect(parser->in, "}");
    } else {
        inner = parse_expression(parser);
    }
    scan_expect(parser->in, ")");
    return inner;
}

static struct expression *parse_postfix(struct parser *parser)
{
    struct expression *array = parse_primary(parser), *index;

    if (!scan_token(parser->in, "["))
        return array;
    index = parse_expression(parser);
    scan_expect(parser->in, "]");
    return make_element(parser, array, index);
}

static struct expression *parse_prefixed(struct parser *parser)
{
    struct type_name type;

    if (scan_token(parser->in, "+"))
        return make_binary(parser, OP_MULTIPLY, make_number(parser, 1, INT_TYPE),
                           parse_unary(parser));
    if (scan_token(parser->in, "-"))
        return make_binary(parser, OP_MULTIPLY, make_number(parser, -1, INT_TYPE),
                           parse_unary(parser));
    if (scan_token(parser->in, "~"))
        return make_binary(parser, OP_BIT_XOR, make_number(parser, -1, INT_TYPE),
                           parse_unary(parser));
    if (scan_token(parser->in, "!"))
        return make_binary(parser, OP_EQUAL, make_number(parser, 0, INT_TYPE), parse_unary(parser));
    if (scan_token(parser->in, "*"))
        return make_element(parser, parse_unary(parser), make_number(parser, 0, INT_TYPE));
    if (scan_token(parser->in, "&")) {
        struct expression field = *parse_unary(parser);

        scan_require(parser->in, field.field);
        field.operation = OP_BYTES_FIELD;
        return make(parser, field);
    }
    if (scan_cast(parser->in, &type))
        return make_cast(parser, type, parse_unary(parser));
    return parse_postfix(parser);
}

static struct expression *parse_unary(struct parser *parser)
{
    return nested(parser, parse_prefixed);
}

static struct expression *parse_binary(struct parser *parser, unsigned least_precedence)
{
    /* A token comes before those that it starts with. */
    static const struct {
        const char *token;
        enum operation operation;
        unsigned precedence;
    } operators[] = {
        {"||", OP_OR, 1},
        {"&&", OP_AND, 2},
        {"|", OP_BIT_OR, 3},
        {"^", OP_BIT_XOR, 4},
        {"&", OP_BIT_AND, 5},
        {"==", OP_EQUAL, 6},
        {"!=", OP_UNEQUAL, 6},
        {"<<", OP_SHIFT_LEFT, 8},
        {">>", OP_SHIFT_RIGHT, 8},
        {"<=", OP_LESS_OR_EQUAL, 7},
        {">=", OP_GREATER_OR_EQUAL, 7},
        {"<", OP_LESS, 7},
        {">", OP_GREATER, 7},
        {"+", OP_ADD, 9},
        {"-", OP_SUBTRACT, 9},
        {"*", OP_MULTIPLY, 10},
        {"/", OP_DIVIDE, 10},
        {"%", OP_REMAINDER, 10},
    };
    struct expression *left = parse_unary(parser);

    for (;;) {
        size_t i = 0;

        while (i < G_N_ELEMENTS(operators) && !scan_looking_at(parser->in, operators[i].token))
            i++;
        if (i == G_N_ELEMENTS(operators) || operators[i].precedence < least_precedence)
            return left;
        scan_expect(parser->in, operators[i].token);
        left = make_binary(parser, operators[i].operation, left,
                           parse_binary(parser, operators[i].precedence + 1));
    }
}

static struct expression *parse_choice(struct parser *parser)
{
    struct expression *condition = parse_binary(parser, 0), *yes, *no;

    if (!scan_token(parser->in, "?"))
        return condition;
    yes = scan_peek(parser->in) == ':' ? condition : parse_expression(parser);
    if (condition->operation == OP_BYTES_FIELD) /* an array's address is never null */
        condition = make_number(parser, true, INT_TYPE);
    scan_expect(parser->in, ":");
    no = parse_expression(parser);
    return make(parser, (struct expression){OP_CHOICE, integer_common(yes->type, no->type),
                                            .operands = {condition, yes, no}});
}

static struct expression *parse_expression(struct parser *parser)
{
    return nested(parser, parse_choice);
}

GPtrArray *expressions_parse(const struct tracepoint *tracepoint, GPtrArray *allocations)
{
    struct scanner in = {tracepoint->print_format ?: "",
                         .long_size = tracepoint->tracing->long_size};
    struct parser parser = {&in, tracepoint, .allocations = allocations};
    g_autoptr(GPtrArray) expressions = g_ptr_array_new();

    scan_require(&in, strlen(in.at) < FORMAT_SIZE_MAX);
    do
        g_ptr_array_add(expressions, parse_expression(&parser));
    while (scan_token(&in, ","));
    return in.failed || scan_peek(&in) ? NULL : g_steal_pointer(&expressions);
}
