/*
 * The memory of a hostile or dying Python. The input is mapped at a low address of this process, so
 * that small numbers are pointers into it. Its first word is the version, and _PyRuntime follows.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "python/process.h"
#include "python_records.h"

enum {
    BASE = 0x10000,
    ROOM = 0x10000,
    MAIN_TID = 7, /* as if in a pid namespace */
};

static void watch(enum watching watching, struct runtime *runtime)
{
    struct instruments instruments = {.watching = watching, .idle_event = -1};

    events_init(&instruments.events);
    instruments.walker = walker_new(&instruments.events);

    struct process *process = process_new(&instruments, runtime, FOUND_PYTHON);

    process->threads.own_pid = MAIN_TID;
    for (int round = 0; round < 2; round++) {
        events_advance(&instruments.events);
        process_flush(process);
        process_look(process);
    }
    process_end(process, true);
    check_records(&instruments.events);
    process_free(process);
    walker_free(instruments.walker);
    events_clear(&instruments.events);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *memory = mmap((void *)BASE, ROOM, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    struct runtime runtime = {.address = BASE + sizeof(uint64_t)};

    if (memory == MAP_FAILED || !memory_open(&runtime.memory, getpid()))
        abort();
    memcpy(memory, data, MIN(size, ROOM));
    if (layout_read(&runtime.layout, memory[0], &runtime.memory, runtime.address))
        watch(memory[1] ? WATCH_STACKS : WATCH_GIL, &runtime);
    else
        memory_close(&runtime.memory);
    return 0;
}
