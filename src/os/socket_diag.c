#include "threadtop/os/socket_diag.h"

#include "threadtop/base/thread.h"
#include "threadtop/os/socket_list.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <libmnl/libmnl.h>
#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

/* As in netinet/tcp.h. That cannot be included with linux/tcp.h, and its tcp_info is too old. */
enum {
    ESTABLISHED = 1,
    SYN_SENT = 2,
    FIN_WAIT1 = 4,
    FIN_WAIT2 = 5,
    CLOSE_WAIT = 8,
    LISTEN = 10,
};

enum { BUFFER_SIZE = 32768 }; /* the most that the kernel puts in one part of a dump */

struct socket_diag {
    struct mnl_socket *netlink;
    _Alignas(struct nlmsghdr) char buffer[BUFFER_SIZE];
};

static struct mnl_socket *open_netlink(void)
{
    return mnl_socket_open2(NETLINK_SOCK_DIAG, SOCK_CLOEXEC | SOCK_NONBLOCK);
}

/* A socket stays in the namespace in which it was made. This runs on a thread of its own, since the
 * way back may not be permitted. */
static void *open_netlink_in(void *path)
{
    int namespace = open(path, O_RDONLY | O_CLOEXEC);
    if (namespace < 0)
        return NULL;
    bool entered = setns(namespace, CLONE_NEWNET) == 0;
    close(namespace);
    return entered ? open_netlink() : NULL;
}

struct socket_diag *socket_diag_open(pid_t pid, pid_t tid)
{
    void *netlink = NULL;
    if (socket_namespace_of(pid, tid) == socket_namespace_of(getpid(), gettid())) {
        netlink = open_netlink();
    } else {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/task/%d/ns/net", pid, tid);
        pthread_t thread;
        if (thread_start(&thread, open_netlink_in, path) == 0)
            pthread_join(thread, &netlink);
    }
    if (!netlink)
        return NULL;
    struct socket_diag *diag = NEW(struct socket_diag);
    diag->netlink = netlink;
    return diag;
}

void socket_diag_close(struct socket_diag *diag)
{
    if (diag)
        mnl_socket_close(diag->netlink);
    free(diag);
}

struct query {
    const void *request;
    size_t size;
    bool dump;
    mnl_cb_t take; /* each reply */
    void *context;
};

/* The kernel replies within the call that sends or receives, so nothing here waits. */
static bool run_query(struct socket_diag *diag, struct query query)
{
    struct nlmsghdr *header = mnl_nlmsg_put_header(diag->buffer);
    header->nlmsg_type = SOCK_DIAG_BY_FAMILY;
    header->nlmsg_flags = NLM_F_REQUEST | (query.dump ? NLM_F_DUMP : 0);
    memcpy(mnl_nlmsg_put_extra_header(header, query.size), query.request, query.size);
    if (mnl_socket_sendto(diag->netlink, header, header->nlmsg_len) < 0)
        return false;
    int status = MNL_CB_OK;
    do {
        ssize_t len = mnl_socket_recvfrom(diag->netlink, diag->buffer, sizeof diag->buffer);
        if (len < 0)
            return false;
        status = mnl_cb_run(diag->buffer, (size_t)len, 0, 0, query.take, query.context);
    } while (query.dump && status == MNL_CB_OK);
    return status != MNL_CB_ERROR;
}

/* A reply's attributes, by type. */
struct attributes {
    struct attribute {
        const void *data;
        size_t len;
    } at[UNIX_DIAG_MAX + 1];
};
_Static_assert((int)INET_DIAG_INFO <= (int)UNIX_DIAG_MAX, "there is room for both families'");

static int keep_attribute(const struct nlattr *attribute, void *context)
{
    struct attributes *attributes = context;
    if (attribute->nla_type < ARRAY_LEN(attributes->at))
        attributes->at[attribute->nla_type] = (struct attribute){
            .data = mnl_attr_get_payload(attribute), .len = mnl_attr_get_payload_len(attribute)};
    return MNL_CB_OK;
}

/* A structure may be longer or shorter than in the headers. Members that it lacks are left. */
static void copy_attribute(struct attribute attribute, void *to, size_t size)
{
    if (attribute.len)
        memcpy(to, attribute.data, attribute.len < size ? attribute.len : size);
}

static uint32_t count_pure_acks(uint32_t all, uint32_t with_data, uint32_t control)
{
    return all - with_data > control ? all - with_data - control : 0;
}

static void add_flows(struct tcp_socket *socket, const struct tcp_info *info)
{
    bool fin_received = socket->state == CLOSE_WAIT;
    bool fin_sent = socket->state == FIN_WAIT1 || socket->state == FIN_WAIT2;
    socket->has_flows = true;
    socket->sent = (struct tcp_flow){
        .silence = info->tcpi_last_data_sent * MILLISECOND,
        .bytes = info->tcpi_bytes_sent,
        .segments = info->tcpi_data_segs_out,
        .pure_acks = count_pure_acks(info->tcpi_segs_out, info->tcpi_data_segs_out, fin_sent)};
    socket->received = (struct tcp_flow){
        .silence = info->tcpi_last_data_recv * MILLISECOND,
        .bytes = info->tcpi_bytes_received - fin_received,
        .segments = info->tcpi_data_segs_in,
        .pure_acks = count_pure_acks(info->tcpi_segs_in, info->tcpi_data_segs_in, fin_received)};
    socket->since_ack = info->tcpi_last_ack_recv * MILLISECOND;
    socket->rtt = info->tcpi_min_rtt * (MILLISECOND / 1000);
    socket->mss = info->tcpi_snd_mss;
}

struct tcp_listing {
    tcp_visitor *visit;
    void *context;
};

static int take_tcp(const struct nlmsghdr *reply, void *context)
{
    const struct tcp_listing *listing = context;
    const struct inet_diag_msg *message = mnl_nlmsg_get_payload(reply);
    const struct inet_diag_sockid *id = &message->id;
    bool ipv6 = message->idiag_family == AF_INET6;
    struct tcp_socket socket = {.inode = message->idiag_inode,
                                .local = endpoint_make(id->idiag_src, ipv6, ntohs(id->idiag_sport)),
                                .remote =
                                    endpoint_make(id->idiag_dst, ipv6, ntohs(id->idiag_dport)),
                                .interface = id->idiag_if,
                                .state = message->idiag_state,
                                .unread = message->idiag_rqueue,
                                .unacked = message->idiag_wqueue};
    tcp_socket_finish(&socket, message->idiag_timer, message->idiag_retrans);
    struct attributes attributes = {0};
    mnl_attr_parse(reply, sizeof *message, keep_attribute, &attributes);
    struct tcp_info info = {0};
    copy_attribute(attributes.at[INET_DIAG_INFO], &info, sizeof info);
    /* Linux 4.19 has all the members that are used. */
    if (attributes.at[INET_DIAG_INFO].len > offsetof(struct tcp_info, tcpi_bytes_sent))
        add_flows(&socket, &info);
    listing->visit(listing->context, &socket);
    return MNL_CB_OK;
}

static bool query_tcp(struct socket_diag *diag, struct inet_diag_req_v2 request, bool dump,
                      struct tcp_listing listing)
{
    request.sdiag_protocol = IPPROTO_TCP;
    request.idiag_ext = 1 << (INET_DIAG_INFO - 1);
    return run_query(diag, (struct query){.request = &request,
                                          .size = sizeof request,
                                          .dump = dump,
                                          .take = take_tcp,
                                          .context = &listing});
}

bool socket_diag_list_tcp(struct socket_diag *diag, bool connections, tcp_visitor *visit,
                          void *context)
{
    struct inet_diag_req_v2 request = {.sdiag_family = AF_INET, .idiag_states = 1 << LISTEN};
    if (connections)
        request.idiag_states |=
            1 << ESTABLISHED | 1 << SYN_SENT | 1 << FIN_WAIT1 | 1 << FIN_WAIT2 | 1 << CLOSE_WAIT;
    struct tcp_listing listing = {.visit = visit, .context = context};
    if (!query_tcp(diag, request, true, listing))
        return false;
    request.sdiag_family = AF_INET6;
    return query_tcp(diag, request, true, listing);
}

static void keep_tcp(void *kept, const struct tcp_socket *socket)
{
    *(struct tcp_socket *)kept = *socket;
}

/* A query for IPv4 also finds an IPv6 socket with mapped addresses. */
static bool find_connection(struct socket_diag *diag, const struct endpoint *local,
                            const struct endpoint *remote, uint32_t interface,
                            struct tcp_socket *found)
{
    bool ipv4 = endpoint_is_ipv4(remote);
    struct inet_diag_req_v2 request = {
        .sdiag_family = ipv4 ? AF_INET : AF_INET6,
        .id = {.idiag_sport = htons(local->port),
               .idiag_dport = htons(remote->port),
               .idiag_if = interface,
               .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
    size_t first = ipv4 ? 3 : 0, size = sizeof local->address - first * sizeof(uint32_t);
    memcpy(request.id.idiag_src, &local->address[first], size);
    memcpy(request.id.idiag_dst, &remote->address[first], size);
    *found = (struct tcp_socket){0};
    /* Where there is no such connection, the kernel gives the port's listener. */
    return query_tcp(diag, request, false, (struct tcp_listing){keep_tcp, found}) &&
           found->state != LISTEN;
}

bool socket_diag_refresh_tcp(struct socket_diag *diag, struct tcp_socket *socket)
{
    struct tcp_socket found;
    if (!find_connection(diag, &socket->local, &socket->remote, socket->interface, &found) ||
        found.inode != socket->inode)
        return false;
    *socket = found;
    return true;
}

bool socket_diag_tcp_peer(struct socket_diag *diag, const struct tcp_socket *socket,
                          struct tcp_socket *peer)
{
    return find_connection(diag, &socket->remote, &socket->local, socket->interface, peer);
}

/* An abstract name begins with a NUL, which is shown as "@". */
static void format_unix_name(struct attribute attribute, char name[SOCKET_NAME_SIZE])
{
    const char *bytes = attribute.data;
    int len = (int)attribute.len;
    if (!len)
        *name = '\0';
    else if (*bytes)
        snprintf(name, SOCKET_NAME_SIZE, "%.*s", len, bytes);
    else
        snprintf(name, SOCKET_NAME_SIZE, "@%.*s", len - 1, bytes + 1);
}

struct unix_listing {
    unix_visitor *visit;
    void *context;
};

static int take_unix(const struct nlmsghdr *reply, void *context)
{
    const struct unix_listing *listing = context;
    const struct unix_diag_msg *message = mnl_nlmsg_get_payload(reply);
    struct attributes attributes = {0};
    mnl_attr_parse(reply, sizeof *message, keep_attribute, &attributes);
    uint32_t peer = 0;
    uint8_t shutdown = 0;
    struct unix_diag_rqlen queues = {0};
    copy_attribute(attributes.at[UNIX_DIAG_PEER], &peer, sizeof peer);
    copy_attribute(attributes.at[UNIX_DIAG_SHUTDOWN], &shutdown, sizeof shutdown);
    copy_attribute(attributes.at[UNIX_DIAG_RQLEN], &queues, sizeof queues);
    enum { BOTH_WAYS = 3 }; /* as when the peer has closed */
    struct unix_socket socket = {.inode = message->udiag_ino,
                                 .peer = peer,
                                 .stream = message->udiag_type != SOCK_DGRAM,
                                 .listening = message->udiag_state == LISTEN,
                                 .connected =
                                     message->udiag_state == ESTABLISHED && shutdown != BOTH_WAYS,
                                 .unread = queues.udiag_rqueue,
                                 .unread_by_peer = queues.udiag_wqueue};
    format_unix_name(attributes.at[UNIX_DIAG_NAME], socket.name);
    listing->visit(listing->context, &socket);
    return MNL_CB_OK;
}

/* With the inode 0, it lists them all. */
static bool query_unix(struct socket_diag *diag, uint64_t inode, struct unix_listing listing)
{
    struct unix_diag_req request = {.sdiag_family = AF_UNIX,
                                    .udiag_states = ~0U,
                                    .udiag_ino = (uint32_t)inode,
                                    .udiag_show =
                                        UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN,
                                    .udiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
    return run_query(diag, (struct query){.request = &request,
                                          .size = sizeof request,
                                          .dump = !inode,
                                          .take = take_unix,
                                          .context = &listing});
}

bool socket_diag_list_unix(struct socket_diag *diag, unix_visitor *visit, void *context)
{
    return query_unix(diag, 0, (struct unix_listing){visit, context});
}

static void keep_unix(void *kept, const struct unix_socket *socket)
{
    *(struct unix_socket *)kept = *socket;
}

bool socket_diag_find_unix(struct socket_diag *diag, uint64_t inode, struct unix_socket *socket)
{
    return inode && query_unix(diag, inode, (struct unix_listing){keep_unix, socket});
}

struct queue_search {
    uint32_t client;
    char *name;
};

static int search_queue(const struct nlmsghdr *reply, void *context)
{
    const struct queue_search *search = context;
    struct attributes attributes = {0};
    mnl_attr_parse(reply, sizeof(struct unix_diag_msg), keep_attribute, &attributes);
    const uint32_t *clients = attributes.at[UNIX_DIAG_ICONS].data;
    for (size_t i = 0; i < attributes.at[UNIX_DIAG_ICONS].len / sizeof *clients; i++)
        if (clients[i] == search->client)
            format_unix_name(attributes.at[UNIX_DIAG_NAME], search->name);
    return MNL_CB_OK;
}

void socket_diag_unix_peer_name(struct socket_diag *diag, const struct unix_socket *socket,
                                char name[SOCKET_NAME_SIZE])
{
    struct unix_socket peer = {0};
    socket_diag_find_unix(diag, socket->peer, &peer);
    memcpy(name, peer.name, sizeof peer.name);
    if (socket->peer || !socket->stream || !socket->connected)
        return;
    struct unix_diag_req request = {.sdiag_family = AF_UNIX,
                                    .udiag_states = 1 << LISTEN,
                                    .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_ICONS};
    struct queue_search search = {.client = (uint32_t)socket->inode, .name = name};
    run_query(diag, (struct query){.request = &request,
                                   .size = sizeof request,
                                   .dump = true,
                                   .take = search_queue,
                                   .context = &search});
}
