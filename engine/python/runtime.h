/* Finds the CPython in a process, from that process's own maps. */
#pragma once

#include "python/layout.h"

struct runtime {
    struct memory memory;
    struct layout layout;
    uint64_t address; /* of _PyRuntime */
    int minor;        /* 0 if it is not known */
    bool has_shim;    /* our library is loaded */
};

enum finding {
    FOUND_PYTHON,
    FOUND_NO_PYTHON,
    FOUND_NO_ACCESS,
    FOUND_NO_SYMBOLS, /* its name says Python, but it is stripped or cannot be opened */
    FOUND_OTHER_VERSION,
    FOUND_32_BITS,
};

/* Remembers what was found in each binary. */
GHashTable *runtime_cache_new(void);

/* Whatever is found, close the runtime's memory afterwards. */
enum finding runtime_find(struct runtime *runtime, int pid, GHashTable *cache);

/* Why there is no measurement, in words that follow the name of a process. */
const char *finding_text(enum finding finding);
