#include "bcc_follower/client_uid.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

static bool describe_other_end(int connection, struct inet_diag_sockid *id)
{
    struct sockaddr_in own = {0}, other = {0};
    socklen_t size = sizeof own;

    if (getsockname(connection, (struct sockaddr *)&own, &size) < 0 ||
        getpeername(connection, (struct sockaddr *)&other, &size) < 0)
        return false;
    *id = (struct inet_diag_sockid){.idiag_sport = other.sin_port,
                                    .idiag_dport = own.sin_port,
                                    .idiag_src = {other.sin_addr.s_addr},
                                    .idiag_dst = {own.sin_addr.s_addr},
                                    .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
    return true;
}

bool client_uid(int connection, uid_t *uid)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 query;
    } request = {{.nlmsg_len = sizeof request,
                  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                  .nlmsg_flags = NLM_F_REQUEST},
                 {.sdiag_family = AF_INET, .sdiag_protocol = IPPROTO_TCP}};
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg socket;
    } reply = {0};
    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

    if (kernel < 0)
        return false;
    bool answered = describe_other_end(connection, &request.query.id) &&
                    send(kernel, &request, sizeof request, 0) == sizeof request &&
                    recv(kernel, &reply, sizeof reply, 0) == sizeof reply;
    close(kernel);
    *uid = reply.socket.idiag_uid;
    /* A socket that its process has closed has no inode, and claims to be root's. */
    return answered && reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
           reply.socket.idiag_inode != 0 && reply.socket.id.idiag_dport != 0;
}
