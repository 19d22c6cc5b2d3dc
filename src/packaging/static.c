/* Replacements, in the static build, for functions that need shared libraries. A static C library
 * crashes if it loads another distribution's NSS modules, and there is no static libsystemd. The
 * linker's --wrap redirects the libraries' calls here. */
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void *__wrap_dlopen(const char *name, int flags);
struct passwd *__wrap_getpwuid(uid_t uid);
struct group *__wrap_getgrgid(gid_t gid);

/* For libnuma and libdebuginfod, which are optional. */
void *__wrap_dlopen(const char *name, int flags)
{
    return NULL;
}

/* A user who is not in the file shows as a number. */
struct passwd *__wrap_getpwuid(uid_t uid)
{
    FILE *file = fopen("/etc/passwd", "re");
    if (!file)
        return NULL;
    struct passwd *entry = NULL;
    while ((entry = fgetpwent(file)) && entry->pw_uid != uid)
        continue;
    fclose(file);
    return entry;
}

struct group *__wrap_getgrgid(gid_t gid)
{
    return NULL;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* libproc2 calls these only for items that threadtop never asks for. */
#define WITHOUT_SYSTEMD(name)                                                                      \
    int name(void);                                                                                \
    int name(void)                                                                                 \
    {                                                                                              \
        return -ENOSYS;                                                                            \
    }
WITHOUT_SYSTEMD(sd_pid_get_machine_name)
WITHOUT_SYSTEMD(sd_pid_get_owner_uid)
WITHOUT_SYSTEMD(sd_pid_get_session)
WITHOUT_SYSTEMD(sd_pid_get_slice)
WITHOUT_SYSTEMD(sd_pid_get_unit)
WITHOUT_SYSTEMD(sd_pid_get_user_unit)
WITHOUT_SYSTEMD(sd_session_get_seat)
