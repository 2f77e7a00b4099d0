/* weft-info: what this Weft can do, on this machine and in this environment. */
#include "base/error.h"
#include "base/settings.h"
#include "info/facts.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define USAGE "Usage: weft-info [--json | --help | --version]\n"

/* The flags are laid out as mpirun's are, since shell completion reads both. */
static const char help[] =
    USAGE "\n"
          "Prints Weft's version, transports and GPU support, this machine's topology, and the "
          "settings.\n"
          "\n"
          "Flags:\n"
          "  --json\n"
          "      Prints them as one JSON object.\n"
          "  --help, -h\n"
          "      Prints this text.\n"
          "  --version\n"
          "      Prints Weft's version.\n";

enum {
    STATUS_USAGE = 2
};

/* Returns the status with which mpirun would meet the settings. */
static int report(void (*print)(const facts *))
{
    print(facts_find());
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "weft-info: cannot write the report: %s.\n", strerror(errno));
        return EXIT_FAILURE;
    }
    weft_settings_warn(environ);
    const int error = weft_settings_load();
    if (error) {
        fprintf(stderr, "weft-info: %s\n", weft_error_message(error));
    }
    return error ? STATUS_USAGE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        return report(facts_print_text);
    }
    const char *flag = argv[1];
    if (strcmp(flag, "--help") == 0 || strcmp(flag, "-h") == 0) {
        fputs(help, stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(flag, "--version") == 0) {
        printf("Weft " WEFT_VERSION "\n");
        return EXIT_SUCCESS;
    }
    if (strcmp(flag, "--json") != 0) {
        fprintf(stderr, "weft-info: \"%s\" is not known. " USAGE, flag);
        return STATUS_USAGE;
    }
    if (argc > 2) {
        fprintf(stderr, "weft-info: \"%s\" cannot follow --json. " USAGE, argv[2]);
        return STATUS_USAGE;
    }
    return report(facts_print_json);
}
