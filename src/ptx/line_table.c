// The line number program, as section 6.2 of DWARF 4 describes it.
#include "ptx/line_table.h"

#include "ptx/reader.h"

#include <dwarf.h>
#include <limits.h>

enum { NVIDIA_INLINED_CALL = 0x90, NVIDIA_FUNCTION_NAME = 0x91 };

typedef struct {
    uint32_t step, line_range, opcode_base;
    int32_t line_base;
    Reader operand_counts;
    uint32_t files_before; // the number of files in earlier units
    uint32_t names_start;  // in .debug_str
} Header;

static const char *string(Reader *reader)
{
    size_t room = reader->end - reader->at, length = strnlen((const char *)reader->at, room);
    const char *text = (const char *)reader_take(reader, length + 1).at;
    return length < room ? text : "";
}

static void read_files(Reader *reader, LineTable *table)
{
    const char **folders = NULL;
    for (const char *folder = string(reader); *folder; folder = string(reader))
        arrput(folders, folder);
    for (const char *name = string(reader); *name; name = string(reader)) {
        uint64_t folder = reader_unsigned(reader) - 1;
        reader_unsigned(reader); // time stamp
        reader_unsigned(reader); // size
        arrput(table->files, *name != '/' && folder < arrlenu(folders)
                                 ? must_format("%.*s/%s", PATH_MAX, folders[folder], name)
                                 : must_format("%s", name));
    }
    arrfree(folders);
}

static bool read_header(Reader *unit, LineTable *table, Header *header)
{
    uint64_t version = reader_fixed(unit, 2);
    if (version < 2 || version > 4)
        return false;
    Reader reader = reader_take(unit, reader_fixed(unit, 4));
    header->step = reader_fixed(&reader, 1);
    reader_take(&reader, version == 4 ? 2 : 1); // operations in an instruction, and is_stmt
    header->line_base = (int32_t)(reader_fixed(&reader, 1) ^ 0x80) - 0x80;
    header->line_range = reader_fixed(&reader, 1);
    header->opcode_base = reader_fixed(&reader, 1);
    header->operand_counts = reader_take(&reader, header->opcode_base - 1);
    header->files_before = arrlenu(table->files);
    read_files(&reader, table);
    header->names_start = reader_fixed(&reader, 4);
    return header->line_range > 0;
}

// True if it ends the sequence.
static bool run_extended(Reader operation, const Header *header, LineRow *row)
{
    uint64_t opcode = reader_fixed(&operation, 1);
    if (opcode == DW_LNE_set_address)
        row->address = reader_fixed(&operation, 8);
    if (opcode == NVIDIA_INLINED_CALL)
        row->caller = reader_unsigned(&operation);
    if (opcode == NVIDIA_INLINED_CALL || opcode == NVIDIA_FUNCTION_NAME)
        row->function = header->names_start + reader_unsigned(&operation);
    return opcode == DW_LNE_end_sequence;
}

// True if it makes a row.
static bool run_plain(uint32_t opcode, Reader *program, const Header *header, LineRow *row)
{
    if (opcode >= header->opcode_base) {
        uint32_t special = opcode - header->opcode_base;
        row->address += (uint64_t)(special / header->line_range) * header->step;
        row->line += header->line_base + special % header->line_range;
        return true;
    }
    Reader counts = header->operand_counts;
    switch (opcode) {
    case DW_LNS_advance_pc:
        row->address += reader_unsigned(program) * header->step;
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)reader_signed(program);
        break;
    case DW_LNS_set_file:
        row->file = header->files_before + reader_unsigned(program);
        break;
    case DW_LNS_const_add_pc:
        row->address += (uint64_t)((255 - header->opcode_base) / header->line_range) * header->step;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += reader_fixed(program, 2);
        break;
    default:
        reader_take(&counts, opcode - 1);
        for (uint64_t operands = reader_fixed(&counts, 1); operands > 0; operands--)
            reader_unsigned(program);
    }
    return opcode == DW_LNS_copy;
}

static void run(Reader program, const Header *header, LineTable *table)
{
    const LineRow start = {.file = header->files_before + 1, .line = 1};
    LineRow row = start, *rows = NULL;
    while (program.at < program.end) {
        uint32_t opcode = reader_fixed(&program, 1);
        if (opcode != 0) {
            if (run_plain(opcode, &program, header, &row))
                arrput(rows, row);
        } else if (run_extended(reader_take(&program, reader_unsigned(&program)), header, &row)) {
            arrput(table->sequences, ((LineSequence){rows, row.address}));
            rows = NULL;
            row = start;
        }
    }
    arrfree(rows);
}

LineTable line_table_read(Section section)
{
    LineTable table = {0};
    if (!section.bytes)
        return table;
    for (Reader reader = {section.bytes, section.bytes + section.size}; reader.at < reader.end;) {
        Reader unit = reader_take(&reader, reader_fixed(&reader, 4));
        Header header;
        if (!read_header(&unit, &table, &header))
            break;
        run(unit, &header, &table);
    }
    return table;
}

void line_table_free(LineTable *table)
{
    FOR_EACH (file, table->files)
        free(*file);
    FOR_EACH (sequence, table->sequences)
        arrfree(sequence->rows);
    arrfree(table->files);
    arrfree(table->sequences);
}
