#include "python/objects.h"

enum {
    WORD = 8,
    MAX_CHARACTERS = 500,
    MAX_BYTES = 4 << 20,
    MAX_ENTRIES = 1 << 17,
    MAX_TEXT_HEADER = 128,
};

static uint64_t word_at(struct runtime *runtime, uint64_t address)
{
    return memory_word(&runtime->memory, address);
}

/* Strings */

struct text_header {
    uint64_t length, characters_at;
    unsigned width; /* of a character, in bytes */
};

static bool read_text_header(struct runtime *runtime, uint64_t object, struct text_header *text)
{
    const struct layout *layout = &runtime->layout;
    uint8_t header[MAX_TEXT_HEADER];
    uint32_t state;

    if (layout->text_state + sizeof(state) > sizeof(header) ||
        layout->object_header + WORD > layout->text_state ||
        !memory_read(&runtime->memory, object, header, layout->text_state + sizeof(state)))
        return false;
    memcpy(&text->length, header + layout->object_header, WORD);
    memcpy(&state, header + layout->text_state, sizeof(state));

    /* Past `interned`, which has a byte of its own where threads can race for it. */
    state >>= layout->is_free_threaded && layout->minor >= 14 ? 8 : 2;
    text->width = state & 7;

    bool is_compact = state & 8, is_ascii = state & 16;

    text->characters_at = !is_compact ? word_at(runtime, object + layout->text_compact)
                          : is_ascii  ? object + layout->text_ascii
                                      : object + layout->text_compact;
    return text->width == 1 || text->width == 2 || text->width == 4;
}

static char *read_characters(struct runtime *runtime, const struct text_header *header)
{
    uint8_t characters[MAX_CHARACTERS * sizeof(gunichar)];
    size_t size = MIN(header->length, MAX_CHARACTERS) * header->width;

    if (!memory_read(&runtime->memory, header->characters_at, characters, size))
        return NULL;

    GString *text = g_string_sized_new(size);

    for (size_t at = 0; at < size; at += header->width) {
        gunichar character = 0;

        memcpy(&character, characters + at, header->width);
        g_string_append_unichar(text,
                                character && g_unichar_validate(character) ? character : 0xfffd);
    }
    return g_string_free(text, false);
}

char *object_text(struct runtime *runtime, uint64_t object)
{
    struct text_header header;

    return read_text_header(runtime, object, &header) ? read_characters(runtime, &header) : NULL;
}

static bool text_equals(struct runtime *runtime, uint64_t object, const char *ascii)
{
    struct text_header header;

    if (!read_text_header(runtime, object, &header) || header.length != strlen(ascii))
        return false;

    g_autofree char *text = read_characters(runtime, &header);

    return g_strcmp0(text, ascii) == 0;
}

GBytes *object_bytes(struct runtime *runtime, uint64_t object)
{
    uint64_t size = word_at(runtime, object + runtime->layout.object_header);
    g_autofree uint8_t *bytes = size <= MAX_BYTES ? g_malloc(size + 1) : NULL;

    if (!bytes || !memory_read(&runtime->memory, object + runtime->layout.bytes_data, bytes, size))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

bool type_is_named(struct runtime *runtime, uint64_t type, const char *name)
{
    size_t size = strlen(name) + 1;
    g_autofree char *found = g_malloc(size);
    uint64_t name_at = word_at(runtime, type + runtime->layout.type_name);

    return memory_read(&runtime->memory, name_at, found, size) && memcmp(found, name, size) == 0;
}

/* Dictionaries */

/* A copy of a keys object's entries: a hash, unless all keys are strings, a key and a value. */
struct entries {
    uint64_t *words;
    size_t count, stride;
    uint64_t values; /* where they are, if instances share the keys; else 0 */
};

static uint64_t index_bytes_before_3_11(uint64_t slots)
{
    return slots * (slots <= UINT8_MAX ? 1 : slots <= UINT16_MAX ? 2 : 4);
}

static struct entries read_entries(struct runtime *runtime, uint64_t keys, uint64_t values)
{
    const struct layout *layout = &runtime->layout;
    uint64_t shape = word_at(runtime, keys + WORD), index_bytes = index_bytes_before_3_11(shape);
    struct entries entries = {NULL, word_at(runtime, keys + layout->keys_count), 3, values};

    if (layout->minor >= 11) {
        uint8_t log2_index_bytes = shape >> 8, kind = shape >> 16;

        index_bytes = UINT64_C(1) << (log2_index_bytes % 64);
        entries.stride = kind ? 2 : 3;
    }
    if (entries.count > MAX_ENTRIES)
        return (struct entries){0};
    entries.words = g_new(uint64_t, entries.count * entries.stride);
    if (!memory_read(&runtime->memory, keys + layout->keys_indices + index_bytes, entries.words,
                     entries.count * entries.stride * WORD))
        entries.count = 0;
    return entries;
}

static uint64_t value_of(struct runtime *runtime, const struct entries *entries, size_t index)
{
    return entries->values ? word_at(runtime, entries->values + index * WORD)
                           : entries->words[(index + 1) * entries->stride - 1];
}

static uint64_t find_named(struct runtime *runtime, struct entries entries, const char *key)
{
    g_autofree uint64_t *words = entries.words;

    for (size_t i = 0; i < entries.count; i++)
        if (text_equals(runtime, words[(i + 1) * entries.stride - 2], key))
            return value_of(runtime, &entries, i);
    return 0;
}

/* From 3.13 on, an array of values begins with a word of counts. */
static uint64_t first_value(const struct runtime *runtime, uint64_t values)
{
    return values && runtime->layout.minor >= 13 ? values + WORD : values;
}

static struct entries entries_of_dict(struct runtime *runtime, uint64_t dict)
{
    return read_entries(runtime, word_at(runtime, dict + runtime->layout.dict_keys),
                        first_value(runtime, word_at(runtime, dict + runtime->layout.dict_values)));
}

uint64_t dict_item_named(struct runtime *runtime, uint64_t dict, const char *key)
{
    return dict ? find_named(runtime, entries_of_dict(runtime, dict), key) : 0;
}

/* An integer of under 61 bits is its own hash. */
uint64_t dict_item_numbered(struct runtime *runtime, uint64_t dict, uint64_t key)
{
    struct entries entries = entries_of_dict(runtime, dict);
    g_autofree uint64_t *words = entries.words;

    for (size_t i = 0; i < entries.count && entries.stride == 3; i++)
        if (words[3 * i] == key && words[3 * i + 1])
            return value_of(runtime, &entries, i);
    return 0;
}

/* Instances */

/* An instance has a dictionary or, from 3.11 on, just the values for the keys in its type. */
struct attributes {
    uint64_t dict, values;
};

static struct attributes attributes_of(struct runtime *runtime, uint64_t object, uint64_t type)
{
    const struct layout *layout = &runtime->layout;

    if (layout->minor <= 10)
        return (struct attributes){
            word_at(runtime, object + word_at(runtime, type + layout->type_dict)), 0};

    uint64_t managed = word_at(runtime, object - (layout->is_free_threaded ? 1 : 3) * WORD);

    if (layout->minor == 11)
        return (struct attributes){managed, word_at(runtime, object - 4 * WORD)};
    if (layout->minor == 12) /* the lowest bit says which it is */
        return managed & 1 ? (struct attributes){0, managed + 1} : (struct attributes){managed, 0};
    return (struct attributes){managed, object + word_at(runtime, type + layout->type_size)};
}

uint64_t instance_attribute(struct runtime *runtime, uint64_t object, const char *name)
{
    uint64_t type = word_at(runtime, object + runtime->layout.object_type);
    struct attributes attributes = attributes_of(runtime, object, type);

    if (attributes.dict || !attributes.values)
        return dict_item_named(runtime, attributes.dict, name);

    uint64_t keys = word_at(runtime, type + runtime->layout.type_keys);

    return find_named(runtime, read_entries(runtime, keys, first_value(runtime, attributes.values)),
                      name);
}
