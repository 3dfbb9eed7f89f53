#include "record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void await_release(int gate, char *const *words, char *const *environment,
                                    bool keep_off_stdout)
{
    char go;

    if (read(gate, &go, 1) == 1) {
        signal(SIGPIPE, SIG_DFL);
        signal(SIGXFSZ, SIG_DFL);
        if (keep_off_stdout)
            dup2(STDERR_FILENO, STDOUT_FILENO);
        execvpe(words[0], words, environment);
        send(gate, &errno, sizeof(errno), MSG_NOSIGNAL);
    }
    _exit(127);
}

/* Our terminal if we are in its foreground, or -1. */
static int open_terminal(void)
{
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);

    if (terminal < 0 || tcgetpgrp(terminal) == getpgrp())
        return terminal;
    close(terminal);
    return -1;
}

static void save_modes(struct child *child)
{
    int terminal = open_terminal();

    if (terminal < 0)
        return;
    child->has_terminal = !tcgetattr(terminal, &child->modes);
    close(terminal);
}

static void restore_modes(const struct child *child)
{
    int terminal = child->has_terminal ? open_terminal() : -1;

    if (terminal < 0)
        return;
    tcsetattr(terminal, TCSADRAIN, &child->modes);
    close(terminal);
}

bool child_spawn(struct child *child, char *const *words, char *const *environment,
                 bool keep_off_stdout, GError **error)
{
    g_autofree char *program = g_find_program_in_path(words[0]);
    int gate[2];

    if (!program)
        return fail(error, "cannot run %s: there is no such program", words[0]);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
        return fail(error, "cannot run %s: %s", words[0], g_strerror(errno));

    pid_t pid = fork();
    int failure = errno;

    if (!pid) {
        close(gate[0]);
        await_release(gate[1], words, environment, keep_off_stdout);
    }
    signal(SIGCHLD, SIG_DFL); /* if it came to us ignored, there would be no status to wait for */
    close(gate[1]);
    if (pid < 0) {
        close(gate[0]);
        return fail(error, "cannot run %s: %s", words[0], g_strerror(failure));
    }
    *child = (struct child){.pid = pid, .gate = gate[0]};
    save_modes(child);
    return true;
}

bool child_release(struct child *child, GError **error)
{
    int failure = 0;

    /* A successful exec closes the other end without a word. */
    if (send(child->gate, "", 1, MSG_NOSIGNAL) < 0 ||
        read(child->gate, &failure, sizeof(failure)) < 0)
        failure = errno;
    close(child->gate);
    child->gate = -1;
    return !failure || fail(error, "cannot run the command: %s", g_strerror(failure));
}

bool child_wait(struct child *child, int timeout_ms, int *status)
{
    for (int waited_ms = 0; child->pid; waited_ms++) {
        if (waitpid(child->pid, status, WNOHANG) > 0) {
            child->pid = 0;
            if (WIFSIGNALED(*status) || child->was_terminated)
                restore_modes(child);
            return true;
        }
        if (waited_ms >= timeout_ms)
            break;
        g_usleep(1000);
    }
    return false;
}

void child_terminate(struct child *child)
{
    if (child->pid)
        child->was_terminated = !kill(child->pid, SIGTERM);
}

void child_dismiss(struct child *child)
{
    if (child->gate < 0)
        return;
    close(child->gate);
    child->gate = -1;
    if (child->pid)
        waitpid(child->pid, NULL, 0);
    child->pid = 0;
}
