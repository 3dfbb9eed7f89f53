/* Each function is called with values that the specs know. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, used))

struct large {
    long words[8];
};

volatile long sink;

KEEP long twice(long n)
{
    sink++;
    return 2 * n;
}

KEEP int parse_text(const char *text, double scale, int delta, unsigned char small)
{
    sink = text[0] + (long)scale + small;
    return delta - 1;
}

KEEP struct large parse_large(int seed)
{
    return (struct large){{sink = seed}};
}

KEEP void many(long a, long b, long c, long d, long e, long f, long g, long h, int last)
{
    sink = a + b + c + d + e + f + g + h + last;
}

KEEP void halve(long n, volatile long *half)
{
    *half = n / 2;
}

/* An optimizer drops its first parameter, and makes a constant of the second. */
__attribute__((noinline)) static int reshaped(int unused, int constant, int n)
{
    return printf("%.0d", (int)(sink = constant * n) * 0);
}

static void run_children(void)
{
    for (int i = 0; i < 4; i++) {
        if (fork() == 0) {
            twice(1);
            _exit(0);
        }
        wait(NULL);
        twice(1);
    }
}

int main(int count, char **words)
{
    if (count > 1 && strcmp(words[1], "children") == 0) {
        run_children();
        return 0;
    }
    while (count > 1 && strcmp(words[1], "forever") == 0)
        usleep(twice(500));
    for (int i = 1; i <= 100; i++)
        twice(i);
    parse_text("größe", 1.5, -7, 200);
    parse_large(42);
    halve(42, &sink);
    many(1, 2, 3, 4, 5, 6, 7, 8, -9);
    reshaped(count, 7, count + 10);
    reshaped(count, 7, count + 20);
    return open("/no/such/file", O_RDONLY) != -1;
}
