#include "symbols/build_id.h"

#include <elf.h>
#include <glib.h>

struct build_id build_id_from_bytes(struct bytes bytes)
{
    struct build_id id = {.size = MIN(bytes.size, BUILD_ID_MAX)};

    if (id.size)
        memcpy(id.bytes, bytes.data, id.size);
    return id;
}

struct build_id build_id_from_notes(const char *path)
{
    g_autofree char *text = NULL;
    size_t length = 0;

    g_file_get_contents(path, &text, &length, NULL);

    struct cursor notes = cursor_over(text, length, false);

    while (cursor_left(&notes)) {
        uint32_t name_size = cursor_u32(&notes), size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        struct bytes name = cursor_bytes(&notes, name_size);

        cursor_take(&notes, -name_size % 4);

        struct bytes content = cursor_bytes(&notes, size);

        if (type == NT_GNU_BUILD_ID && name.size == 4 && memcmp(name.data, ELF_NOTE_GNU, 4) == 0)
            return build_id_from_bytes(content);
        cursor_take(&notes, -size % 4);
    }
    return (struct build_id){0};
}

struct build_id build_id_of_kernel(void)
{
    return build_id_from_notes("/sys/kernel/notes");
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    for (size_t i = 0; i < BUILD_ID_MAX; i++)
        if ((i < a->size ? a->bytes[i] : 0) != (i < b->size ? b->bytes[i] : 0))
            return false;
    return true;
}

char *build_id_text(const struct build_id *id)
{
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < id->size; i++)
        g_string_append_printf(text, "%02x", id->bytes[i]);
    return g_string_free(text, false);
}
