/* The perfscript program. The command line itself is in lua/perf/cli. */
#include <signal.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/pages.h"
#include "bind/core.h"

int main(int argc, char **argv)
{
    static char output_buffer[1 << 16]; /* stdio's own takes a system call for every 4 KB */

    if (!isatty(STDOUT_FILENO))
        setvbuf(stdout, output_buffer, _IOFBF, sizeof(output_buffer));
    pages_use_for_heap();

    lua_State *L = core_new_state();

    signal(SIGPIPE, SIG_DFL); /* `| head` ends us quietly, whatever we inherited */
    signal(SIGXFSZ, SIG_IGN); /* an output that is too large is an error like a full disk */
    interrupt_catch();

    int status = host_run_command(L, (const char *const *)argv + 1, MAX(argc - 1, 0));

    lua_close(L);
    return status;
}
