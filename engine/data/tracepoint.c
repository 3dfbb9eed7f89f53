#include "data/tracepoint.h"

#include <event-parse.h>
#include <pthread.h>

enum {
    MAX_FORMAT_SIZE = 1 << 20
};

static const char magic[] = "\027\010\104tracing";
static const char print_label[] = "\nprint fmt:";

/* libtraceevent's parser keeps its state in globals. */
static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_integer_size(uint64_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

/* As in "long[6]". */
static bool has_plain_length(const char *type)
{
    const char *bracket = strchr(type, '[');
    size_t digits = bracket ? strspn(bracket + 1, "0123456789") : 0;

    return digits && strcmp(bracket + 1 + digits, "]") == 0;
}

/* libtraceevent knows the size of an array's elements only if it can divide by their number. */
static uint8_t array_element_size(const struct tep_format_field *parsed, uint8_t long_size)
{
#define OF_BITS(bits) "_*([us]|[bl]e|u?int)" #bits "(_t)?"
#define ELEMENT(types) "^[^[]*\\b(" types ") *\\["
    const struct {
        const char *pattern;
        uint8_t size;
    } elements[] = {
        {ELEMENT("long long( int)?|" OF_BITS(64)), 8},
        {ELEMENT("long( int)?|s?size_t|\\w+[ *]*\\*"), long_size},
        {ELEMENT("short( int)?|" OF_BITS(16)), 2},
        {ELEMENT("int|unsigned|pid_t|" OF_BITS(32)), 4},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(elements) && !has_plain_length(parsed->type); i++)
        if (g_regex_match_simple(elements[i].pattern, parsed->type, G_REGEX_RAW, 0))
            return elements[i].size;
    return is_integer_size(parsed->elementsize) ? parsed->elementsize : 1;
}

static struct field convert_field(const struct tep_format_field *parsed, uint8_t long_size)
{
    struct field field = {
        .name = g_strdup(parsed->name),
        .type = g_strdup(parsed->type),
        .offset = parsed->offset,
        .size = parsed->size,
        .is_signed = parsed->flags & TEP_FIELD_IS_SIGNED,
        .is_dynamic = (parsed->flags & TEP_FIELD_IS_DYNAMIC) && parsed->size == 4,
        .is_relative = parsed->flags & TEP_FIELD_IS_RELATIVE,
    };
    bool is_array = (parsed->flags & TEP_FIELD_IS_ARRAY) || field.is_dynamic;
    bool of_text =
        strstr(field.type, "char") && !strstr(field.type, "unsigned") && !strchr(field.type, '*');

    if (!is_array && is_integer_size(field.size)) {
        field.shape = FIELD_INTEGER;
        field.element_size = field.size;
    } else if (of_text) {
        field.shape = FIELD_STRING;
        field.element_size = 1;
    } else {
        field.shape = FIELD_ARRAY;
        field.element_size = array_element_size(parsed, long_size);
    }
    return field;
}

static void append_fields(GArray *fields, const struct tep_format_field *parsed, uint8_t long_size)
{
    for (; parsed; parsed = parsed->next) {
        struct field field = convert_field(parsed, long_size);

        g_array_append_val(fields, field);
    }
}

static struct tracepoint *convert_event(const struct tep_event *event, uint8_t long_size)
{
    struct tracepoint *tracepoint = g_new0(struct tracepoint, 1);
    GArray *fields = g_array_new(false, false, sizeof(struct field));

    append_fields(fields, event->format.common_fields, long_size);
    tracepoint->common_count = fields->len;
    append_fields(fields, event->format.fields, long_size);
    tracepoint->field_count = fields->len;
    tracepoint->fields = (struct field *)g_array_free(fields, false);
    tracepoint->common_pid = tracepoint_field(tracepoint, "common_pid");
    tracepoint->id = (unsigned)event->id;
    tracepoint->name = g_strdup(event->name);
    return tracepoint;
}

/*
 * libtraceevent trusts its input, so it sees only lines shaped as the kernel writes them, and
 * never the print format, nor words such as LOCAL_PR_FMT, which it expands to pieces of one.
 */
static bool is_well_formed(const char *declarations)
{
#define WORD "(?!__(?:data|rel)_loc|__attribute__)[A-Za-z_]\\w*+"
#define LENGTH "\\d{1,9}|(?:\\d{1,9} ?[+*/-]|[A-Za-z_(])[\\w +*/()-]*+"
#define FIXED WORD "(?:[ *]++" WORD ")++(?:\\[(?:" LENGTH ")?\\])?"
#define LOCATED "__(?:data|rel)_loc(?:[ *]++" WORD ")++(?:[ *]*+\\[\\] " WORD ")?"
#define FIELD                                      \
    "\tfield(?: special)?: ?(?:" FIXED "|" LOCATED \
    ");\toffset:\\d{1,9};\tsize:\\d{1,9};(?:\tsigned:\\d;)?\n"
    static GRegex *shape;

    if (!shape)
        shape = g_regex_new("\\Aname: [\\w-]++\nID: \\d{1,9}\nformat:\n(?:" FIELD ")++\n?(?:" FIELD
                            ")*+\n?\\z",
                            G_REGEX_RAW, 0, NULL);
    return g_str_is_ascii(declarations) && !strstr(declarations, "_PR_FMT") &&
           g_regex_match(shape, declarations, 0, NULL);
}

/* Some compilers leave `__attribute__((user))` and the like in the types of arguments. */
static void remove_attributes(char *declarations)
{
    for (char *start, *end; (start = strstr(declarations, " __attribute__(("));
         declarations = start) {
        if (!(end = g_strrstr_len(start, (gssize)strcspn(start, ";"), "))")))
            return;
        memset(start, ' ', end + 2 - start);
    }
}

static struct tracepoint *parse_declarations(const char *declarations, uint8_t long_size)
{
    if (!is_well_formed(declarations))
        return NULL;

    g_autofree char *text = g_strconcat(declarations, print_label, " \"\"\n", NULL);
    struct tep_handle *parser = tep_alloc();
    struct tep_event *event = NULL;
    struct tracepoint *tracepoint = NULL;

    tep_set_loglevel(TEP_LOG_NONE);
    tep_set_long_size(parser, long_size);
    if (tep_parse_format(parser, &event, text, strlen(text), "any") == 0)
        tracepoint = convert_event(event, long_size);
    tep_free(parser);
    return tracepoint;
}

static void tracepoint_free(void *data)
{
    struct tracepoint *tracepoint = data;

    for (size_t i = 0; i < tracepoint->field_count; i++) {
        g_free(tracepoint->fields[i].name);
        g_free(tracepoint->fields[i].type);
    }
    g_free(tracepoint->fields);
    g_free(tracepoint->system);
    g_free(tracepoint->name);
    g_free(tracepoint->print_format);
    g_free(tracepoint);
}

const struct tracepoint *tracing_add(struct tracing *tracing, const char *system,
                                     struct bytes format)
{
    if (!format.size || format.size > MAX_FORMAT_SIZE)
        return NULL;

    g_autofree char *text = g_strndup((const char *)format.data, format.size);
    char *label = strstr(text, print_label);

    if (!label)
        return NULL;
    *label = '\0';
    remove_attributes(text);
    pthread_mutex_lock(&parser_lock);

    struct tracepoint *tracepoint = parse_declarations(text, tracing->long_size);

    pthread_mutex_unlock(&parser_lock);
    if (!tracepoint)
        return NULL;

    const struct tracepoint *known = table_get(&tracing->tracepoints, tracepoint->id);

    if (known) {
        tracepoint_free(tracepoint);
        return known;
    }
    tracepoint->system = g_strdup(system);
    tracepoint->print_format = g_strdup(g_strstrip(label + strlen(print_label)));
    tracepoint->tracing = tracing;
    table_put(&tracing->tracepoints, tracepoint->id, tracepoint);
    return tracepoint;
}

static void add_formats(struct tracing *tracing, const char *system, struct cursor *cursor)
{
    for (uint32_t left = cursor_u32(cursor); left && !cursor->overrun; left--)
        tracing_add(tracing, system, cursor_bytes(cursor, cursor_u64(cursor)));
}

/* Lines of the form: 0xffffffff8200a1b0 : "text" */
static void add_strings(struct tracing *tracing, struct bytes table)
{
    g_autofree char *text = g_strndup(table.size ? (const char *)table.data : "", table.size);
    char *rest = text;

    for (char *line; (line = strsep(&rest, "\n"));) {
        char *first = strchr(line, '"'), *last = strrchr(line, '"');

        if (first != last)
            g_free(table_put(&tracing->strings, g_ascii_strtoull(line, NULL, 16),
                             g_strndup(first + 1, last - first - 1)));
    }
}

struct tracing *tracing_new(void)
{
    struct tracing *tracing = g_new0(struct tracing, 1);

    tracing->long_size = sizeof(long);
    return tracing;
}

struct tracing *tracing_parse(struct bytes data)
{
    struct cursor cursor = cursor_over(data.data, data.size, false);
    const uint8_t *start = cursor_take(&cursor, strlen(magic));

    if (!start || memcmp(start, magic, strlen(magic)) != 0)
        return NULL;

    struct tracing *tracing = tracing_new();

    cursor_string(&cursor); /* version */
    cursor.swap = tracing->swap = (cursor_u8(&cursor) != 0) != (G_BYTE_ORDER == G_BIG_ENDIAN);
    tracing->long_size = cursor_u8(&cursor) == 4 ? 4 : 8;
    cursor_u32(&cursor);          /* page size */
    for (int i = 0; i < 2; i++) { /* the ftrace ring's own page and event headers */
        cursor_string(&cursor);
        cursor_take(&cursor, cursor_u64(&cursor));
    }
    add_formats(tracing, "ftrace", &cursor);
    for (uint32_t left = cursor_u32(&cursor); left && !cursor.overrun; left--)
        add_formats(tracing, cursor_string(&cursor), &cursor);
    cursor_take(&cursor, cursor_u32(&cursor)); /* kallsyms, long since left empty */
    add_strings(tracing, cursor_bytes(&cursor, cursor_u32(&cursor)));
    return tracing;
}

void tracing_free(struct tracing *tracing)
{
    if (!tracing)
        return;
    table_clear(&tracing->tracepoints, tracepoint_free);
    table_clear(&tracing->strings, g_free);
    g_free(tracing);
}

const struct field *tracepoint_field(const struct tracepoint *tracepoint, const char *name)
{
    for (size_t i = 0; i < tracepoint->field_count; i++)
        if (strcmp(tracepoint->fields[i].name, name) == 0)
            return &tracepoint->fields[i];
    return NULL;
}
