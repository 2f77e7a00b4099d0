/* Reads a shared object that the loader has mapped but not yet relocated, when dlsym cannot be
 * used. */
#pragma once

#include <link.h>
#include <stdbool.h>

typedef ElfW(Sym) elf_symbol;
typedef ElfW(Phdr) elf_segment;

/* The value of an entry of its dynamic section, or 0. */
uintptr_t object_entry(const struct link_map *map, int64_t tag);

/* The folders that it names for its libraries, divided by colons. */
const char *object_run_path(const struct link_map *map);

/* Its definition of an exported name, or NULL. */
elf_symbol *object_symbol(const struct link_map *map, const char *name);

/* Whether it needs a library, or uses a symbol of another object, whose name begins with `prefix`
 * and has `part` in it. */
bool object_needs(const struct link_map *map, const char *prefix, const char *part);
bool object_imports(const struct link_map *map, const char *prefix, const char *part);

bool object_exports_tls(const struct link_map *map);

/* Its segment of this type, which holds `address` unless that is NULL; or NULL. */
const elf_segment *object_segment(const struct link_map *map, unsigned type, const void *address);
