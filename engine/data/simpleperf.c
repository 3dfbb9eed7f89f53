#include "data/simpleperf.h"

#include <inttypes.h>

#include "base/leb128.h"

static void listed_file_free(void *data)
{
    struct listed_file *file = data;

    g_array_unref(file->symbols);
    g_free(file);
}

static struct bytes cursor_text(struct cursor *cursor)
{
    const char *text = cursor_string(cursor);

    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

/* Both parsers return the file's path. */

static struct bytes parse_file(struct cursor entry, struct listed_file *file)
{
    struct bytes path = cursor_text(&entry);

    file->kind = cursor_u32(&entry);
    file->code_address = cursor_u64(&entry);
    for (uint32_t left = cursor_u32(&entry); left && !entry.overrun; left--) {
        struct listed_symbol symbol = {.start = cursor_u64(&entry)};

        symbol.size = cursor_u32(&entry);
        symbol.name = cursor_text(&entry);
        g_array_append_val(file->symbols, symbol);
    }
    file->code_offset = cursor_u64(&entry);
    file->has_code_offset = !entry.overrun;
    return path;
}

/* One field of a protobuf message, of the two kinds that simpleperf writes. */
struct message_field {
    uint64_t number, value;
    struct bytes bytes;
};

static bool next_field(struct cursor *message, struct message_field *field)
{
    enum {
        VARINT = 0,
        DELIMITED = 2
    };
    uint64_t tag = cursor_uleb(message), kind = tag & 7;

    *field = (struct message_field){.number = tag >> 3, .value = cursor_uleb(message)};
    if (kind == DELIMITED)
        field->bytes = cursor_bytes(message, field->value);
    return !message->overrun && (kind == VARINT || kind == DELIMITED);
}

/* A field that is left out is 0 or empty. */
static struct message_field field_of(struct bytes bytes, uint64_t number)
{
    struct cursor message = cursor_over(bytes.data, bytes.size, false);

    for (struct message_field field; next_field(&message, &field);)
        if (field.number == number)
            return field;
    return (struct message_field){0};
}

static struct bytes parse_protobuf_file(struct cursor message, struct listed_file *file)
{
    enum {
        PATH = 1,
        KIND,
        CODE_ADDRESS,
        SYMBOL,
        DEX_DETAILS,
        ELF_DETAILS,
        MODULE_DETAILS
    };
    enum {
        SYMBOL_START = 1,
        SYMBOL_SIZE,
        SYMBOL_NAME,
        DETAIL_CODE_OFFSET = 1
    };

    file->kind = field_of(file->entry, KIND).value;
    file->code_address = field_of(file->entry, CODE_ADDRESS).value;
    for (struct message_field field; next_field(&message, &field);) {
        if (field.number == SYMBOL) {
            struct listed_symbol symbol = {field_of(field.bytes, SYMBOL_START).value,
                                           field_of(field.bytes, SYMBOL_SIZE).value,
                                           field_of(field.bytes, SYMBOL_NAME).bytes};

            g_array_append_val(file->symbols, symbol);
        } else if (field.number == ELF_DETAILS || field.number == MODULE_DETAILS) {
            file->code_offset = field_of(field.bytes, DETAIL_CODE_OFFSET).value;
            file->has_code_offset = true;
        }
    }
    return field_of(file->entry, PATH).bytes;
}

static void read_files(struct header *header, struct cursor section, bool is_protobuf)
{
    if (!header->listed_files)
        header->listed_files =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, listed_file_free);
    while (cursor_left(&section)) {
        struct listed_file file = {.entry = cursor_bytes(&section, cursor_u32(&section)),
                                   .symbols =
                                       g_array_new(false, false, sizeof(struct listed_symbol))};
        struct cursor entry = cursor_over(file.entry.data, file.entry.size, section.swap);
        struct bytes path = (is_protobuf ? parse_protobuf_file : parse_file)(entry, &file);

        file.has_code_offset &= file.code_offset != UINT64_MAX;
        if (path.size && file.symbols->len)
            g_hash_table_replace(header->listed_files, g_strndup((char *)path.data, path.size),
                                 g_memdup2(&file, sizeof(file)));
        else
            g_array_unref(file.symbols);
    }
}

/* "sched:sched_switch,2,91" for each event. The generic ones keep perf's names for scripts. */
static void name_events(struct header *header, const char *list)
{
    g_auto(GStrv) lines = g_strsplit(list, "\n", MAX_EVENT_TYPES);
    g_autoptr(GHashTable) by_numbers = g_hash_table_new(g_str_hash, g_str_equal);

    for (char **line = lines; *line; line++)
        if (strchr(*line, ','))
            g_hash_table_insert(by_numbers, strchr(*line, ','), *line);
    for (size_t i = 0; i < header->types->len; i++) {
        struct event_type *type = header->types->pdata[i];
        g_autofree char *numbers =
            g_strdup_printf(",%" PRIu32 ",%" PRIu64, type->attr.type, (uint64_t)type->attr.config);
        const char *line = g_hash_table_lookup(by_numbers, numbers);

        if (line && type->attr.type > PERF_TYPE_SOFTWARE)
            event_type_name(type, line, strcspn(line, ","));
    }
}

void simpleperf_read_feature(struct header *header, unsigned feature, struct cursor section)
{
    if (feature != SIMPLEPERF_META_INFO) {
        read_files(header, section, feature == SIMPLEPERF_FILES_AS_PROTOBUF);
        return;
    }
    while (cursor_left(&section)) {
        const char *key = cursor_string(&section), *value = cursor_string(&section);

        if (g_str_equal(key, "event_type_info")) {
            name_events(header, value);
            return;
        }
    }
}

const struct listed_file *simpleperf_file(const struct header *header, const char *path)
{
    return header->listed_files ? g_hash_table_lookup(header->listed_files, path) : NULL;
}
