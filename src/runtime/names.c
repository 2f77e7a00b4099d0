#include "runtime/names.h"

#include "runtime/protocol.h"

#include <string.h>

int weft_name_fail_unknown(const char *service, int error_class)
{
    return weft_fail(error_class,
                     "\"%.200s\" is not published. Publish it first, from a job of the same "
                     "launcher; between launchers, pass the port's name itself.",
                     service);
}

int weft_name_fail_taken(const char *service)
{
    return weft_fail(MPI_ERR_SERVICE,
                     "\"%.200s\" is published already. Unpublish it, or use another name.",
                     service);
}

int weft_name_publish(const char *service, const char *port)
{
    return weft_launcher_protocol->publish_name(service, port);
}

int weft_name_lookup(const char *service, char port[MPI_MAX_PORT_NAME])
{
    return weft_launcher_protocol->lookup_name(service, MPI_ERR_NAME, port);
}

int weft_name_unpublish(const char *service, const char *port)
{
    char published[MPI_MAX_PORT_NAME];
    WEFT_TRY(weft_launcher_protocol->lookup_name(service, MPI_ERR_SERVICE, published));
    if (strcmp(published, port) != 0) {
        return weft_fail(MPI_ERR_SERVICE,
                         "\"%.200s\" is published with another port. Pass that port's name.",
                         service);
    }
    return weft_launcher_protocol->unpublish_name(service);
}
