/*
 * The feature sections that Android's simpleperf adds: the names of the events, and those of the
 * functions that were sampled. See its record_file_format.h.
 */
#pragma once

#include "data/header.h"

enum {
    SIMPLEPERF_FILES = 128,
    SIMPLEPERF_META_INFO = 129,
    SIMPLEPERF_FILES_AS_PROTOBUF = 132,
};

/* It marks the mappings that it makes up for JIT code, whose symbols are absolute, with this. */
enum {
    SIMPLEPERF_PROT_JIT = 0x4000
};

enum listed_kind {
    LISTED_KERNEL,
    LISTED_MODULE,
    LISTED_ELF,
    LISTED_DEX,
    LISTED_SYMBOL_MAP,
};

struct listed_symbol {
    uint64_t start, size;
    struct bytes name;
};

struct listed_file {
    unsigned kind;
    uint64_t code_address; /* where its code starts */
    uint64_t code_offset;  /* the same in the file, or a module's memory */
    bool has_code_offset;  /* else that is where its mapping starts */
    GArray *symbols;       /* of struct listed_symbol; never empty */
    struct bytes entry;    /* all that the recording says of it */
};

/* Reads one of the three sections, which must last as long as the header. */
void simpleperf_read_feature(struct header *header, unsigned feature, struct cursor section);

/* NULL if the recording has no names for this path. */
const struct listed_file *simpleperf_file(const struct header *header, const char *path);
