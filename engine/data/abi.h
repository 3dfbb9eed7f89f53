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

#define NUMBER(name, value) static const uint64_t name = (value);
#define TEXT(name, value) static const char name[] = value;
#include "../lua/perf/format/constants.def"
#undef NUMBER
#undef TEXT

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define BRANCH_SAMPLE_COUNTERS (UINT64_C(1) << 19)
#define ATTR_FLAG_DEFER_CALLCHAIN (UINT64_C(1) << 38)

enum {
    RECORD_HEADER_SIZE = 8,
    BUILD_ID_MAX = 20,
    MAX_EVENT_TYPES = 1 << 15,
    TRACE_IN_INTERRUPT = 0x18, /* of a tracepoint's common_flags: a hard or a soft one */
};

static inline bool is_python_address(uint64_t address)
{
    return address >> 48 == PYTHON_CODE_START >> 48;
}

struct build_id {
    uint8_t size; /* 0 when unknown */
    uint8_t bytes[BUILD_ID_MAX];
};
