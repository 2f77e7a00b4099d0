/* The calls on info objects. */
#include "api/info.h"

#include "api/checks.h"
#include "api/work.h"

#include <stdio.h>
#include <string.h>

int weft_check_info_object(const char *name, MPI_Info handle, weft_info **info)
{
    if (handle == MPI_INFO_ENV) {
        return weft_environment_info(info);
    }
    *info = weft_lasting_object((uintptr_t)handle, WEFT_KIND_INFO);
    return WEFT_REQUIRE(*info, weft_bad_handle(name, handle, WEFT_KIND_INFO));
}

int weft_check_info(const char *name, MPI_Info handle, weft_info **info)
{
    *info = NULL;
    return handle == MPI_INFO_NULL ? MPI_SUCCESS : weft_check_info_object(name, handle, info);
}

int weft_check_info_key(const char *key)
{
    const size_t length = key ? strlen(key) : 0;
    return WEFT_REQUIRE(length > 0 && length < sizeof(weft_info_key),
                        weft_fail(MPI_ERR_INFO_KEY, "key has %zu characters. Pass from 1 to %zu.",
                                  length, sizeof(weft_info_key) - 1));
}

int weft_check_info_value(const char *value)
{
    WEFT_TRY(WEFT_REQUIRE(
        value, weft_fail(MPI_ERR_INFO_VALUE, "value is a null pointer. Pass a string.")));
    return WEFT_REQUIRE(strlen(value) < sizeof(weft_info_value),
                        weft_fail(MPI_ERR_INFO_VALUE, "value has %zu characters. Pass at most %zu.",
                                  strlen(value), sizeof(weft_info_value) - 1));
}

int weft_check_new_info(const char *name, const MPI_Info *place, uint32_t *handle)
{
    WEFT_TRY(weft_check_pointer(name, place));
    return weft_lasting_new(WEFT_KIND_INFO, NULL, handle);
}

MPI_Info weft_publish_info(uint32_t handle, weft_info *info)
{
    if (!info) {
        weft_lasting_free(handle);
        return MPI_INFO_NULL;
    }
    weft_lasting_set(handle, info);
    return (MPI_Info)(uintptr_t)handle;
}

int weft_api_info_free(weft_info *info, MPI_Info *handle)
{
    if (*handle == MPI_INFO_ENV) {
        return weft_cannot_free("MPI_INFO_ENV", MPI_ERR_INFO);
    }
    weft_lasting_free((uintptr_t)*handle);
    weft_info_free(info);
    *handle = MPI_INFO_NULL;
    return MPI_SUCCESS;
}

int weft_api_info_delete(weft_info *info, const char *key)
{
    return WEFT_REQUIRE(weft_info_delete(info, key),
                        weft_fail(MPI_ERR_INFO_NOKEY,
                                  "info has no key \"%s\". Delete only a key that is set.", key));
}

int weft_api_info_get_string(weft_info *info, const char *key, int *buflen, char *value, int *flag)
{
    WEFT_TRY(weft_check_natural("*buflen", *buflen, MPI_ERR_ARG));
    WEFT_TRY(weft_check_array("value", value, *buflen));
    weft_info_value found;
    *flag = weft_info_get(info, key, found);
    if (*flag) {
        *buflen = snprintf(value, *buflen, "%s", found) + 1;
    }
    return MPI_SUCCESS;
}

int weft_api_info_get(weft_info *info, const char *key, int valuelen, char *value, int *flag)
{
    int buflen = (int)weft_min(valuelen, MPI_MAX_INFO_VAL) + 1;
    return weft_api_info_get_string(info, key, &buflen, value, flag);
}

int weft_api_info_get_valuelen(weft_info *info, const char *key, int *valuelen, int *flag)
{
    weft_info_value found;
    *flag = weft_info_get(info, key, found);
    if (*flag) {
        *valuelen = (int)strlen(found);
    }
    return MPI_SUCCESS;
}

int weft_api_info_get_nthkey(weft_info *info, int n, char *key)
{
    return WEFT_REQUIRE(weft_info_key_at(info, n, key),
                        weft_fail(MPI_ERR_ARG,
                                  "n is %d, but info has %d keys. Pass a number below that, "
                                  "counting from 0.",
                                  n, weft_info_count(info)));
}
