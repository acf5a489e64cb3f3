/* Who is at the other end of a TCP connection within this machine. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* `connection` is an accepted IPv4 socket. False if no process here holds its other end. */
bool client_uid(int connection, uid_t *uid);
