#include "record/target.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t awaited_pid(const struct target *target)
{
    return g_array_index(target->pids, int, target->awaited);
}

static void open_awaited(struct target *target)
{
    *target->polled = (struct pollfd){.fd = -1, .events = POLLIN};
    if (target->awaited < target->pids->len)
        target->polled->fd = syscall(SYS_pidfd_open, awaited_pid(target), 0);
}

void target_init(struct target *target, const GArray *pids, struct pollfd *polled)
{
    *target = (struct target){.pids = pids, .polled = polled};
    open_awaited(target);
}

void target_clear(struct target *target)
{
    if (target->polled->fd >= 0)
        close(target->polled->fd);
}

static bool has_awaited_ended(const struct target *target)
{
    siginfo_t info = {0};

    if (target->polled->fd >= 0)
        return target->polled->revents;

    /* Kernels before 5.3 have no descriptors for processes. */
    if (!waitid(P_PID, awaited_pid(target), &info, WEXITED | WNOHANG | WNOWAIT))
        return info.si_pid;
    return kill(awaited_pid(target), 0) && errno == ESRCH;
}

bool target_has_ended(struct target *target)
{
    while (target->awaited < target->pids->len && has_awaited_ended(target)) {
        target_clear(target);
        target->awaited++;
        open_awaited(target);
    }
    return target->pids->len && target->awaited == target->pids->len;
}
