/* Where a memory access was served from: union perf_mem_data_src of perf_event_open(2). */
#include "text/printer.h"
#include "text/put.h"

enum {
    NOT_AVAILABLE = 1 << 0,
    HIT = 1 << 1,
    MISS = 1 << 2,
};

static unsigned bits(uint64_t word, unsigned shift, unsigned count)
{
    return word >> shift & ((1u << count) - 1);
}

/* One of several alternatives that began at start. */
static void put_alternative(GString *out, size_t start, const char *name)
{
    put(out, out->len > start ? " or " : "");
    put(out, name);
}

static void put_alternatives(GString *out, size_t start, unsigned mask, const char *const *names)
{
    for (; mask; mask >>= 1, names++) {
        if (mask & 1)
            put_alternative(out, start, *names);
    }
}

static void put_outcome(GString *out, size_t start, unsigned mask)
{
    put(out, out->len == start ? "N/A" : "");
    put(out, mask & HIT ? " hit" : "");
    put(out, mask & MISS ? " miss" : "");
}

static void put_operation(GString *out, unsigned mask)
{
    static const char *const names[] = {"N/A", "LOAD", "STORE", "PFETCH", "EXEC"};

    put(out, mask ? names[__builtin_ctz(mask)] : "No");
}

static void put_level(GString *out, uint64_t word)
{
    static const char *const levels[] = {
        "N/A",
        "",
        "",
        "L1",
        "LFB/MAB",
        "L2",
        "L3",
        "Local RAM",
        "Remote RAM (1 hop)",
        "Remote RAM (2 hops)",
        "Remote Cache (1 hop)",
        "Remote Cache (2 hops)",
        "I/O",
        "Uncached",
    };
    static const char *const numbered[] = {
        "",     "L1",       "L2",  "L3",  "L4",        "L2 MHB",  "Memory-side Cache",
        "L0",   "Uncached", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM",
        "PMEM", "N/A",
    };
    static const char *const distances[8] = {
        NULL, "core, same node ", "node, same socket ", "socket, same board ", "board ",
    };
    unsigned mask = bits(word, 5, 14), number = bits(word, 33, 4), hops = bits(word, 43, 3);
    size_t start = out->len, alternatives;

    put(out, bits(word, 37, 1) ? "Remote " : "");
    put(out, distances[hops] ?: "");
    alternatives = out->len;
    if (!hops)
        put_alternatives(out, alternatives, mask & ~(HIT | MISS), levels);
    if (number)
        put_alternative(out, alternatives, numbered[number]);
    put_outcome(out, start, mask);
}

static void put_snoop(GString *out, uint64_t word)
{
    static const char *const names[] = {"N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer"};
    size_t start = out->len;

    put_alternatives(out, start, bits(word, 19, 5) | bits(word, 38, 2) << 5, names);
    put_outcome(out, start, 0);
}

static void put_tlb(GString *out, unsigned mask)
{
    static const char *const names[] = {"N/A", "", "", "L1", "L2", "Walker", "Fault"};
    size_t start = out->len;

    put_alternatives(out, start, mask & ~(HIT | MISS), names);
    put_outcome(out, start, mask);
}

void put_data_source(GString *out, uint64_t data_src)
{
    static const char *const locks[] = {"No", "N/A", "Yes", "N/A"};
    static const char *const blocks[] = {"N/A", "Data", "Addr", "Data Addr"};
    unsigned block = bits(data_src, 40, 3);

    put(out, "|OP ");
    put_operation(out, bits(data_src, 0, 5));
    put(out, "|LVL ");
    put_level(out, data_src);
    put(out, "|SNP ");
    put_snoop(out, data_src);
    put(out, "|TLB ");
    put_tlb(out, bits(data_src, 26, 7));
    put(out, "|LCK ");
    put(out, locks[bits(data_src, 24, 2)]);
    put(out, "|BLK  ");
    put(out, blocks[block & NOT_AVAILABLE ? 0 : block >> 1]);
}
