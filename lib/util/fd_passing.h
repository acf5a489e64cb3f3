/* Packets on a Unix socket, each with at most one descriptor; -1 stands for none. Both calls
 * return what sendmsg and recvmsg do. */
#pragma once

#include <sys/types.h>

ssize_t fd_passing_send(int socket, const void *data, size_t length, int fd);
/* Does not block. */
ssize_t fd_passing_receive(int socket, void *data, size_t size, int *fd);
