#include "python/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

bool memory_open(struct memory *memory, int pid)
{
    char path[64];

    g_snprintf(path, sizeof(path), "/proc/%d/mem", pid);
    *memory = (struct memory){.pid = pid, .fd = open(path, O_RDONLY | O_CLOEXEC)};
    return memory->fd >= 0;
}

void memory_close(struct memory *memory)
{
    if (memory->fd >= 0)
        close(memory->fd);
    memory->fd = -1;
}

bool memory_read(struct memory *memory, uint64_t address, void *to, size_t size)
{
    ssize_t got = size ? pread(memory->fd, to, size, address) : 0;

    memory->is_gone |= size && !got;
    return got == (ssize_t)size;
}

uint64_t memory_word(struct memory *memory, uint64_t address)
{
    uint64_t word;

    return memory_read(memory, address, &word, sizeof(word)) ? word : 0;
}

static size_t read_one_by_one(struct memory *memory, const struct range *ranges, size_t count,
                              char *to)
{
    size_t got = 0;

    for (size_t i = 0;
         i < count && memory_read(memory, ranges[i].address, to + got, ranges[i].size); i++)
        got += ranges[i].size;
    return got;
}

size_t memory_read_ranges(struct memory *memory, const struct range *ranges, size_t count, void *to)
{
    struct iovec remote[MAX_RANGES], local = {to, 0};

    if (memory->is_filtered)
        return read_one_by_one(memory, ranges, count, to);
    for (size_t i = 0; i < count; i++) {
        remote[i] = (struct iovec){(void *)(uintptr_t)ranges[i].address, ranges[i].size};
        local.iov_len += ranges[i].size;
    }

    ssize_t got = process_vm_readv(memory->pid, &local, 1, remote, count, 0);

    memory->is_filtered = got < 0 && (errno == EPERM || errno == ENOSYS);
    return memory->is_filtered ? read_one_by_one(memory, ranges, count, to) : (size_t)MAX(got, 0);
}
