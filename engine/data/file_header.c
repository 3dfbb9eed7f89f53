#include "data/file_header.h"

#include <inttypes.h>

enum {
    MAGIC_SIZE = 8,
    SECTION_SIZE = 16,
    OLDEST_HEADER_SIZE = 72, /* it has no feature bits */
    MAX_ATTR_SIZE = 4096,
    MAX_SECTION_SIZE = 256 << 20,
};

struct section {
    uint64_t offset, size;
};

static struct section cursor_section(struct cursor *cursor)
{
    struct section section;

    section.offset = cursor_u64(cursor);
    section.size = cursor_u64(cursor);
    return section;
}

/* The caller frees the result. NULL if the section is not wholly in the file, or is absurd. */
static uint8_t *read_section(struct input *input, struct section section)
{
    if (section.offset > input->size || section.size > input->size - section.offset ||
        section.size > MAX_SECTION_SIZE)
        return NULL;

    g_autofree uint8_t *bytes = g_malloc(section.size + 1);
    size_t size = section.size;

    input->offset = section.offset;
    return input_read_fully(input, bytes, &size, NULL) ? g_steal_pointer(&bytes) : NULL;
}

static bool read_attrs(struct input *input, struct header *header, struct section attrs,
                       uint64_t stride, GError **error)
{
    if (stride < PERF_ATTR_SIZE_VER0 + SECTION_SIZE || stride > MAX_ATTR_SIZE)
        return fail(error, "the attr size at offset 16 makes no sense: %" PRIu64, stride);

    g_autofree uint8_t *table = read_section(input, attrs);
    uint64_t id_bytes = 0;

    if (!table || attrs.size < stride || attrs.size / stride > MAX_EVENT_TYPES)
        return fail(error, "the list of events at offset %" PRIu64 " is cut or makes no sense",
                    attrs.offset);
    for (uint64_t at = 0; at + stride <= attrs.size; at += stride) {
        struct cursor entry = cursor_over(table + at, stride, header->swap);
        struct bytes attr = cursor_bytes(&entry, stride - SECTION_SIZE);
        struct section place = cursor_section(&entry);
        g_autofree uint8_t *ids = read_section(input, place);

        /* Lists that overlap could make a small file ask for any amount of memory. */
        id_bytes += place.size;
        if ((!ids && place.size) || id_bytes > input->size)
            return fail(error, "the ids of the event at offset %" PRIu64 " are not in the file",
                        attrs.offset + at);
        header_add_type(
            header,
            event_type_new(attr, (struct words){ids, place.size / 8, header->swap}, header->swap));
    }
    return true;
}

static void read_old_event_names(struct input *input, struct header *header, struct section names)
{
    enum {
        ENTRY_SIZE = 72
    };
    g_autofree uint8_t *table =
        names.size / ENTRY_SIZE <= MAX_EVENT_TYPES ? read_section(input, names) : NULL;
    struct cursor cursor = cursor_over(table, table ? names.size : 0, header->swap);

    while (cursor_left(&cursor) >= ENTRY_SIZE)
        header_name_config(header, &cursor);
}

/* The bits are an array of the recorder's longs, and the file does not say how long those were. */
static void read_feature_bits(struct cursor *cursor, uint64_t bits[FEATURE_BITS / 64])
{
    for (size_t i = 0; i < FEATURE_BITS / 64; i++)
        bits[i] = cursor_u64(cursor);
    if (cursor->swap && !(bits[0] >> FEATURE_HOSTNAME & 1) &&
        (bits[0] >> (32 + FEATURE_HOSTNAME) & 1))
        for (size_t i = 0; i < FEATURE_BITS / 64; i++)
            bits[i] = bits[i] << 32 | bits[i] >> 32;
}

static void read_features(struct input *input, struct header *header, const uint64_t *bits)
{
    struct section slot = {header->data_offset + header->data_size, SECTION_SIZE};
    uint64_t missing_from = 0, total = 0;

    for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
        if (!(bits[feature / 64] >> feature % 64 & 1))
            continue;

        g_autofree uint8_t *entry = read_section(input, slot);
        struct cursor cursor = cursor_over(entry, entry ? SECTION_SIZE : 0, header->swap);
        struct section section = cursor_section(&cursor);
        g_autofree uint8_t *bytes =
            entry && total <= input->size ? read_section(input, section) : NULL;

        if (bytes) {
            header_add_feature(header, feature, (struct bytes){bytes, section.size});
            total += section.size;
        } else if (!missing_from) {
            missing_from = slot.offset;
        }
        slot.offset += SECTION_SIZE;
    }
    header->is_cut = missing_from;
    if (missing_from)
        warnings_add(
            header->warnings,
            "the file is cut or damaged after its last event: the feature listed at offset "
            "%" PRIu64 " is missing, and perhaps others",
            missing_from);
}

static bool read_sections(struct input *input, struct header *header, uint64_t size, GError **error)
{
    g_autofree uint8_t *fixed = read_section(input, (struct section){0, size});

    if (!fixed)
        return fail(error, "the file is cut within its header, at offset %" PRIu64, input->size);

    struct cursor cursor =
        cursor_over(fixed + PIPE_HEADER_SIZE, size - PIPE_HEADER_SIZE, header->swap);
    uint64_t attr_stride = cursor_u64(&cursor), bits[FEATURE_BITS / 64];
    struct section attrs = cursor_section(&cursor);
    struct section data = cursor_section(&cursor);
    struct section names = cursor_section(&cursor);

    read_feature_bits(&cursor, bits);
    if (!read_attrs(input, header, attrs, attr_stride, error))
        return false;
    if (data.offset < size || data.offset > input->size)
        return fail(error, "the events are said to start at offset %" PRIu64 ", where they cannot",
                    data.offset);
    header->data_offset = data.offset;
    header->data_size = data.size;

    uint64_t present = input->size - data.offset;

    header->is_cut = !data.size || data.size > present;
    if (!data.size) {
        warnings_add(header->warnings, "the recording was not finished (was the recorder killed?); "
                                       "every whole event was read");
    } else if (data.size > present) {
        warnings_add(header->warnings,
                     "the file is cut at offset %" PRIu64 ", with %" PRIu64
                     " bytes of events missing; every whole event was read",
                     input->size, data.size - present);
    } else {
        read_features(input, header, bits);
        header->attachments = attachments_read(input->fd, input->size, header->swap);
        input->end = data.offset + data.size;
        input->is_complete = true;
    }
    read_old_event_names(input, header, names);
    input->offset = data.offset;
    return true;
}

static const char *advice_for(enum file_kind kind)
{
    switch (kind) {
    case KIND_GZIP:
    case KIND_XZ:
    case KIND_ZSTD:
    case KIND_BZIP2:
        return ": decompress it first";
    case KIND_ZIP:
    case KIND_TAR:
        return ": extract the recording from it first";
    case KIND_JSON:
        return ": `perfscript merge` reads saved results";
    case KIND_TEXT:
    case KIND_UTF16:
        return ": if `perf script` printed it, give the file that it was printed from";
    default:
        return "";
    }
}

/* Says what a file that is not a recording seems to be. `start` has room for FILE_KIND_BYTES. */
static bool refuse(struct input *input, uint8_t *start, size_t size, GError **error)
{
    size_t more = FILE_KIND_BYTES - size;

    if (!size)
        return fail(error,
                    input_is_cut(input) ? "is compressed, and cut near its start" : "is empty");
    if (size < PIPE_HEADER_SIZE && !strncmp((char *)start, "PERF", MIN(size, strlen("PERF"))))
        return fail(error, "is cut within its header");
    input_read(input, start + size, &more, 0, NULL);

    enum file_kind kind = file_kind_of((struct bytes){start, size + more});

    if (kind == KIND_UNKNOWN)
        return fail(error, "is not a perf.data recording: it does not begin with PERFILE2");
    return fail(error, "is %s, not a perf.data recording%s", file_kind_text(kind),
                advice_for(kind));
}

static bool is_magic(const uint8_t *start, bool swap)
{
    /* The oldest magic is text, so only the header's size shows the byte order. */
    if (memcmp(start, "PERFFILE", MAGIC_SIZE) == 0)
        return swap == (load64(start + MAGIC_SIZE, false) > UINT32_MAX);
    return load64(start, swap) == FILE_MAGIC;
}

static bool read_rest(struct input *input, struct header *header, const uint8_t *start,
                      GError **error)
{
    uint64_t size = load64(start + MAGIC_SIZE, header->swap);

    header->is_pipe = size == PIPE_HEADER_SIZE;
    header->is_stream = header->is_pipe && !header->is_on_disk;
    if (header->is_pipe)
        return true;
    if (size < OLDEST_HEADER_SIZE || size > MAX_ATTR_SIZE)
        return fail(error, "the header size at offset 8 makes no sense: %" PRIu64, size);
    /* A file's last sections are needed first, so copy a pipe to a file that can seek. */
    if (!input->is_file && !input_spool(input, (struct bytes){start, PIPE_HEADER_SIZE}, error))
        return false;
    return read_sections(input, header, size, error);
}

static bool read_start(struct input *input, uint8_t *start, GError **error)
{
    size_t size = PIPE_HEADER_SIZE;

    if (!input_read_fully(input, start, &size, error))
        return false;
    if (size == PIPE_HEADER_SIZE && (is_magic(start, false) || is_magic(start, true)))
        return true;

    struct bytes read = {start, size};

    return input_unpack(input, file_kind_of(read), read) ? read_start(input, start, error)
                                                         : refuse(input, start, size, error);
}

struct header *file_header_read(struct input *input, GError **error)
{
    struct input as_opened = *input;
    uint8_t start[FILE_KIND_BYTES];

    if (!read_start(input, start, error))
        return NULL;

    struct header *header = header_new(!is_magic(start, false));

    header->is_on_disk = as_opened.is_file;
    header->modified = as_opened.modified;
    header->owner = as_opened.owner;
    if (!read_rest(input, header, start, error))
        g_clear_pointer(&header, header_free);
    return header;
}
