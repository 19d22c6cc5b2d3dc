/* The sockets of the test's own process. */
#include "unit.h"

#include "collect/socket_set.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static enum socket_protocol protocol_when_added(struct socket_set *set, struct socket_fd listed)
{
    socket_set_begin(set);
    socket_set_add(set, getpid(), listed);
    const struct tracked_socket *tracked = map_get(&set->sockets, listed.inode);
    return tracked->protocol;
}

TEST(a_descriptor_that_was_reused_since_the_listing_is_not_queried)
{
    int tcp = socket(AF_INET, SOCK_STREAM, 0), local = socket(AF_UNIX, SOCK_STREAM, 0);
    struct stat status;
    assert_int_equal(fstat(tcp, &status), 0);
    struct socket_fd listed = {.inode = status.st_ino, .fd = local};
    struct socket_set *set = socket_set_new(getpid());
    assert_int_equal(protocol_when_added(set, listed), PROTOCOL_UNKNOWN);
    listed.fd = tcp;
    assert_int_equal(protocol_when_added(set, listed), PROTOCOL_TCP);
    socket_set_free(set);
    close(tcp);
    close(local);
}
