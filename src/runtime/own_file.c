#include "runtime/own_file.h"

#include <dlfcn.h>

const char *weft_own_file(void)
{
    static const char inside;
    Dl_info library = {0};
    dladdr(&inside, &library);
    return library.dli_fname ? library.dli_fname : "";
}

void weft_own_file_stay_loaded(void)
{
    dlopen(weft_own_file(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}
