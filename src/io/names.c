#include "io/names.h"

#include "base/base.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

const char *weft_name_without_prefix(const char *name)
{
    /* ROMIO too takes the prefixes only in lower case. */
    static const char *const prefixes[] = {
        "daos:",  "gpfs:",    "ime:",    "lustre:", "nfs:", "panfs:",
        "pvfs2:", "quobyte:", "testfs:", "ufs:",    "xfs:"};
    for (size_t i = 0; i < weft_length_of(prefixes); i++) {
        const size_t length = strlen(prefixes[i]);
        if (strncmp(name, prefixes[i], length) == 0) {
            return name + length;
        }
    }
    return name;
}

/* The folder in which the name that begins at `name`, a part of `path`, is looked up. */
static const char *folder_of(const char *path, const char *name, char folder[PATH_MAX])
{
    snprintf(folder, PATH_MAX, "%.*s.", (int)(name - path), path);
    return folder;
}

bool weft_name_revalidate(const char *path)
{
    char folder[PATH_MAX];
    const char *slash = strrchr(path, '/');
    struct statfs system;
    if (statfs(folder_of(path, slash ? slash + 1 : path, folder), &system) == 0 &&
        system.f_type != NFS_SUPER_MAGIC) {
        return false;
    }
    /* The client trusts a folder's names until it sees that the folder has changed. */
    for (const char *name = path + strspn(path, "/"); *name; name += strspn(name, "/")) {
        struct statx about;
        if (statx(AT_FDCWD, folder_of(path, name, folder), AT_STATX_FORCE_SYNC, STATX_MTIME,
                  &about) < 0) {
            break;
        }
        name += strcspn(name, "/");
    }
    return true;
}
