/* libweft_audit.so, which the dynamic loader consults in every process that has it in LD_AUDIT: see
 * rtld-audit(7). Nothing else outranks a binary's RPATH and also sees what Python loads later, and
 * a process that asks for no MPI library gets none. */
#include "audit/f08.h"
#include "audit/foreign.h"
#include "audit/replace.h"
#include "audit/static_tls.h"

#define EXPORT __attribute__((visibility("default")))

/* Whether the loader is still loading what the program was linked with. */
static bool is_starting = true;

EXPORT unsigned la_version(unsigned version)
{
    (void)version;
    return 1;
}

/* Only the name that was asked for is replaced. If a path that the loader is trying were, it would
 * still take $ORIGIN from that path. An object's cookie begins as its link map. */
// NOLINTNEXTLINE(readability-non-const-parameter): link.h declares it.
EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag)
{
    return (char *)(flag == LA_SER_ORIG ? replace_library(name, (struct link_map *)*cookie) : name);
}

// NOLINTNEXTLINE(readability-non-const-parameter): link.h declares it.
EXPORT unsigned la_objopen(struct link_map *map, Lmid_t lmid, uintptr_t *cookie)
{
    (void)lmid, (void)cookie;
    if (is_starting) {
        reserve_static_tls(map);
    }
    refuse_if_foreign(map);
    explain_if_f08(map);
    return 0;
}

// NOLINTNEXTLINE(readability-non-const-parameter): link.h declares it.
EXPORT void la_activity(uintptr_t *cookie, unsigned flag)
{
    (void)cookie;
    is_starting &= flag != LA_ACT_CONSISTENT;
}
