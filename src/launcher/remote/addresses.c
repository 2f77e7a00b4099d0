#include "launcher/remote/addresses.h"

#include "launcher/quit.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <string.h>
#include <strings.h>
#include <sys/utsname.h>

static struct in_addr address_of(const struct sockaddr *socket)
{
    return ((const struct sockaddr_in *)socket)->sin_addr;
}

static bool is_own_address(struct in_addr address)
{
    static struct ifaddrs *interfaces;
    if (!interfaces && getifaddrs(&interfaces) < 0) {
        interfaces = NULL;
    }
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
        if (each->ifa_addr && each->ifa_addr->sa_family == AF_INET &&
            address_of(each->ifa_addr).s_addr == address.s_addr) {
            return true;
        }
    }
    return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool addresses_is_here(const char *name)
{
    struct in_addr address;
    if (inet_pton(AF_INET, name, &address) == 1) {
        return is_own_address(address);
    }
    struct utsname machine;
    uname(&machine);
    if (strcasecmp(name, "localhost") == 0 || strcasecmp(name, machine.nodename) == 0) {
        return true;
    }
    *strchrnul(machine.nodename, '.') = '\0';
    return strcasecmp(name, machine.nodename) == 0;
}

/* The host's lowest address, since a name server may give them in any order, or NULL if one of
 * them is this machine's. */
static const char *look_up(const host *entry)
{
    /* The resolver would take a stray number, such as 4, for the address 0.0.0.4. */
    struct in_addr address;
    if (inet_aton(entry->name, &address) && inet_pton(AF_INET, entry->name, &address) != 1) {
        hosts_refuse(entry, "\"%s\" is not a host's name or address. For slots, write NAME:SLOTS.",
                     entry->name);
    }
    const struct addrinfo wanted = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    const int error = getaddrinfo(entry->name, NULL, &wanted, &found);
    if (error) {
        hosts_refuse(entry,
                     "the host \"%s\" is unknown (%s). Check its spelling, add it to /etc/hosts, "
                     "or give its IPv4 address.",
                     entry->name, gai_strerror(error));
    }
    bool here = false;
    uint32_t lowest = UINT32_MAX;
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        here |= is_own_address(address_of(each->ai_addr));
        lowest = weft_min(lowest, ntohl(address_of(each->ai_addr).s_addr));
    }
    freeaddrinfo(found);
    return here ? NULL : format_text("%x", lowest);
}

host_list addresses_resolve(const host_list *list)
{
    host_list resolved = {0};
    host_list by_address = {0}; /* in step with `resolved` */
    for (int index = 0; index < list->count; index++) {
        host entry = list->hosts[index];
        const char *address = addresses_is_here(entry.name) ? NULL : look_up(&entry);
        if (!address) {
            address = entry.name = "localhost";
        }
        const host *known = hosts_find(&by_address, address);
        if (known && resolved.hosts) {
            entry.name = resolved.hosts[known - by_address.hosts].name;
        }
        list->hosts[index].resolved_name = entry.name;
        hosts_add(&by_address, (host){.name = address});
        hosts_add(&resolved, entry);
    }
    return resolved;
}
