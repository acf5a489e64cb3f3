"""The product's internal limits and message layouts, taken from its C source by the compiler.

    constant("lib/wire/batch.h", "BATCH_MAX_PARTS")
    bytes(c_struct("lib/wire/step_message.h", "step_header")(version=99))

A limit that the manual states is different: a test spells it out, so that it cannot change unseen.
"""
import ctypes
import functools
import re
import subprocess

from harness import BUILD, ROOT

C_TYPES = {"char": ctypes.c_char, "uint32_t": ctypes.c_uint32, "int64_t": ctypes.c_int64}


def compile_with(path, code, *options):
    return subprocess.run(["cc", "-I.", f"-I{BUILD}/gen", "-D_GNU_SOURCE", "-w", *options,
                           "-o-", "-xc", "-"], input=f'#include "{path}"\n{code}', cwd=ROOT,
                          text=True, stdout=subprocess.PIPE, check=True).stdout


@functools.cache
def constants(path, *expressions):
    """The values of constant expressions at the end of a header or C file.

    As for the kernel's asm-offsets, the compiler writes each into its assembly output. Nothing is
    linked, so this works for a file of any program."""
    lines = "".join(f'__asm__ volatile("VALUE %c0" :: "i"({each}));' for each in expressions)
    assembly = compile_with(path, f"void print_values(void) {{ {lines} }}", "-O1", "-S")
    return [int(value) for value in re.findall(r"^\s*VALUE (-?\d+)", assembly, re.M)]


def constant(path, expression):
    return constants(path, expression)[0]


def part_limit(file, table):
    """The most rows that a table has in a node's part, besides `other`."""
    return constant(f"lib/profile/tables/{file}.c", f"{table}_spec.part_limit")


@functools.cache
def preprocessed(path):
    return compile_with(path, "", "-E", "-P")


@functools.cache
def c_struct(path, name):
    """A ctypes class for a struct whose members are of C_TYPES, such structs, or arrays."""
    body = re.search(rf"struct {name} {{(.*?)}};", preprocessed(path), re.S)[1]
    fields = []
    for inner, plain, declarators in re.findall(r"(?:struct (\w+)|(\w+)) (.*?);", body, re.S):
        kind = c_struct(path, inner) if inner else C_TYPES[plain]
        for member, length in re.findall(r"(\w+)(?:\[(.*?)\])?", declarators):
            count = length and (int(length) if length.isdigit() else constant(path, length))
            fields.append((member, kind * count if count else kind))
    return type(name, (ctypes.Structure,), {"_fields_": fields})
