#include "transport/ucx/interfaces.h"

#include <fnmatch.h>
#include <glob.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    MOST_DEVICES = 64, /* UCX aborts on a longer list. */
    LONGEST_PATH = 128,
};

typedef enum {
    LOOPBACK,
    LINK,
    OPEN_BRIDGE,   /* is known to lead out of the host */
    CLOSED_BRIDGE, /* may be private, unless the host is itself a container */
} device_kind;

typedef struct {
    const char *name;
    device_kind kind;
} device;

/* Whether a bridge's port is one that containers and virtual machines are plugged into. */
static bool is_for_guests(const char *port)
{
    struct ethtool_drvinfo about = {.cmd = ETHTOOL_GDRVINFO};
    struct ifreq request = {.ifr_data = (void *)&about};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", port);
    const int any_socket = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (any_socket < 0) {
        return false;
    }
    const bool known = ioctl(any_socket, SIOCETHTOOL, &request) == 0;
    close(any_socket);
    return known && (strcmp(about.driver, "veth") == 0 || strcmp(about.driver, "tun") == 0 ||
                     strcmp(about.driver, "dummy") == 0);
}

static bool has_uplink(const char *bridge)
{
    char pattern[LONGEST_PATH];
    snprintf(pattern, sizeof pattern, "/sys/class/net/%s/brif/*", bridge);
    glob_t ports;
    const size_t count = glob(pattern, GLOB_NOSORT, NULL, &ports) == 0 ? ports.gl_pathc : 0;
    bool found = false;
    for (size_t i = 0; i < count && !found; i++) {
        found = !is_for_guests(strrchr(ports.gl_pathv[i], '/') + 1);
    }
    globfree(&ports);
    return found;
}

static bool has_default_route(const char *name)
{
    FILE *routes = fopen("/proc/net/route", "re");
    if (!routes) {
        return false;
    }
    bool found = false;
    char through[32];
    char destination[32];
    while (!found && fscanf(routes, "%31s %31s%*[^\n]", through, destination) == 2) {
        found = strcmp(through, name) == 0 && strcmp(destination, "00000000") == 0;
    }
    fclose(routes);
    return found;
}

static device_kind kind_of(const struct ifaddrs *entry)
{
    if (entry->ifa_flags & IFF_LOOPBACK) {
        return LOOPBACK;
    }
    char path[LONGEST_PATH];
    snprintf(path, sizeof path, "/sys/class/net/%s/bridge", entry->ifa_name);
    if (access(path, F_OK) != 0) {
        return LINK;
    }
    return has_uplink(entry->ifa_name) || has_default_route(entry->ifa_name) ? OPEN_BRIDGE
                                                                             : CLOSED_BRIDGE;
}

/* Whether UCX's TCP transport would use an address. A name with a colon is an alias. */
static bool is_usable(const struct ifaddrs *entry)
{
    const unsigned running = IFF_UP | IFF_RUNNING;
    if (!entry->ifa_addr || (entry->ifa_flags & running) != running ||
        strchr(entry->ifa_name, ':')) {
        return false;
    }
    if (entry->ifa_addr->sa_family == AF_INET6) {
        const struct in6_addr *address = &((struct sockaddr_in6 *)entry->ifa_addr)->sin6_addr;
        return !IN6_IS_ADDR_LINKLOCAL(address) && !IN6_IS_ADDR_LOOPBACK(address);
    }
    return entry->ifa_addr->sa_family == AF_INET;
}

/* Gives each device once, and returns how many there are. `found` has room for every entry. */
static size_t find_devices(const struct ifaddrs *entries, device *found)
{
    size_t count = 0;
    for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next) {
        bool is_new = is_usable(entry);
        for (size_t i = 0; i < count && is_new; i++) {
            is_new = strcmp(found[i].name, entry->ifa_name) != 0;
        }
        if (is_new) {
            found[count++] = (device){entry->ifa_name, kind_of(entry)};
        }
    }
    return count;
}

static bool has_kind(const device *devices, size_t count, device_kind kind)
{
    for (size_t i = 0; i < count; i++) {
        if (devices[i].kind == kind) {
            return true;
        }
    }
    return false;
}

/* The names that Docker, libvirt, Kubernetes, Podman, LXC, LXD and Incus give their bridges. */
static bool has_private_name(const char *bridge)
{
    static const char *const patterns[] = {"docker*", "br-????????????", "virbr*",  "cni*",
                                           "podman*", "lx[cd]br*",       "incusbr*"};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
        if (fnmatch(patterns[i], bridge, 0) == 0) {
            return true;
        }
    }
    return false;
}

/* A host with no other way out must have one through a closed bridge, and only names tell which. */
static size_t name_interfaces(const device *devices, size_t count, FILE *list)
{
    const bool has_way_out =
        has_kind(devices, count, LINK) || has_kind(devices, count, OPEN_BRIDGE);
    size_t named = 0;
    for (const device *next = devices; next < devices + count; next++) {
        if (next->kind != CLOSED_BRIDGE || !(has_way_out || has_private_name(next->name))) {
            fprintf(list, ",%s", next->name);
            named++;
        }
    }
    return named;
}

static size_t name_rdma_ports(FILE *list)
{
    glob_t ports;
    const size_t count =
        glob("/sys/class/infiniband/*/ports/*", 0, NULL, &ports) == 0 ? ports.gl_pathc : 0;
    for (size_t i = 0; i < count; i++) {
        const char *card = ports.gl_pathv[i] + strlen("/sys/class/infiniband/");
        fprintf(list, ",%.*s:%s", (int)strcspn(card, "/"), card, strrchr(card, '/') + 1);
    }
    globfree(&ports);
    return count;
}

static char *list_of(const device *devices, size_t count)
{
    char *text = NULL;
    size_t length;
    FILE *list = open_memstream(&text, &length);
    if (!list) {
        return NULL;
    }
    const size_t named = name_interfaces(devices, count, list) + name_rdma_ports(list);
    if (fclose(list) != 0 || named == 0 || named > MOST_DEVICES) {
        free(text);
        return NULL;
    }
    return memmove(text, text + 1, length); /* without the first comma */
}

char *weft_ucx_list_devices(void)
{
    struct ifaddrs *entries;
    if (getifaddrs(&entries) != 0) {
        return NULL;
    }
    size_t most = 1;
    for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next) {
        most++;
    }
    device *devices = calloc(most, sizeof *devices);
    const size_t count = devices ? find_devices(entries, devices) : 0;
    const bool has_bridge =
        has_kind(devices, count, OPEN_BRIDGE) || has_kind(devices, count, CLOSED_BRIDGE);
    char *list = has_bridge ? list_of(devices, count) : NULL;
    free(devices);
    freeifaddrs(entries);
    return list;
}
