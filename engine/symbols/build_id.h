/* The hashes by which linkers tell one build from another. An unknown one has size 0. */
#pragma once

#include "base/cursor.h"
#include "data/abi.h"

struct build_id build_id_from_bytes(struct bytes bytes);

/* From a file of notes, such as a module's in /sys. */
struct build_id build_id_from_notes(const char *path);

/* Of the running one. */
struct build_id build_id_of_kernel(void);

/* Old recordings pad them with zeros, which this ignores. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);

/* In hexadecimal. The caller frees it. */
char *build_id_text(const struct build_id *id);
