#include "data/file_kind.h"

#include <glib.h>

static const struct {
    enum file_kind kind;
    size_t offset;
    const char *bytes;
} magics[] = {
    {KIND_GZIP, 0, "\x1f\x8b"},
    {KIND_XZ, 0, "\3757zXZ"},
    {KIND_ZSTD, 0, "\x28\xb5\x2f\xfd"},
    {KIND_ZSTD, 0, "\x50\x2a\x4d\x18"}, /* the skippable frame with which pzstd begins */
    {KIND_BZIP2, 0, "BZh"},
    {KIND_ZIP, 0, "PK\3\4"},
    {KIND_TAR, 257, "ustar"},
    {KIND_ELF, 0, "\177ELF"},
    {KIND_TRACE_CMD, 0, "\027\010\104tracing"},
    {KIND_UTF16, 0, "\xff\xfe"},
    {KIND_UTF16, 0, "\xfe\xff"},
};

static enum file_kind kind_of_text(struct bytes start)
{
    uint8_t first = 0;

    for (size_t i = 0; i < start.size; i++) {
        if (g_ascii_iscntrl(start.data[i]) && !g_ascii_isspace(start.data[i]))
            return KIND_UNKNOWN;
        if (!first && g_ascii_isgraph(start.data[i]))
            first = start.data[i];
    }
    return first == '{' || first == '[' ? KIND_JSON : KIND_TEXT;
}

enum file_kind file_kind_of(struct bytes start)
{
    for (size_t i = 0; i < G_N_ELEMENTS(magics); i++) {
        size_t size = strlen(magics[i].bytes);

        if (start.size >= magics[i].offset + size &&
            memcmp(start.data + magics[i].offset, magics[i].bytes, size) == 0)
            return magics[i].kind;
    }
    return start.size ? kind_of_text(start) : KIND_EMPTY;
}

const char *file_kind_text(enum file_kind kind)
{
    static const char *const texts[] = {
        [KIND_EMPTY] = "empty",
        [KIND_GZIP] = "compressed with gzip",
        [KIND_XZ] = "compressed with xz",
        [KIND_ZSTD] = "compressed with zstd",
        [KIND_BZIP2] = "compressed with bzip2",
        [KIND_ZIP] = "a zip archive",
        [KIND_TAR] = "a tar archive",
        [KIND_ELF] = "a program",
        [KIND_TRACE_CMD] = "a trace-cmd file",
        [KIND_UTF16] = "text in UTF-16",
        [KIND_JSON] = "JSON",
        [KIND_TEXT] = "text",
    };

    return texts[kind];
}
