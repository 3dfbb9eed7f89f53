/* A program whose system calls, allocations and delays the specs know. */
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, used))

void *volatile kept;
volatile long sink;

KEEP int parse(const char *text, int length)
{
    if (length == 4)
        usleep(300000);
    return text[0] == '#' ? -1 : length;
}

KEEP void load_slowly(void)
{
    sink = parse("slow", 4);
}

KEEP void load(void)
{
    for (int i = 0; i < 6; i++)
        sink = parse("tea", 3);
    for (int i = 0; i < 3; i++)
        sink = parse("#", 1);
}

KEEP long descend(int depth)
{
    return sink = depth > 1 ? descend(depth - 1) + sink : 0;
}

KEEP void forget(void)
{
    for (int i = 0; i < 5; i++)
        kept = malloc(1000);
    kept = calloc(3, 100);
}

KEEP void grow(void)
{
    kept = realloc(NULL, 10);
    kept = realloc(kept, 200000);
    sink = realloc(kept, (size_t)1 << 60) == NULL;
}

/* Of each kind of aligned block, one is freed and one is not. */
KEEP void align(void)
{
    static void *global;
    void *local = NULL;

    sink = posix_memalign(&local, 64, 1);
    free(local);
    sink = posix_memalign(&local, 3, 1); /* which fails */
    sink = posix_memalign(&local, 8, 100);
    sink = posix_memalign(&global, 256, 2000);
    free(kept = aligned_alloc(64, 64));
    kept = aligned_alloc(64, 640);
    free(kept = memalign(128, 1));
    kept = memalign(128, 30000);
    free(kept = valloc(1));
    kept = valloc(400000);
}

KEEP void *tidy(void *unused)
{
    for (int i = 0; i < 50; i++) {
        void *volatile block = malloc(64 + i);

        block = realloc(block, 5000);
        free(block);
    }
    return unused;
}

/* Writes 10 times 100 bytes, and reads them in pieces of 256. */
KEEP void copy_file(void)
{
    static char buffer[256];
    int fd = open("stock.txt", O_RDWR | O_CREAT | O_TRUNC, 0600);

    for (int i = 0; i < 10; i++)
        sink = write(fd, buffer, 100);
    lseek(fd, 0, SEEK_SET);
    while (read(fd, buffer, sizeof(buffer)) > 0)
        continue;
    close(fd);
    sink = open("missing.txt", O_RDONLY);
}

KEEP void touch_pages(void)
{
    volatile char *pages =
        mmap(NULL, 300L * getpagesize(), PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise((void *)pages, 300L * getpagesize(), MADV_NOHUGEPAGE);
    for (long i = 0; i < 300; i++)
        pages[i * getpagesize()] = 1;
}

KEEP void spin(void)
{
    for (long i = 0; i < 30000000; i++)
        sink = i;
}

int main(void)
{
    pthread_t threads[2];

    load();
    load_slowly();
    descend(100);
    forget();
    grow();
    align();
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, tidy, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    copy_file();
    touch_pages();
    spin();
    if (fork() == 0)
        execl("/bin/true", "true", NULL);
    wait(NULL);
    return 0;
}
