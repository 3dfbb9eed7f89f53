#include "python/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    MAX_SILENT_CONNECTIONS = 128
};

static bool choose_variable(struct listener *listener)
{
    uint8_t random[SHIM_SOCKET_NAME_LENGTH + SHIM_PASSWORD_LENGTH];

    if (getrandom(random, sizeof(random), 0) != sizeof(random))
        return false;
    for (size_t i = 0; i < sizeof(random); i++)
        listener->variable[i] = 'a' + random[i] % 16;
    listener->variable[sizeof(random)] = confinement();
    return true;
}

bool listener_open(struct listener *listener, GError **error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t size = offsetof(struct sockaddr_un, sun_path) + 1 + SHIM_SOCKET_NAME_LENGTH;

    *listener = (struct listener){
        .fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
        .connections = g_array_new(false, false, sizeof(int)),
    };
    if (listener->fd >= 0 && choose_variable(listener)) {
        memcpy(address.sun_path + 1, listener->variable, SHIM_SOCKET_NAME_LENGTH);
        if (!bind(listener->fd, (struct sockaddr *)&address, size) &&
            !listen(listener->fd, SOMAXCONN))
            return true;
    }
    fail(error, "cannot make a socket: %s", g_strerror(errno));
    listener_close(listener);
    return false;
}

static void hang_up(struct listener *listener, size_t index)
{
    close(g_array_index(listener->connections, int, index));
    g_array_remove_index(listener->connections, index);
}

void listener_close(struct listener *listener)
{
    if (!listener->connections)
        return;
    while (listener->connections->len)
        hang_up(listener, 0);
    g_clear_pointer(&listener->connections, g_array_unref);
    if (listener->fd >= 0)
        close(listener->fd);
}

static int receive_descriptor(int connection)
{
    _Alignas(struct cmsghdr) char control[CMSG_LEN(sizeof(int))];
    struct msghdr message = {.msg_control = control, .msg_controllen = sizeof(control)};
    int fd = -1;

    if (recvmsg(connection, &message, MSG_CMSG_CLOEXEC) < 0)
        return -1;

    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

    if (rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == sizeof(control))
        memcpy(&fd, CMSG_DATA(rights), sizeof(fd));
    return fd;
}

/* Touching a mapping beyond the end of its file would kill us. */
static bool is_safe_to_map(int fd)
{
    int seals = fcntl(fd, F_GET_SEALS);
    struct statfs system;
    struct stat status;

    return seals >= 0 && seals & F_SEAL_SHRINK && !fstatfs(fd, &system) &&
           system.f_type == TMPFS_MAGIC && !fstat(fd, &status) &&
           (size_t)status.st_size >= sizeof(struct journal) &&
           (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR;
}

static bool map_journal(int received, struct delivery *delivery)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", received);

    delivery->fd = is_safe_to_map(received) ? open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK) : -1;
    close(received);
    if (delivery->fd < 0)
        return false;
    delivery->journal =
        mmap(NULL, sizeof(struct journal), PROT_READ | PROT_WRITE, MAP_SHARED, delivery->fd, 0);
    if (delivery->journal == MAP_FAILED)
        close(delivery->fd);
    return delivery->journal != MAP_FAILED;
}

enum answer {
    ANSWER_NOT_YET,
    ANSWER_REFUSED,
    ANSWER_JOURNAL,
};

/* The password is only peeked at, so that a stranger's descriptor never becomes ours. */
static enum answer hear(const struct listener *listener, int connection, struct delivery *delivery)
{
    char password[SHIM_PASSWORD_LENGTH];
    ssize_t length = recv(connection, password, sizeof(password), MSG_PEEK);
    struct ucred peer;

    if (length < 0 && errno == EAGAIN)
        return ANSWER_NOT_YET;
    if (length != sizeof(password) ||
        memcmp(password, listener->variable + SHIM_SOCKET_NAME_LENGTH, sizeof(password)) != 0 ||
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) ||
        peer.pid <= 0)
        return ANSWER_REFUSED;

    int received = receive_descriptor(connection);

    delivery->pid = peer.pid;
    return received >= 0 && map_journal(received, delivery) ? ANSWER_JOURNAL : ANSWER_REFUSED;
}

/* Asking first is cheaper: accept() makes a socket before it looks. */
static bool accept_one(struct listener *listener)
{
    if (poll(&(struct pollfd){.fd = listener->fd, .events = POLLIN}, 1, 0) != 1)
        return false;

    int connection = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

    if (connection >= 0)
        g_array_append_val(listener->connections, connection);
    return connection >= 0;
}

bool listener_receive(struct listener *listener, struct delivery *delivery)
{
    GArray *connections = listener->connections;

    if (connections && connections->len >= MAX_SILENT_CONNECTIONS)
        hang_up(listener, 0);
    for (size_t i = 0, heard = 0; connections && heard < MAX_SILENT_CONNECTIONS; heard++) {
        if (i == connections->len && !accept_one(listener))
            break;

        enum answer answer = hear(listener, g_array_index(connections, int, i), delivery);

        if (answer == ANSWER_NOT_YET)
            i++;
        else
            hang_up(listener, i);
        if (answer == ANSWER_JOURNAL)
            return true;
    }
    return false;
}

bool delivery_is_over(const struct delivery *delivery)
{
    return !flock(delivery->fd, LOCK_EX | LOCK_NB);
}

void delivery_close(struct delivery *delivery)
{
    munmap(delivery->journal, sizeof(*delivery->journal));
    close(delivery->fd);
}
