/* Moves known numbers of bytes in the ways that make descriptors hard to follow in an strace log.
 * tests/cli/test_import_strace.py lists what each file must get. */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    KEPT = 20,
    CLOSED_BY_EXEC = 21,
    THREADS = 3,
};

/* What is written looks like the end of a call. */
static char data[8192] = "x\", 1) = 99 <0.1>\n";
static pthread_barrier_t opened;
static int late = -1;

static long check(long result)
{
    if (result < 0)
        err(1, "a call failed");
    return result;
}

static int create(const char *path)
{
    return (int)check(open(path, O_RDWR | O_CREAT | O_TRUNC, 0644));
}

static void put(int fd, size_t bytes)
{
    check(write(fd, data, bytes));
}

static void seek_and_reread(void)
{
    int fd = create("pattern.dat");
    char scratch[8192];

    put(fd, 4096);
    put(fd, 4096);
    check(pwrite(fd, data, 100, 20000));
    check(lseek(fd, 10, SEEK_SET));
    put(fd, 50);
    check(pread(fd, scratch, 4096, 0));
    check(preadv2(fd, &(struct iovec){scratch, 4096}, 1, 0, 0));
    check(fsync(fd));

    int copy = create("copy.dat");
    check(sendfile(copy, fd, &(off_t){4096}, 1000));
    close(copy);
    close(fd);
}

static void use_odd_names(void)
{
    mkdir("sub", 0755);
    int directory = (int)check(open("sub", O_RDONLY | O_DIRECTORY));
    int fd = (int)check(openat(directory, "caf\xc3\xa9, \"a\" <b>) = 3", O_WRONLY | O_CREAT, 0644));

    put(fd, 77);
    close(fd);
    close(directory);
    for (int i = 0; i < 3; i++)
        if (open("missing", O_RDONLY) >= 0)
            errx(1, "'missing' exists");
}

static void *write_late_file(void *unused)
{
    pthread_barrier_wait(&opened);
    for (int i = 0; i < 5; i++)
        put(late, 200);
    return unused;
}

static void share_with_threads(void)
{
    pthread_t threads[THREADS];

    pthread_barrier_init(&opened, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, write_late_file, NULL);
    late = create("threads.dat");
    pthread_barrier_wait(&opened);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    close(late);
}

static int after_exec(void)
{
    put(KEPT, 300);
    if (write(CLOSED_BY_EXEC, data, 1) >= 0)
        errx(1, "a descriptor outlived exec");
    return 0;
}

static void hand_to_child(char *program)
{
    int kept = create("inherited.dat"), closed = create("parent.dat");

    check(dup2(kept, KEPT));
    check(dup3(closed, CLOSED_BY_EXEC, O_CLOEXEC));
    close(kept);
    if (check(fork()) == 0) {
        close(closed);
        put(create("child.dat"), 11);
        check(execl(program, program, "after-exec", NULL));
    }
    wait(NULL);
    put(closed, 40);
    put(KEPT, 5);
    close(closed);
}

/* The sockets get descriptors that were files. */
static void talk_over_loopback(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    char scratch[700];

    check(bind(listener, &address, sizeof address));
    check(listen(listener, 1));
    check(getsockname(listener, &address, &(socklen_t){sizeof address}));
    check(connect(client, &address, sizeof address));
    int server = (int)check(accept(listener, &address, &(socklen_t){sizeof address}));
    put(client, 500);
    check(send(client, data, 200, 0));
    check(recv(server, scratch, sizeof scratch, MSG_WAITALL));
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return after_exec();
    seek_and_reread();
    use_odd_names();
    put(STDERR_FILENO, strlen(data));
    share_with_threads();
    hand_to_child(argv[0]);
    talk_over_loopback();
    return 3;
}
