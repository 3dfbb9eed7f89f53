/* What a session knows of its binaries: binaries.c lists them, and binary.c answers for each. */
#pragma once

#include "base/table.h"
#include "symbols/jit_files.h"

struct known {
    struct binary binary;
    struct binaries *owner;
    struct search *search; /* from the first question on */
};

struct known_image {
    struct known known;
    struct mmap_record mmap; /* the latest executable one, with an interned path */
    struct image *image;
    bool is_in_zip;
};

struct known_jit {
    struct known known;
    struct jit_process process;
    struct known_jit *parent; /* whose code it inherited, or NULL */
    uint64_t code_id;         /* odd, unlike an image's */
    struct jit *jit;
};

struct binaries {
    struct preload *preload;
    struct symbol_options options;
    const struct header *header;
    GHashTable *images;       /* a set of known_image, by what their records say of the file */
    GPtrArray *jits;          /* of known_jit */
    struct table latest_jits; /* by pid */
    struct known_image *kernel;
    GPtrArray *in_use;
    GHashTable *python_files; /* those of in_use, as interned paths */
    GStringChunk *paths;
};

/* Its record, with the build-id wherever that was recorded. */
struct mmap_record known_mapping(struct known_image *known);
