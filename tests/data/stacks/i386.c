/* A 32-bit program that needs no C library. */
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

FRAME void outer(void)
{
    realigned(8);
    sink++;
}

FRAME void quit(void)
{
    __asm__ volatile("int $0x80" : : "a"(1), "b"(0));
}

__asm__(
    ".text; .globl _start; .type _start, @function; _start: .cfi_startproc; .cfi_undefined eip\n"
    "xor %ebp, %ebp; call outer; call quit; .cfi_endproc; .size _start, .-_start");
