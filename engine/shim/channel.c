#include "shim/channel.h"

#include <fcntl.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

/* Calls that are cancellation points, or that old C libraries lack, go through syscall(). */

static struct sockaddr_un recorder_address;
static char password[SHIM_PASSWORD_LENGTH];
static char recorders_confinement;

void channel_configure(void)
{
    const char *value = getenv(SHIM_VARIABLE);

    if (!value || strlen(value) != SHIM_VALUE_LENGTH)
        return;
    recorder_address.sun_family = AF_UNIX;
    memcpy(recorder_address.sun_path + 1, value, SHIM_SOCKET_NAME_LENGTH);
    memcpy(password, value + SHIM_SOCKET_NAME_LENGTH, SHIM_PASSWORD_LENGTH);
    recorders_confinement = value[SHIM_VALUE_LENGTH - 1];
}

/* A seccomp filter that the recorder does not live under might kill the program for our calls. */
bool channel_may_be_used(void)
{
    if (!recorder_address.sun_family)
        return false;

    char own = confinement();

    return own == NOT_CONFINED || own == recorders_confinement;
}

static int connect_to_recorder(void)
{
    size_t address_size = offsetof(struct sockaddr_un, sun_path) + 1 + SHIM_SOCKET_NAME_LENGTH;
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0 || !syscall(SYS_connect, fd, &recorder_address, address_size))
        return fd;
    syscall(SYS_close, fd);
    return -1;
}

static bool send_descriptor(int connection, int fd)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fd))] = {0};
    struct msghdr message = {
        .msg_iov = &(struct iovec){password, sizeof(password)},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = sizeof(control),
    };
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

    *rights = (struct cmsghdr){CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &fd, sizeof(fd));
    return syscall(SYS_sendmsg, connection, &message, MSG_NOSIGNAL) > 0;
}

/* Growing a file past this limit would raise SIGXFSZ. */
static bool may_grow_a_file(void)
{
    struct rlimit limit;

    return !getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur >= sizeof(struct journal);
}

static struct journal *map_journal(struct journal *at, int fd)
{
    if (!may_grow_a_file() || ftruncate(fd, sizeof(*at)) ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) || flock(fd, LOCK_SH))
        return NULL;

    struct journal *journal =
        mmap(at, sizeof(*at), PROT_READ | PROT_WRITE, MAP_SHARED | (at ? MAP_FIXED : 0), fd, 0);

    return journal == MAP_FAILED ? NULL : journal;
}

struct journal *channel_open_journal(struct journal *at, const void *cond)
{
    int connection = connect_to_recorder();

    if (connection < 0)
        return NULL;

    int fd = syscall(SYS_memfd_create, "perfscript-gil", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    struct journal *journal = fd < 0 ? NULL : map_journal(at, fd);

    if (journal) {
        journal->cond = (uintptr_t)cond;
        prctl(PR_GET_NAME, journal->comm);
        if (!send_descriptor(connection, fd)) {
            channel_retire_journal(journal);
            journal = NULL;
        }
    }
    if (fd >= 0)
        syscall(SYS_close, fd);
    syscall(SYS_close, connection);
    return journal;
}

void channel_retire_journal(struct journal *journal)
{
    (void)mmap(journal, sizeof(*journal), PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}
