/* Another process's memory, read while that process runs. Any read can fail, or be torn. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct memory {
    int pid;
    int fd;       /* of /proc/PID/mem, which stands for one address space whatever the pid does */
    bool is_gone; /* the process has exited, or called exec */
    bool is_filtered; /* seccomp forbids process_vm_readv() */
};

/* False, with errno set, if the process is gone or off limits. */
bool memory_open(struct memory *memory, int pid);
void memory_close(struct memory *memory);

/* Notices when the address space has gone. */
bool memory_read(struct memory *memory, uint64_t address, void *to, size_t size);

/* 0 if it cannot be read. */
uint64_t memory_word(struct memory *memory, uint64_t address);

struct range {
    uint64_t address;
    size_t size;
};

enum {
    MAX_RANGES = 1024 /* IOV_MAX */
};

/* Reads ranges, one after the other into `to`, in one call. Returns how many bytes it got. */
size_t memory_read_ranges(struct memory *memory, const struct range *ranges, size_t count,
                          void *to);
