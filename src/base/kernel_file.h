/* Reading the short files of /proc and /sys. */
#pragma once

typedef struct {
    char text[8192];
} weft_kernel_file;

/* As much as fits of the file whose path is made as printf would. Empty if it cannot be read. */
weft_kernel_file weft_kernel_file_read(const char *format, ...)
    __attribute__((format(printf, 1, 2)));
