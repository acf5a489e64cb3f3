/* Writes the file "narrow" through x86's 32-bit entry, where the numbers of write and pwrite64 are
 * those of other 64-bit calls. It prints "unsupported" where there is no such entry. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static void give_up(int signal_number)
{
    (void)signal_number;
    _exit(write(1, "unsupported", 11) != 11);
}

int main(void)
{
#ifdef __x86_64__
    enum {
        WRITE_32 = 4,
        PWRITE64_32 = 181,
    };
    char *low = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    int fd = open("narrow", O_WRONLY | O_CREAT, 0644);
    long first = WRITE_32, second = PWRITE64_32;

    signal(SIGSEGV, give_up);
    __asm__ volatile("int $0x80"
                     : "+a"(first)
                     : "b"(fd), "c"(low), "d"(100)
                     : "r8", "r9", "r10", "r11");
    __asm__ volatile("int $0x80"
                     : "+a"(second)
                     : "b"(fd), "c"(low), "d"(50), "S"(100), "D"(0)
                     : "r8", "r9", "r10", "r11");
    return first + second != 150;
#else
    give_up(0);
#endif
}
