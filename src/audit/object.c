#include "audit/object.h"

#include "audit/process.h"

#include <errno.h>

uintptr_t object_entry(const struct link_map *map, int64_t tag)
{
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag) {
            return entry->d_un.d_val;
        }
    }
    return 0;
}

/* The loader has added the object's base to these entries, unless it could not write to them. */
static void *table(const struct link_map *map, int64_t tag)
{
    const uintptr_t address = object_entry(map, tag);
    return (void *)(address && address < map->l_addr ? address + map->l_addr : address);
}

const char *object_run_path(const struct link_map *map)
{
    const uintptr_t offset = object_entry(map, DT_RUNPATH) ?: object_entry(map, DT_RPATH);
    return offset ? (const char *)table(map, DT_STRTAB) + offset : "";
}

/* The beginning of a DT_GNU_HASH table. A Bloom filter, the buckets and the chains follow. */
typedef struct {
    uint32_t buckets;
    uint32_t first_symbol;
    uint32_t filter_words;
    uint32_t filter_shift;
} gnu_hash;

/* Some consecutive entries of the symbol table. */
typedef struct {
    uint32_t first;
    uint32_t end;
} symbol_range;

static symbol_range bucket_range(const gnu_hash *hashes, uint32_t bucket)
{
    const uint32_t *buckets =
        (const void *)((const uintptr_t *)(hashes + 1) + hashes->filter_words);
    const uint32_t *chains = buckets + hashes->buckets;
    symbol_range range = {buckets[bucket], buckets[bucket]};
    for (bool is_last = range.first == 0; !is_last; range.end++) {
        is_last = chains[range.end - hashes->first_symbol] & 1;
    }
    return range;
}

/* The symbols among which a name would be defined. With no name, all that are defined. */
static symbol_range candidates(const struct link_map *map, const char *name)
{
    const gnu_hash *hashes = table(map, DT_GNU_HASH);
    if (!hashes || !hashes->buckets) {
        const uint32_t *old_hashes = table(map, DT_HASH);
        return (symbol_range){0, old_hashes ? old_hashes[1] : 0};
    }
    if (name) {
        uint32_t hash = 5381;
        for (const char *letter = name; *letter; letter++) {
            hash = hash * 33 + (unsigned char)*letter;
        }
        return bucket_range(hashes, hash % hashes->buckets);
    }
    symbol_range all = {hashes->first_symbol, 0};
    for (uint32_t bucket = hashes->buckets; bucket > 0 && !all.end; bucket--) {
        all.end = bucket_range(hashes, bucket - 1).end;
    }
    return all;
}

elf_symbol *object_symbol(const struct link_map *map, const char *name)
{
    elf_symbol *symbols = table(map, DT_SYMTAB);
    const char *names = table(map, DT_STRTAB);
    const symbol_range range = candidates(map, name);
    for (uint32_t index = range.first; index < range.end; index++) {
        elf_symbol *symbol = &symbols[index];
        if (symbol->st_shndx != SHN_UNDEF && equal(names + symbol->st_name, name)) {
            return symbol;
        }
    }
    return NULL;
}

static bool matches(const char *name, const char *prefix, const char *part)
{
    return after(name, prefix) && after_last(name, part);
}

bool object_needs(const struct link_map *map, const char *prefix, const char *part)
{
    const char *names = table(map, DT_STRTAB);
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_NEEDED && matches(names + entry->d_un.d_val, prefix, part)) {
            return true;
        }
    }
    return false;
}

bool object_imports(const struct link_map *map, const char *prefix, const char *part)
{
    const elf_symbol *symbols = table(map, DT_SYMTAB);
    const char *names = table(map, DT_STRTAB);
    const symbol_range hashed = candidates(map, NULL);
    for (uint32_t index = 0; index < hashed.first || index < hashed.end; index++) {
        if (symbols[index].st_shndx == SHN_UNDEF &&
            matches(names + symbols[index].st_name, prefix, part)) {
            return true;
        }
    }
    return false;
}

bool object_exports_tls(const struct link_map *map)
{
    const elf_symbol *symbols = table(map, DT_SYMTAB);
    const symbol_range range = candidates(map, NULL);
    for (uint32_t index = range.first; index < range.end; index++) {
        if (symbols[index].st_shndx != SHN_UNDEF &&
            ELF64_ST_TYPE(symbols[index].st_info) == STT_TLS) {
            return true;
        }
    }
    return false;
}

/* Nearly every library is linked at address 0, and so has its headers at its base. Linux tells
 * whether that can be read, when it is given it as a path. */
static const ElfW(Ehdr) * header_of(const struct link_map *map)
{
    const ElfW(Ehdr) *header = (const void *)map->l_addr;
    const bool readable = header && system_call(SYS_faccessat, -1, map->l_addr, 0) != -EFAULT;
    return readable && after((const char *)header->e_ident, ELFMAG) &&
                   header->e_phoff == sizeof *header
               ? header
               : NULL;
}

const elf_segment *object_segment(const struct link_map *map, unsigned type, const void *address)
{
    const ElfW(Ehdr) *header = header_of(map);
    if (!header) {
        return NULL;
    }
    const elf_segment *segments = (const void *)(header + 1);
    for (const elf_segment *segment = segments; segment < segments + header->e_phnum; segment++) {
        const uintptr_t offset = (uintptr_t)address - map->l_addr - segment->p_vaddr;
        if (segment->p_type == type && (!address || offset < segment->p_memsz)) {
            return segment;
        }
    }
    return NULL;
}
