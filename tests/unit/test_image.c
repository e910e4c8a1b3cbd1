// Finding the PTX in images, which are built here byte by byte, and refusing damaged ones.
#include "ptx/image.h"
#include "ptx/line_table.h"
#include "unit.h"

#include <elf.h>
#include <lz4.h>
#include <zstd.h>

enum { PTX = 1, CUBIN = 2, LTO_IR = 8 };
enum { PLAIN = 0, LZ4 = 0x2000, ZSTD = 0x8000 };
enum { FATBIN_HEADER = 16, ENTRY_HEADER = 64, ROOM = 1024 };

static const char TEXT[] = ".version 8.0\n.target sm_80\n";

typedef struct {
    _Alignas(8) char bytes[ROOM];
    size_t size;
} Image;

static void put(Image *image, size_t offset, uint64_t value, size_t size)
{
    memcpy(image->bytes + offset, &value, size);
}

static Image empty_fatbin(void)
{
    Image image = {.size = FATBIN_HEADER};
    put(&image, 0, 0xba55ed50, 4);
    put(&image, 6, FATBIN_HEADER, 2);
    return image;
}

static void add_entry(Image *image, int kind, int target, int packing, const char *data,
                      size_t size)
{
    size_t at = image->size, room = ROOM - at - ENTRY_HEADER, packed = size;
    char *payload = image->bytes + at + ENTRY_HEADER;
    if (packing == ZSTD)
        packed = ZSTD_compress(payload, room, data, size, 1);
    else if (packing == LZ4)
        packed = LZ4_compress_default(data, payload, (int)size, (int)room);
    else
        memcpy(payload, data, size);
    put(image, at, kind, 2);
    put(image, at + 4, ENTRY_HEADER, 4);
    put(image, at + 8, ROUND_UP(packed, 8), 8);
    put(image, at + 16, packed, 4);
    put(image, at + 28, target, 4);
    put(image, at + 40, packing, 8);
    put(image, at + 56, size, 8);
    image->size += ENTRY_HEADER + ROUND_UP(packed, 8);
    put(image, 8, image->size - FATBIN_HEADER, 8);
}

// A cubin whose one section holds the lines of TEXT.
static Image cubin_with(const char *section)
{
    enum { NAMES = 64, LINES = 128, SECTIONS = 192 };
    Elf64_Shdr sections[] = {
        {0},
        {.sh_type = SHT_STRTAB, .sh_offset = NAMES, .sh_size = LINES - NAMES},
        {.sh_name = 1, .sh_type = SHT_PROGBITS, .sh_offset = LINES, .sh_size = sizeof TEXT - 1},
    };
    Elf64_Ehdr header = {.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                         .e_shoff = SECTIONS,
                         .e_shentsize = sizeof *sections,
                         .e_shnum = COUNT_OF(sections),
                         .e_shstrndx = 1};
    Image image = {.size = SECTIONS + sizeof sections};
    memcpy(image.bytes, &header, sizeof header);
    memcpy(image.bytes + NAMES + 1, section, strlen(section) + 1);
    for (size_t i = 0; TEXT[i]; i++)
        image.bytes[LINES + i] = TEXT[i] == '\n' ? '\0' : TEXT[i];
    memcpy(image.bytes + SECTIONS, sections, sizeof sections);
    return image;
}

static bool yields(const void *image, size_t size, uint32_t target, const char *expected)
{
    char *text = NULL;
    bool is_right =
        image_extract_ptx(image, size, target, &text) == IMAGE_OK && strcmp(text, expected) == 0;
    free(text);
    return is_right;
}

// From a buffer of just that length, so that a sanitizer sees any read beyond it.
static ImageStatus status_of(const char *bytes, size_t size)
{
    char *exact = memcpy(must_allocate(size), bytes, size), *text = NULL;
    ImageStatus status = image_extract_ptx(exact, size, 80, &text);
    EXPECT((status == IMAGE_OK) == (text != NULL));
    free(text);
    free(exact);
    return status;
}

static void test_text(void)
{
    EXPECT(yields(TEXT, IMAGE_SIZE_UNKNOWN, 80, TEXT));
    EXPECT(yields(TEXT, strlen(".version 8.0"), 80, ".version 8.0"));
    EXPECT(status_of("int main() {}", strlen("int main() {}")) == IMAGE_INVALID);
    EXPECT(status_of("", 0) == IMAGE_INVALID);
}

static void test_packing(int packing)
{
    Image image = empty_fatbin();
    add_entry(&image, PTX, 80, packing, TEXT, strlen(TEXT));
    EXPECT(yields(image.bytes, image.size, 80, TEXT));
    struct {
        uint32_t magic, version;
        const void *fatbin;
    } wrapper = {0x466243b1, 1, image.bytes};
    EXPECT(yields(&wrapper, IMAGE_SIZE_UNKNOWN, 80, TEXT));

    for (size_t size = 0; size < image.size; size++)
        EXPECT(status_of(image.bytes, size) == IMAGE_INVALID);
    put(&image, FATBIN_HEADER + 56, strlen(TEXT) + 1, 8);
    EXPECT(packing == PLAIN || status_of(image.bytes, image.size) == IMAGE_INVALID);
    put(&image, FATBIN_HEADER + 56, (1 << 30) + 1, 8);
    EXPECT(packing == PLAIN || status_of(image.bytes, image.size) == IMAGE_TOO_LARGE);
}

static void test_choice_of_entry(void)
{
    Image image = empty_fatbin(), cubin = cubin_with(".nv_debug_ptx_txt");
    EXPECT(status_of(image.bytes, image.size) == IMAGE_EMPTY);
    add_entry(&image, LTO_IR, 80, PLAIN, "ir", 2);
    EXPECT(status_of(image.bytes, image.size) == IMAGE_WITHOUT_PTX);
    add_entry(&image, CUBIN, 80, ZSTD, cubin.bytes, cubin.size);
    EXPECT(yields(image.bytes, image.size, 80, TEXT));

    add_entry(&image, PTX, 90, PLAIN, "90", 2);
    add_entry(&image, PTX, 60, PLAIN, "60", 2);
    add_entry(&image, PTX, 75, PLAIN, "75", 2);
    EXPECT(yields(image.bytes, image.size, 80, TEXT));
    EXPECT(yields(image.bytes, image.size, 75, "75"));
    EXPECT(yields(image.bytes, image.size, 90, "90"));
    EXPECT(yields(image.bytes, image.size, 50, "60"));
}

static void test_cubins(void)
{
    Image with_lines = cubin_with(".nv_debug_ptx_txt"), without = cubin_with(".text");
    EXPECT(yields(with_lines.bytes, IMAGE_SIZE_UNKNOWN, 80, TEXT));
    EXPECT(status_of(without.bytes, without.size) == IMAGE_WITHOUT_PTX);
    for (size_t size = 0; size < with_lines.size; size++)
        EXPECT(status_of(with_lines.bytes, size) != IMAGE_OK);
}

static void test_damage(int packing)
{
    enum { MUTANTS = 2000 };
    Image whole = empty_fatbin(), cubin = cubin_with(".nv_debug_ptx_txt");
    add_entry(&whole, CUBIN, 80, packing, cubin.bytes, cubin.size);
    Random random = {1};
    int refused = 0;
    for (int i = 0; i < MUTANTS; i++) {
        Image image = whole;
        put(&image, random_below(&random, image.size), random_bits(&random), 1);
        refused += status_of(image.bytes, image.size) == IMAGE_INVALID;
    }
    EXPECT(refused > 0 && refused < MUTANTS);
}

static void test_a_line_that_advances_too_far(void)
{
    // clang-format off
    static const uint8_t unit[] = {
        31, 0, 0, 0, 2, 0, 10, 0, 0, 0,                                // lengths and version
        1, 1, 0, 1, 4, 0, 1, 1, 0, 0,                                  // four opcodes, and no files
        3, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x00, // advance it by INT64_MAX
        1, 0, 1, 1,                                                    // a row, and the end
    };
    // clang-format on
    LineTable table = line_table_read((Section){unit, sizeof unit});
    EXPECT(arrlen(table.sequences) == 1 && table.sequences->rows->line == 0);
    line_table_free(&table);
}

int main(void)
{
    static const int packings[] = {PLAIN, LZ4, ZSTD};
    test_text();
    test_choice_of_entry();
    test_cubins();
    test_a_line_that_advances_too_far();
    for (size_t i = 0; i < COUNT_OF(packings); i++) {
        test_packing(packings[i]);
        test_damage(packings[i]);
    }
    return EXIT_SUCCESS;
}
