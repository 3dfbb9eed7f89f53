/* workload MODE: spends about 60 ms in the situation that MODE names. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME static __attribute__((noinline, noclone))
#define BUSY while (clock() - start < CLOCKS_PER_SEC * 6 / 100)

static volatile long sink;
static clock_t start;

#ifdef LARGE_TABLES /* this section follows .eh_frame */
__asm__(".pushsection .gcc_except_table, \"a\"; .fill 1000000; .popsection");
#endif

static inline __attribute__((always_inline)) void step(long i)
{
    sink += i; /* the hot line */
}

FRAME void leaf(void)
{
    BUSY for (long i = 0; i < 1000000; i++) step(i); /* the call of step */
}

FRAME void middle(void)
{
    leaf(); /* the call of leaf */
    sink++;
}

FRAME void recurse(int levels)
{
    volatile char pad[100] = {1};

    levels ? recurse(levels - 1) : middle();
    sink += pad[0];
}

/* On x86-64, GCC describes this frame with DWARF expressions. */
FRAME void realigned(int size)
{
    volatile char aligned[64] __attribute__((aligned(64))) = {1};
    volatile char *dynamic = alloca(size);

    *dynamic = 1;
    middle();
    sink += aligned[0] + *dynamic;
}

FRAME __attribute__((noreturn)) void finish(void)
{
    middle();
    _exit(0);
}

/* The return address of its last call is the first byte of the next function. */
FRAME void ends_with_call(void)
{
    finish();
}

FRAME void on_signal(int number)
{
    middle();
    sink += number;
}

FRAME void interrupted(void)
{
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    sink++;
}

FRAME void *interrupted_elsewhere(void *stack)
{
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = 1 << 16}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    return NULL;
}

/* The handler's stack is here, above that of the thread. */
FRAME void lend_stack(void)
{
    char stack[1 << 16];
    pthread_t thread;

    if (!pthread_create(&thread, NULL, interrupted_elsewhere, stack))
        pthread_join(thread, NULL);
}

#ifdef __x86_64__
/* Its CFA, rsp + 16, is worked out the long way. Each line leaves the value in its comment. */
void computed(void (*callee)(void));
__asm__(
    ".text; .type computed, @function; computed: .cfi_startproc; push $0x7f000005\n"
    ".cfi_escape 0x0f, 51\n"                        /* def_cfa_expression */
    ".cfi_escape 0x77, 0, 0x94, 3\n"                /* breg7 deref_size: 5 */
    ".cfi_escape 0x09, 0xec, 0x16, 0x1b, 0x19\n"    /* const1s -20, swap div abs: 4 */
    ".cfi_escape 0x31, 0x32, 0x17, 0x1c, 0x1e\n"    /* lit1 lit2 rot minus mul: 6 */
    ".cfi_escape 0x1f, 0x31, 0x26, 0x20\n"          /* neg lit1 shra not: 2 */
    ".cfi_escape 0x12, 0x14, 0x24, 0x22\n"          /* dup over shl plus: 10 */
    ".cfi_escape 0x37, 0x1d, 0x36, 0x27\n"          /* lit7 mod lit6 xor: 5 */
    ".cfi_escape 0x09, 0xff, 0x15, 1, 0x2d\n"       /* const1s -1, pick 1, lt: 5 1 */
    ".cfi_escape 0x28, 1, 0, 0x13\n"                /* bra over a drop: 5 */
    ".cfi_escape 0x2f, 1, 0, 0x13, 0x96\n"          /* skip over a drop, nop: 5 */
    ".cfi_escape 0x38, 0x21, 0x3e, 0x1a, 0x23, 4\n" /* lit8 or lit14 and plus_uconst: 16 */
    ".cfi_escape 0x92, 7, 0, 0x22, 0x96\n"          /* bregx plus nop */
    "call *%rdi; pop %rax; .cfi_def_cfa %rsp, 8; ret; .cfi_endproc; .size computed, .-computed");
#else
#define computed(callee) callee()
#endif

FRAME void ask_time(void)
{
    struct timespec now;

    BUSY for (int i = 0; i < 100000; i++) clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

FRAME void call_library(void)
{
    BUSY for (int i = 0; i < 1000000; i++) sink = labs(i);
}

FRAME void *in_thread(void *unused)
{
    middle();
    return unused;
}

FRAME void fiber(void)
{
    middle();
    _exit(0);
}

/* Above the fiber's first frame lies what could be taken for callers. */
FRAME void start_fiber(void)
{
    static void (*stack[1 << 13])(void);
    ucontext_t context;

    for (size_t i = 0; i < sizeof(stack) / sizeof(*stack); i++)
        stack[i] = ask_time;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack) / 2};
    makecontext(&context, fiber, 0);
    setcontext(&context);
}

#ifdef __x86_64__
/* A signal trampoline without unwind tables, like musl's. */
void bare_trampoline(void);
__asm__(".text; nop; .type bare_trampoline, @function; bare_trampoline: mov $15, %rax; syscall\n"
        ".size bare_trampoline, .-bare_trampoline");

FRAME void interrupted_barely(void)
{
    const long has_restorer = 0x4000000;
    const long action[] = {(long)on_signal, has_restorer, (long)bare_trampoline, 0};

    syscall(SYS_rt_sigaction, SIGUSR1, action, NULL, sizeof(long));
    raise(SIGUSR1);
    sink++;
}
#else
#define interrupted_barely interrupted
#endif

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    pthread_t thread;

    if (!strcmp(mode, "deep"))
        recurse(150);
    else if (!strcmp(mode, "shallower"))
        recurse(50);
    else if (!strcmp(mode, "endless") && write(STDOUT_FILENO, "\n", 1) == 1)
        for (;; start = clock())
            middle();
    else if (!strcmp(mode, "realigned"))
        realigned(argc);
    else if (!strcmp(mode, "noreturn"))
        ends_with_call();
    else if (!strcmp(mode, "signal"))
        interrupted();
    else if (!strcmp(mode, "trampoline"))
        interrupted_barely();
    else if (!strcmp(mode, "fiber"))
        start_fiber();
    else if (!strcmp(mode, "altstack"))
        lend_stack();
    else if (!strcmp(mode, "computed"))
        computed(middle);
    else if (!strcmp(mode, "vdso"))
        ask_time();
    else if (!strcmp(mode, "plt"))
        call_library();
    else if (!strcmp(mode, "thread") && !pthread_create(&thread, NULL, in_thread, NULL))
        pthread_join(thread, NULL);
    else if (!strcmp(mode, "fork") && fork())
        wait(NULL);
    else
        middle();
    return 0;
}
