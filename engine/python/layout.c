#include "python/layout.h"

enum {
    FIRST_DESCRIBED_MINOR = 13,
    DESCRIPTION_WORDS = 96,
    FREE_THREADED_WORD = 2,
    WORD_SHIFT = 16,
    LARGEST_OFFSET = 1 << 20,
    LEAST_RUNTIME_SIZE_OF_3_7_4 = 1520,
    GIL_COND = 32, /* a free-threaded build has one more word before it */
};

#define AT(word) ((word) << WORD_SHIFT)

static bool resolve(uint32_t *offset, uint32_t entry, const uint64_t *description)
{
    unsigned word = entry >> WORD_SHIFT;
    uint64_t described = word ? description[word] : 0;

    *offset = described + (entry & (AT(1) - 1));
    return described < LARGEST_OFFSET;
}

bool layout_read(struct layout *layout, int minor, struct memory *memory, uint64_t runtime)
{
    uint64_t description[DESCRIPTION_WORDS] = {0};
    bool is_sound = true;

    if (minor < OLDEST_MINOR || minor > NEWEST_MINOR)
        return false;
    if (minor >= FIRST_DESCRIBED_MINOR &&
        (!memory_read(memory, runtime, description, sizeof(description)) ||
         memcmp(description, "xdebugpy", sizeof(*description)) != 0))
        return false;
    layout->minor = minor;
    layout->is_free_threaded = description[FREE_THREADED_WORD];
    layout->gil_cond = GIL_COND + layout->is_free_threaded * sizeof(uint64_t);

#define RESOLVE(name, ...) \
    is_sound &=            \
        resolve(&layout->name, (uint32_t[]){__VA_ARGS__}[minor - OLDEST_MINOR], description);
    PYTHON_OFFSETS(RESOLVE)
    return is_sound;
}

void layout_adjust_to_size(struct layout *layout, uint64_t runtime_size)
{
    if (layout->minor != 7 || runtime_size >= LEAST_RUNTIME_SIZE_OF_3_7_4)
        return;
    layout->gil = 1176;
    layout->gc = 312;
    layout->gc_collecting = 232;
}
