"""Read the symbol table of an object file, which llvmlite does not expose.

MCJIT loads Mach-O on macOS and ELF elsewhere, Windows included. Both are read as 64-bit little-endian.
"""

import struct

import llvmlite.binding as llvm

_MACH_O_MAGIC = b"\xcf\xfa\xed\xfe"
_MACH_O_HEADER_SIZE = 32
_MACH_O_COMMAND = struct.Struct("<2I")  # cmd, cmdsize
_MACH_O_SYMTAB = struct.Struct("<8x3I")  # symoff, nsyms, stroff
_MACH_O_SYMBOL = struct.Struct("<IxB10x")  # n_strx, n_sect
_LC_SYMTAB = 2
_ELF_SYMBOL = struct.Struct("<I2xH16x")  # st_name, st_shndx


def find_undefined_symbols(object_file: bytes) -> set[str]:
    """Return the C names of the symbols that `object_file` uses and does not define."""
    is_mach_o = object_file.startswith(_MACH_O_MAGIC)
    symbols, strings = (_read_mach_o_tables if is_mach_o else _read_elf_tables)(object_file)
    names = {
        strings[name_offset : strings.index(0, name_offset)].decode()
        for name_offset, section_index in symbols
        if name_offset and not section_index
    }
    return {name.removeprefix("_") for name in names} if is_mach_o else names


def _read_elf_tables(object_file: bytes) -> tuple[list[tuple[int, ...]], bytes]:
    """Return each symbol's name offset and section index, and the string table."""
    parsed = llvm.ObjectFileRef.from_data(object_file)
    tables = {
        section.name(): section.data()
        for section in parsed.sections()
        if section.name() in (b".symtab", b".strtab")
    }
    return list(_ELF_SYMBOL.iter_unpack(tables[b".symtab"])), tables[b".strtab"]


def _read_mach_o_tables(object_file: bytes) -> tuple[list[tuple[int, ...]], bytes]:
    """Return each symbol's name offset and section index, and the string table."""
    offset = _MACH_O_HEADER_SIZE
    command, command_size = _MACH_O_COMMAND.unpack_from(object_file, offset)
    while command != _LC_SYMTAB:
        offset += command_size
        command, command_size = _MACH_O_COMMAND.unpack_from(object_file, offset)
    table_offset, symbol_count, strings_offset = _MACH_O_SYMTAB.unpack_from(object_file, offset)
    table = object_file[table_offset : table_offset + symbol_count * _MACH_O_SYMBOL.size]
    return list(_MACH_O_SYMBOL.iter_unpack(table)), object_file[strings_offset:]
