/* A 32-bit program that needs no C library. SIGINFO, 0 or 1, chooses the kind of signal frame. */
#ifndef SIGINFO
#define SIGINFO 0
#endif

#define FRAME __attribute__((noipa))

static volatile unsigned sink;

FRAME void leaf(void)
{
    for (volatile unsigned i = 0; i < 30000000; i++)
        sink += i;
}

/* GCC describes this frame with DWARF expressions. */
FRAME void realigned(int size)
{
    volatile char aligned[64] __attribute__((aligned(64)));
    volatile char *dynamic = __builtin_alloca(size);

    *dynamic = *aligned = 1;
    leaf();
    sink += *aligned + *dynamic;
}

static inline int call_kernel(int number, int first, const void *second, int fourth)
{
    __asm__ volatile("int $0x80"
                     : "+a"(number)
                     : "b"(first), "c"(second), "d"(0), "S"(fourth)
                     : "memory");
    return number;
}

FRAME void on_signal(int number)
{
    realigned(number);
    sink++;
}

/* Trampolines without unwind tables, like musl's. */
void restore(void), restore_rt(void);
__asm__(".text; .fill 8, 1, 0x90; restore: pop %eax; mov $119, %eax; int $0x80\n"
        "restore_rt: mov $173, %eax; int $0x80; .fill 8, 1, 0x90");

FRAME void interrupted(void)
{
    enum {
        EXIT = 1,
        GETPID = 20,
        KILL = 37,
        RT_SIGACTION = 174,
        SIGUSR1 = 10
    };
    enum {
        SA_SIGINFO = 4,
        SA_RESTORER = 0x4000000
    };
    const long action[] = {(long)on_signal, SA_RESTORER | (SIGINFO ? SA_SIGINFO : 0),
                           (long)(SIGINFO ? restore_rt : restore), 0, 0};

    call_kernel(RT_SIGACTION, SIGUSR1, action, 8);
    call_kernel(KILL, call_kernel(GETPID, 0, 0, 0), (void *)SIGUSR1, 0);
    call_kernel(EXIT, 0, 0, 0);
}

FRAME void outer(void)
{
    interrupted();
    sink++;
}

__asm__(
    ".text; .globl _start; .type _start, @function; _start: .cfi_startproc; .cfi_undefined eip\n"
    "xor %ebp, %ebp; call outer; hlt; .cfi_endproc; .size _start, .-_start");
