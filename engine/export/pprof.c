#include "export/pprof.h"

#define ZLIB_CONST
#include <zlib.h>

#include "analysis/call_tree.h"
#include "export/varint.h"

enum {
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
    CHUNK = 64 << 10,
    WIRE_VARINT = 0,
    WIRE_BYTES = 2,
};

/* clang-format off */
enum field_number {
    PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE = 2, PROFILE_MAPPING = 3, PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5, PROFILE_STRING = 6, PROFILE_TIME = 9, PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    VALUE_TYPE = 1, VALUE_UNIT = 2,
    SAMPLE_LOCATION_IDS = 1, SAMPLE_VALUES = 2, SAMPLE_LABEL = 3,
    LABEL_KEY = 1, LABEL_STRING = 2,
    MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_FILES = 8, MAPPING_HAS_LINES = 9, MAPPING_HAS_INLINES = 10,
    LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_ADDRESS = 3, LOCATION_LINE = 4,
    LINE_FUNCTION = 1, LINE_NUMBER = 2,
    FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILE = 4,
};
/* clang-format on */

/* A profile's fields may come in any order, so each is written when it is first referred to. */
struct writer {
    GString *fields; /* those that are not yet compressed */
    GHashTable *strings;
    struct table mappings, functions; /* ids, by the numbers of their strings */

    /* A location is a run of frames at one address. Its id is its node in this tree. */
    struct call_tree runs;
    GByteArray *is_written; /* by id */
};

/* A field that is absent is 0. */
static void put_integer(GString *out, enum field_number field, uint64_t value)
{
    if (value) {
        put_varint(out, field << 3 | WIRE_VARINT);
        put_varint(out, value);
    }
}

static void put_string(GString *out, enum field_number field, const char *bytes, size_t size)
{
    put_varint(out, field << 3 | WIRE_BYTES);
    put_varint(out, size);
    g_string_append_len(out, bytes, size);
}

/* Empties the message. */
static void put_message(GString *out, enum field_number field, GString *message)
{
    put_string(out, field, message->str, message->len);
    g_string_truncate(message, 0);
}

static uint64_t string_number(struct writer *writer, const char *text)
{
    void *number;

    if (!g_hash_table_lookup_extended(writer->strings, text, NULL, &number)) {
        g_autofree char *valid = g_utf8_make_valid(text, -1);

        number = GUINT_TO_POINTER(g_hash_table_size(writer->strings));
        g_hash_table_insert(writer->strings, (char *)text, number);
        put_string(writer->fields, PROFILE_STRING, valid, strlen(valid));
    }
    return GPOINTER_TO_UINT(number);
}

/* Ids count from 1. */
static size_t id_of(struct table *ids, uint64_t key, bool *is_new)
{
    size_t id = GPOINTER_TO_SIZE(table_get(ids, key));

    *is_new = !id;
    if (*is_new)
        table_put(ids, key, GSIZE_TO_POINTER(id = ids->count + 1));
    return id;
}

/* Addresses are within their binary, and the names are final: pprof must not look for the file. */
static size_t mapping_id(struct writer *writer, const char *path)
{
    bool is_new;
    uint64_t file = string_number(writer, path);
    size_t id = id_of(&writer->mappings, file, &is_new);

    if (is_new) {
        g_autoptr(GString) mapping = g_string_new(NULL);

        put_integer(mapping, MAPPING_ID, id);
        put_integer(mapping, MAPPING_LIMIT, UINT64_MAX);
        put_integer(mapping, MAPPING_FILE, file);
        for (enum field_number has = MAPPING_HAS_FUNCTIONS; has <= MAPPING_HAS_INLINES; has++)
            put_integer(mapping, has, true);
        put_message(writer->fields, PROFILE_MAPPING, mapping);
    }
    return id;
}

static size_t function_id(struct writer *writer, const char *function_name, const char *path)
{
    bool is_new;
    uint64_t name = string_number(writer, function_name), file = string_number(writer, path ?: "");
    size_t id = id_of(&writer->functions, name << 32 | file, &is_new);

    if (is_new) {
        g_autoptr(GString) function = g_string_new(NULL);

        put_integer(function, FUNCTION_ID, id);
        put_integer(function, FUNCTION_NAME, name);
        put_integer(function, FUNCTION_FILE, file);
        put_message(writer->fields, PROFILE_FUNCTION, function);
    }
    return id;
}

static void write_location(struct writer *writer, uint32_t id, const struct frame *const *run,
                           size_t count)
{
    g_autoptr(GString) location = g_string_new(NULL);
    g_autoptr(GString) line = g_string_new(NULL);

    put_integer(location, LOCATION_ID, id);
    put_integer(location, LOCATION_MAPPING, run[0]->dso ? mapping_id(writer, run[0]->dso) : 0);
    put_integer(location, LOCATION_ADDRESS, run[0]->address);
    for (size_t i = 0; i < count; i++) {
        struct source_place source = frame_source(run[i]);

        put_integer(line, LINE_FUNCTION,
                    function_id(writer, run[i]->name ?: run[i]->label, source.file));
        put_integer(line, LINE_NUMBER, source.line);
        put_message(location, LOCATION_LINE, line);
    }
    put_message(writer->fields, PROFILE_LOCATION, location);
}

static uint32_t location_id(struct writer *writer, const struct frame *const *run, size_t count)
{
    uint32_t id = 0;

    for (size_t i = 0; i < count; i++)
        id = call_tree_child(&writer->runs, id, run[i]);
    while (writer->is_written->len <= id)
        g_byte_array_append(writer->is_written, &(uint8_t){false}, 1);
    if (!writer->is_written->data[id])
        write_location(writer, id, run, count);
    writer->is_written->data[id] = true;
    return id;
}

/* The function around an inlined one may have been hidden. */
static bool is_inlined_in(const struct frame *frame, const struct frame *next)
{
    return frame->inlined && frame->address == next->address && frame->dso == next->dso;
}

static void put_location_ids(struct writer *writer, GString *out, const struct stack *stack)
{
    static const struct frame truncated = {.label = "[truncated]"};

    for (size_t start = 0, end = 1; end <= stack->count; end++) {
        if (end < stack->count && is_inlined_in(stack->frames[end - 1], stack->frames[end]))
            continue;
        put_varint(out, location_id(writer, stack->frames + start, end - start));
        start = end;
    }
    if (stack->truncated)
        put_varint(out, location_id(writer, (const struct frame *[]){&truncated}, 1));
}

static void put_label(struct writer *writer, GString *sample, GString *label, const char *key,
                      const char *value)
{
    if (!value)
        return;
    put_integer(label, LABEL_KEY, string_number(writer, key));
    put_integer(label, LABEL_STRING, string_number(writer, value));
    put_message(sample, SAMPLE_LABEL, label);
}

/* sample and part are empty, before and after. */
static void write_sample(struct writer *writer, const struct tally_entry *entry,
                         const struct pprof_about *about, GString *sample, GString *part)
{
    uint64_t thread = g_ascii_strtoull(entry->group, NULL, 10) - 1;

    put_location_ids(writer, part, entry->stack);
    put_message(sample, SAMPLE_LOCATION_IDS, part);
    put_varint(part, entry->weights.second);
    put_varint(part, entry->weights.weight);
    put_message(sample, SAMPLE_VALUES, part);
    if (thread < about->thread_count) {
        put_label(writer, sample, part, "comm", about->threads[thread].comm);
        put_label(writer, sample, part, "pid", about->threads[thread].pid);
        put_label(writer, sample, part, "tid", about->threads[thread].tid);
    }
    put_message(writer->fields, PROFILE_SAMPLE, sample);
}

static void write_value_type(struct writer *writer, enum field_number field, const char *type,
                             const char *unit)
{
    g_autoptr(GString) message = g_string_new(NULL);

    put_integer(message, VALUE_TYPE, string_number(writer, type));
    put_integer(message, VALUE_UNIT, string_number(writer, unit));
    put_message(writer->fields, field, message);
}

static bool is_in_program(const struct frame *frame)
{
    return frame->kind == BINARY_FILE && !g_str_has_suffix(frame->dso, ".so") &&
           !strstr(frame->dso, ".so.") && !strstr(frame->dso, ".so-");
}

/* That of the heaviest stack, since the first may be a wrapper's. */
static const char *program_of(const struct tally *tally)
{
    const char *program = NULL;
    uint64_t heaviest = 0;

    for (size_t i = 0; i < tally->entries->len; i++) {
        const struct tally_entry *entry = tally->entries->pdata[i];

        if (!entry->stack || entry->weights.weight <= heaviest)
            continue;
        for (size_t depth = 0; depth < entry->stack->count; depth++) {
            if (is_in_program(entry->stack->frames[depth])) {
                program = entry->stack->frames[depth]->dso;
                heaviest = entry->weights.weight;
            }
        }
    }
    return program;
}

/* The format wants the empty string to be the first string, and the program the first mapping. */
static void write_head(struct writer *writer, const struct tally *tally,
                       const struct pprof_about *about)
{
    const char *program = program_of(tally);

    string_number(writer, "");
    if (program)
        mapping_id(writer, program);
    write_value_type(writer, PROFILE_SAMPLE_TYPE, "samples", "count");
    write_value_type(writer, PROFILE_SAMPLE_TYPE, about->event, about->unit);
    write_value_type(writer, PROFILE_PERIOD_TYPE, about->event, about->unit);
    put_integer(writer->fields, PROFILE_TIME, about->started_ns);
    put_integer(writer->fields, PROFILE_DURATION, about->duration_ns);
}

/* Empties the bytes. */
static void compress_to(FILE *out, z_stream *stream, GString *bytes, int flush)
{
    Bytef room[CHUNK];

    stream->next_in = (const Bytef *)bytes->str;
    stream->avail_in = bytes->len;
    do {
        stream->next_out = room;
        stream->avail_out = sizeof(room);
        deflate(stream, flush);
        fwrite(room, 1, sizeof(room) - stream->avail_out, out);
    } while (!stream->avail_out);
    g_string_truncate(bytes, 0);
}

static void write_profile(FILE *out, z_stream *stream, const struct tally *tally,
                          const struct pprof_about *about)
{
    g_autoptr(GString) fields = g_string_new(NULL);
    g_autoptr(GString) sample = g_string_new(NULL);
    g_autoptr(GString) part = g_string_new(NULL);
    g_autoptr(GHashTable) strings = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GByteArray) is_written = g_byte_array_new();
    struct writer writer = {.fields = fields, .strings = strings, .is_written = is_written};

    call_tree_init(&writer.runs);
    write_head(&writer, tally, about);
    for (size_t i = 0; i < tally->entries->len && !ferror(out); i++) {
        const struct tally_entry *entry = tally->entries->pdata[i];

        if (entry->stack)
            write_sample(&writer, entry, about, sample, part);
        if (fields->len >= CHUNK)
            compress_to(out, stream, fields, Z_NO_FLUSH);
    }
    compress_to(out, stream, fields, Z_FINISH);
    call_tree_clear(&writer.runs);
    table_clear(&writer.mappings, NULL);
    table_clear(&writer.functions, NULL);
}

bool pprof_write(FILE *out, const struct tally *tally, const struct pprof_about *about)
{
    z_stream stream = {0};

    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    write_profile(out, &stream, tally, about);
    deflateEnd(&stream);
    return true;
}
