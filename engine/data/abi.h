/* The numbers of the perf.data format that the kernel's headers lack, or lacked in Debian 12. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

/* These lists lie with the Lua half, since perf.testing writes recordings without the engine. */
enum record_kind {
#define RECORD(name, number) RECORD_##name = (number),
#include "../lua/perf/format/records.def"
#undef RECORD
    RECORD_KIND_END,
};

enum feature {
#define FEATURE(name, number) FEATURE_##name = (number),
#include "../lua/perf/format/features.def"
#undef FEATURE
    FEATURE_KNOWN_END,
    FEATURE_BITS = 256,
};

#define FILE_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define BRANCH_SAMPLE_COUNTERS (UINT64_C(1) << 19)
#define ATTR_FLAG_DEFER_CALLCHAIN (UINT64_C(1) << 38)

enum {
    FILE_HEADER_SIZE = 104,
    PIPE_HEADER_SIZE = 16,
    RECORD_HEADER_SIZE = 8,
    BUILD_ID_MAX = 20,
    MAX_EVENT_TYPES = 1 << 15,
    TRACE_IN_INTERRUPT = 0x18, /* of a tracepoint's common_flags: a hard or a soft one */
};

/*
 * Our recorder announces each Python function with a KSYMBOL record of this type, named
 * "py::QUALNAME:FILE". Function n has the addresses from PYTHON_CODE_START + n * PYTHON_CODE_SIZE
 * on, in every process and mode. The offset of one is a line number, or 0 for an unknown line.
 */
enum {
    KSYMBOL_PYTHON = 0x5059
};
#define PYTHON_NAME_PREFIX "py::"
#define PYTHON_CODE_START UINT64_C(0x5059000000000000)
#define PYTHON_CODE_SIZE (UINT64_C(1) << 20)

static inline bool is_python_address(uint64_t address)
{
    return address >> 48 == PYTHON_CODE_START >> 48;
}

struct build_id {
    uint8_t size; /* 0 when unknown */
    uint8_t bytes[BUILD_ID_MAX];
};
