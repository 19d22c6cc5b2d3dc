/* Clients of a message bus or a display. They wait for its next event on a Unix socket, whose
 * queues cannot tell that from a wait for a reply. */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules desktop_rules = {
    .name = "D-Bus, X11 and Wayland",
    .frame_rules = FRAME_RULES(
        {WAIT_SERVER_EVENT, "*!@(dbus_connection_read_write?(_dispatch)|sd_bus_wait|xcb_wait_for_event|wl_display_dispatch?(_queue))",
         .from = WAIT_SERVER_REPLY, .direct = true},
        /* libdbus's functions for a message and for a pending reply both jump to one with no name. */
        {WAIT_SOCKET_READ, "libdbus-1.so*!", "!(libdbus-1.so*|)", .from = WAIT_SERVER_REPLY}),
    .modules = NAMES("libdbus-1.so*", "libxcb.so*", "libwayland-client.so*"),
};
/* clang-format on */
