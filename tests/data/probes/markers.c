/* USDT probes, with notes of the form that <sys/sdt.h> writes. */
#define MARK(name, semaphore, arguments, ...)                             \
    __asm__ volatile("990: nop\n"                                         \
                     ".pushsection .note.stapsdt, \"\", \"note\"\n"       \
                     ".balign 4\n"                                        \
                     ".4byte 992f - 991f, 994f - 993f, 3\n"               \
                     "991: .asciz \"stapsdt\"\n"                          \
                     "992: .balign 4\n"                                   \
                     "993: .8byte 990b, 0, " semaphore "\n"               \
                     ".asciz \"shop\", \"" name "\", \"" arguments "\"\n" \
                     "994: .balign 4\n"                                   \
                     ".popsection" ::__VA_ARGS__)

__attribute__((section(".probes"))) volatile unsigned short guard;
int stock[2] = {11, -12};

int main(int count, char **words)
{
    volatile long on_stack = 1L << 40;

    MARK("sale", "0", "-4@%0 -8@%1 -4@%2 8@%3", "r"(-count), "m"(on_stack), "n"(-5), "r"("tea"));
    MARK("sale", "0", "-4@%0 -8@%1 -4@%2 8@%3", "n"(3), "r"(4L), "r"(count), "r"("cake"));
    MARK("count", "0", "-4@%0", "m"(stock[1]));
    if (guard)
        MARK("guarded", "guard", "1@%0", "r"((unsigned char)(count + 199)));
    return 0;
}
