/* A workload whose system calls, waits and packets are known by construction. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ZEROS = 40,
    SINK = 41,
};

/* Is run three times: by the main thread, by another, and by a child process. */
static void *work(void *unused)
{
    char bytes[100];
    int word = 0;

    for (int i = 0; i < 1000; i++)
        getpgid(0);
    for (int i = 0; i < 7; i++)
        (void)!chdir("/no/such/folder");
    for (int i = 0; i < 50; i++)
        (void)!(read(ZEROS, bytes, 100) + write(SINK, bytes, 30));
    for (int i = 0; i < 4; i++)
        syscall(SYS_futex, &word, FUTEX_WAIT, 0, &(struct timespec){.tv_nsec = 5000000});
    return unused;
}

/* 20 packets are read, and 9 go to a port that has been closed. */
static void send_packets(void)
{
    struct sockaddr_in to = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(to);
    int sender = socket(AF_INET, SOCK_DGRAM, 0), receiver = socket(AF_INET, SOCK_DGRAM, 0);
    char bytes[100] = "";

    (void)!(bind(receiver, (void *)&to, size) + getsockname(receiver, (void *)&to, &size));
    for (int i = 0; i < 29; i++) {
        if (i == 20)
            close(receiver);
        sendto(sender, bytes, sizeof(bytes), 0, (void *)&to, size);
        if (i < 20)
            recv(receiver, bytes, sizeof(bytes), 0);
    }
}

int main(void)
{
    pthread_t thread;

    dup2(open("/dev/zero", O_RDONLY), ZEROS);
    dup2(open("/dev/null", O_WRONLY), SINK);
    if (fork() == 0)
        _exit(work(NULL) != NULL);
    pthread_create(&thread, NULL, work, NULL);
    work(NULL);
    pthread_join(thread, NULL);
    wait(NULL);
    send_packets();
    return 0;
}
