// Unpacks images. A fatbin is a header and a sequence of entries, each a header and a payload; the
// layouts below are those that nvcc 12 and 13 write.
#include "ptx/image.h"

#include "ptx/cubin_lines.h"
#include "ptx/limit.h"

#include <elf.h>
#include <gelf.h>
#include <lz4.h>
#include <zstd.h>

#define FATBIN_MAGIC 0xba55ed50U
#define WRAPPER_MAGIC 0x466243b1U

enum { WRAPPER_OF_LINK = 2 };
enum { ENTRY_PTX = 1, ENTRY_CUBIN = 2 };
enum {
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_ARCHITECTURE = 0x100000,
    FLAG_FAMILY = 0x200000
};

typedef struct {
    uint32_t magic, version;
    const void *fatbin;
    const void *const *inputs; // of a device link; NULL-terminated
} Wrapper;

typedef struct {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t size;
} FatbinHeader;

typedef struct {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t padded_size;
    uint32_t compressed_size, options_offset;
    uint16_t minor, major;
    uint32_t target, name_offset, name_size;
    uint64_t flags, reserved, unpacked_size;
} EntryHeader;

typedef struct {
    EntryHeader header;
    const char *payload;
} Entry;

// The headers come last in a cubin, so they tell its size.
size_t image_cubin_size(const void *image)
{
    if (strncmp(image, ELFMAG, SELFMAG) != 0)
        return 0;
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    return MAX(header.e_shoff + (size_t)header.e_shnum * header.e_shentsize,
               header.e_phoff + (size_t)header.e_phnum * header.e_phentsize);
}

static Section find_section(Elf *elf, size_t names, const char *wanted)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header; // a copy, as the image may be misaligned
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        const Elf_Data *data =
            name && strcmp(name, wanted) == 0 ? elf_rawdata(section, NULL) : NULL;
        if (data && data->d_buf)
            return (Section){data->d_buf, data->d_size};
    }
    return (Section){0};
}

static ImageStatus from_cubin(const void *image, size_t size, char **text)
{
    elf_version(EV_CURRENT);
    Elf *elf =
        elf_memory((char *)image, size == IMAGE_SIZE_UNKNOWN ? image_cubin_size(image) : size);
    size_t names = 0;
    if (!elf || elf_getshdrstrndx(elf, &names)) {
        elf_end(elf);
        return IMAGE_INVALID;
    }
    CubinSections sections = {
        .text = find_section(elf, names, ".nv_debug_ptx_txt"),
        .ptx_lines = find_section(elf, names, ".nv_debug_line_sass"),
        .source_lines = find_section(elf, names, ".debug_line"),
        .names = find_section(elf, names, ".debug_str"),
    };
    if (sections.text.bytes)
        *text = cubin_lines_restore(&sections);
    elf_end(elf);
    return sections.text.bytes ? IMAGE_OK : IMAGE_WITHOUT_PTX;
}

static bool is_packed(const EntryHeader *header)
{
    return header->flags & (FLAG_LZ4 | FLAG_ZSTD);
}

// The payload with a zero byte after it, or NULL if it is damaged.
static char *unpack(const Entry *entry, size_t size)
{
    const EntryHeader *header = &entry->header;
    if (is_packed(header) && header->compressed_size > MIN(header->padded_size, INT32_MAX))
        return NULL;

    char *bytes = must_allocate(size + 1);
    bool is_whole = true;
    if (header->flags & FLAG_ZSTD)
        is_whole = ZSTD_decompress(bytes, size, entry->payload, header->compressed_size) == size;
    else if (header->flags & FLAG_LZ4)
        is_whole = LZ4_decompress_safe(entry->payload, bytes, (int)header->compressed_size,
                                       (int)size) == (int)size;
    else
        memcpy(bytes, entry->payload, size);
    if (is_whole)
        return bytes;
    free(bytes);
    return NULL;
}

static ImageStatus from_entry(const Entry *entry, char **text)
{
    const EntryHeader *header = &entry->header;
    size_t size = is_packed(header) ? header->unpacked_size : header->padded_size;
    if (size > LARGEST_TEXT)
        return IMAGE_TOO_LARGE;
    char *bytes = unpack(entry, size);
    if (!bytes)
        return IMAGE_INVALID;
    if (header->kind == ENTRY_PTX) {
        *text = bytes;
        return IMAGE_OK;
    }
    ImageStatus status = from_cubin(bytes, size, text);
    free(bytes);
    return status;
}

static Target target_of(const EntryHeader *entry)
{
    return (Target){entry->target,
                    {entry->flags & FLAG_ARCHITECTURE ? 'a'
                     : entry->flags & FLAG_FAMILY     ? 'f'
                                                      : 0}};
}

// Adds the entries of PTX and of machine code to an stb_ds array.
static ImageStatus list_entries(const char *image, size_t size, Entry **entries)
{
    FatbinHeader header;
    if (size < sizeof header)
        return IMAGE_INVALID;
    memcpy(&header, image, sizeof header);
    if (header.header_size > size || header.size > size - header.header_size)
        return IMAGE_INVALID;

    const char *at = image + header.header_size;
    for (uint64_t left = header.size; left >= sizeof(EntryHeader);) {
        EntryHeader entry;
        memcpy(&entry, at, sizeof entry);
        if (entry.header_size < sizeof entry || entry.header_size > left ||
            entry.padded_size > left - entry.header_size)
            return IMAGE_INVALID;
        if (entry.kind == ENTRY_PTX || entry.kind == ENTRY_CUBIN)
            arrput(*entries, ((Entry){entry, at + entry.header_size}));
        at += entry.header_size + entry.padded_size;
        left -= entry.header_size + entry.padded_size;
    }
    return header.size ? IMAGE_OK : IMAGE_EMPTY;
}

// Higher is better. For one target, PTX beats the copy inside a cubin, whose line numbers have
// gaps.
static int64_t rank(const Entry *entry, uint32_t capability)
{
    if (!entry)
        return INT64_MIN;
    Target target = target_of(&entry->header);
    bool runs = capability == IMAGE_ANY_DEVICE || target_runs_on(target, capability);
    int64_t closeness = runs ? target.number : -(int64_t)target.number;
    int64_t specificity = *target.suffix == 'a' ? 2 : *target.suffix == 'f';
    return 8 * closeness + 2 * specificity + (entry->header.kind == ENTRY_PTX);
}

static ImageStatus from_fatbin(const char *image, size_t size, uint32_t capability, char **text)
{
    Entry *entries = NULL;
    ImageStatus status = list_entries(image, size, &entries);
    const Entry *ptx = NULL, *cubin = NULL;
    FOR_EACH (entry, entries) {
        const Entry **best = entry->header.kind == ENTRY_PTX ? &ptx : &cubin;
        if (rank(entry, capability) > rank(*best, capability))
            *best = entry;
    }
    if (status == IMAGE_OK) {
        bool is_cubin_closer = rank(cubin, capability) > rank(ptx, capability);
        status = is_cubin_closer ? from_entry(cubin, text) : IMAGE_WITHOUT_PTX;
        if (status != IMAGE_OK && ptx)
            status = from_entry(ptx, text);
    }
    arrfree(entries);
    return status;
}

static bool has_magic(const void *image, size_t size, uint32_t magic)
{
    // strncmp stops at the end of a text that is shorter than the magic.
    return size >= sizeof magic && strncmp(image, (const char *)&magic, sizeof magic) == 0;
}

const void **image_parts(const void *image)
{
    const Wrapper *wrapper = has_magic(image, IMAGE_SIZE_UNKNOWN, WRAPPER_MAGIC) ? image : NULL;
    const void **parts = NULL;
    if (!wrapper || wrapper->version != WRAPPER_OF_LINK)
        arrput(parts, wrapper ? wrapper->fatbin : image);
    else
        for (const void *const *input = wrapper->inputs; *input; input++)
            arrput(parts, *input);
    return parts;
}

static const void *unwrapped(const void *image, size_t size)
{
    bool is_wrapper = size == IMAGE_SIZE_UNKNOWN && has_magic(image, size, WRAPPER_MAGIC);
    return is_wrapper ? ((const Wrapper *)image)->fatbin : image;
}

ImageStatus image_extract_ptx(const void *image, size_t size, uint32_t target, char **text)
{
    image = unwrapped(image, size);
    if (has_magic(image, size, FATBIN_MAGIC))
        return from_fatbin(image, size, target, text);
    if (size >= sizeof(Elf64_Ehdr) && strncmp(image, ELFMAG, SELFMAG) == 0)
        return from_cubin(image, size, text);

    size_t length = size == IMAGE_SIZE_UNKNOWN ? strlen(image) : strnlen(image, size);
    if (!memmem(image, length, ".version", strlen(".version")))
        return IMAGE_INVALID;
    *text = memcpy(must_allocate(length + 1), image, length);
    return IMAGE_OK;
}

static Target target_in(const char *text)
{
    for (const char *at = text; (at = strstr(at, ".target"));) {
        at += strlen(".target");
        Target target = target_named(at + strspn(at, " \t"));
        if (target.number)
            return target;
    }
    return (Target){0};
}

ImageCode *image_list_code(const void *image, size_t size)
{
    ImageCode *codes = NULL;
    Entry *entries = NULL;
    char *text = NULL;
    image = unwrapped(image, size);
    if (has_magic(image, size, FATBIN_MAGIC))
        list_entries(image, size, &entries);
    else if (image_extract_ptx(image, size, 0, &text) == IMAGE_OK)
        arrput(codes, ((ImageCode){target_in(text), .is_ptx = true}));
    FOR_EACH (entry, entries)
        arrput(codes, ((ImageCode){target_of(&entry->header), entry->header.kind == ENTRY_PTX}));
    arrfree(entries);
    free(text);
    return codes;
}
