/* What a file is, by its first bytes: to unpack it, or to tell someone what they gave us. */
#pragma once

#include "base/cursor.h"

enum file_kind {
    KIND_UNKNOWN,
    KIND_EMPTY,
    KIND_GZIP,
    KIND_XZ,
    KIND_ZSTD,
    KIND_BZIP2,
    KIND_ZIP,
    KIND_TAR,
    KIND_ELF,
    KIND_TRACE_CMD,
    KIND_UTF16,
    KIND_JSON,
    KIND_TEXT,
};

/* How many bytes file_kind_of() can make use of. */
enum {
    FILE_KIND_BYTES = 512
};

enum file_kind file_kind_of(struct bytes start);

/* What completes "it is ...", such as "a tar archive". NULL for KIND_UNKNOWN. */
const char *file_kind_text(enum file_kind kind);
