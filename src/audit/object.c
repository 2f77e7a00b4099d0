#include "audit/object.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <string.h>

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
        if (symbol->st_shndx != SHN_UNDEF && strcmp(names + symbol->st_name, name) == 0) {
            return symbol;
        }
    }
    return NULL;
}

bool object_needs(const struct link_map *map, const char *pattern)
{
    const char *names = table(map, DT_STRTAB);
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_NEEDED && fnmatch(pattern, names + entry->d_un.d_val, 0) == 0) {
            return true;
        }
    }
    return false;
}

bool object_imports(const struct link_map *map, const char *pattern)
{
    const elf_symbol *symbols = table(map, DT_SYMTAB);
    const char *names = table(map, DT_STRTAB);
    const symbol_range hashed = candidates(map, NULL);
    for (uint32_t index = 0; index < hashed.first || index < hashed.end; index++) {
        if (symbols[index].st_shndx == SHN_UNDEF &&
            fnmatch(pattern, names + symbols[index].st_name, 0) == 0) {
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

const elf_segment *object_segment(const struct link_map *map, unsigned type, const void *address)
{
    Dl_info place;
    if (!dladdr(map->l_ld, &place) || memcmp(place.dli_fbase, ELFMAG, SELFMAG) != 0) {
        return NULL;
    }
    const ElfW(Ehdr) *header = place.dli_fbase;
    if (header->e_phoff != sizeof *header) { /* Old versions of patchelf move the table. */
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
