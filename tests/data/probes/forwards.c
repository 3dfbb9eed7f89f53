/* forward() ends in a tail call. It is a program, or a library for one with only -DCLIENT. */
#define KEEP __attribute__((noinline, used))

int forward(int n);

#ifndef CLIENT
volatile int sink;

KEEP int settle(int n)
{
    return sink = n;
}

KEEP int forward(int n)
{
    return settle(n - 8);
}
#endif

int main(void)
{
    return forward(7) != -1;
}
