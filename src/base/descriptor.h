/* File descriptors that the library keeps. */
#pragma once

#include <fcntl.h>
#include <unistd.h>

/* Moves a new descriptor, which may be -1, above the standard streams. The program may have closed
 * one of those, and still write to it. */
static inline int weft_descriptor_raised(int descriptor)
{
    if (descriptor < 0 || descriptor > STDERR_FILENO) {
        return descriptor;
    }
    const int raised = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return raised;
}
