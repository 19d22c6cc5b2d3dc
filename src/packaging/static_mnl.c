/* The calls of libmnl that os/socket_diag.c makes, for the static build: Debian has no libmnl.a.
 * They do only what that file asks of them. */
#include <libmnl/libmnl.h>
#include <stdlib.h>
#include <string.h>

struct mnl_socket {
    int fd;
};

struct mnl_socket *mnl_socket_open2(int bus, int flags)
{
    struct mnl_socket *nl = malloc(sizeof *nl);
    if (!nl)
        return NULL;
    nl->fd = socket(AF_NETLINK, SOCK_RAW | flags, bus);
    if (nl->fd >= 0)
        return nl;
    free(nl);
    return NULL;
}

int mnl_socket_close(struct mnl_socket *nl)
{
    int status = close(nl->fd);
    free(nl);
    return status;
}

ssize_t mnl_socket_sendto(const struct mnl_socket *nl, const void *req, size_t siz)
{
    return send(nl->fd, req, siz, 0);
}

ssize_t mnl_socket_recvfrom(const struct mnl_socket *nl, void *buf, size_t siz)
{
    ssize_t len = recv(nl->fd, buf, siz, MSG_TRUNC);
    return len > (ssize_t)siz ? -1 : len;
}

struct nlmsghdr *mnl_nlmsg_put_header(void *buf)
{
    struct nlmsghdr *header = buf;
    *header = (struct nlmsghdr){.nlmsg_len = NLMSG_HDRLEN};
    return header;
}

void *mnl_nlmsg_put_extra_header(struct nlmsghdr *nlh, size_t size)
{
    char *extra = (char *)nlh + nlh->nlmsg_len;
    nlh->nlmsg_len += NLMSG_ALIGN(size);
    return memset(extra, 0, NLMSG_ALIGN(size));
}

void *mnl_nlmsg_get_payload(const struct nlmsghdr *nlh)
{
    return NLMSG_DATA(nlh);
}

int mnl_cb_run(const void *buf, size_t numbytes, unsigned seq, unsigned portid, mnl_cb_t cb_data,
               void *data)
{
    ssize_t left = (ssize_t)numbytes;
    for (const struct nlmsghdr *reply = buf; NLMSG_OK(reply, left);
         reply = NLMSG_NEXT(reply, left)) {
        if (reply->nlmsg_type == NLMSG_DONE)
            return MNL_CB_STOP;
        if (reply->nlmsg_type == NLMSG_ERROR)
            return MNL_CB_ERROR;
        cb_data(reply, data);
    }
    return MNL_CB_OK;
}

int mnl_attr_parse(const struct nlmsghdr *nlh, unsigned offset, mnl_attr_cb_t cb, void *data)
{
    for (size_t at = NLMSG_SPACE(offset); at + NLA_HDRLEN <= nlh->nlmsg_len;) {
        const struct nlattr *attribute = (const void *)((const char *)nlh + at);
        if (attribute->nla_len < NLA_HDRLEN || at + attribute->nla_len > nlh->nlmsg_len)
            break;
        cb(attribute, data);
        at += NLA_ALIGN(attribute->nla_len);
    }
    return MNL_CB_OK;
}

void *mnl_attr_get_payload(const struct nlattr *attr)
{
    return (char *)attr + NLA_HDRLEN;
}

uint16_t mnl_attr_get_payload_len(const struct nlattr *attr)
{
    return attr->nla_len - NLA_HDRLEN;
}
