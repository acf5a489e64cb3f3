"""Every function is in a program, and every setting is read by one."""
import re
import subprocess

from harness import BIN, BUILD, ROOT

PRODUCT = ("bcc_follower", "cli", "daemon", "lib", "server", "spank")


def sources(*folders):
    return [path for folder in folders for path in (ROOT / folder).rglob("*.c")]


def symbols(files, *options):
    listing = subprocess.run(["nm", "--defined-only", *options, *files], check=True, text=True,
                             capture_output=True).stdout
    return set(re.findall(r" [Tt] (\w+)$", listing, re.M))


def test_every_exported_function_is_linked():
    """The linker drops what nothing calls, and what only its own file calls and has inlined: such
    a function should go, or be static. A destructor that only unit tests call may stay."""
    exported = symbols([BUILD / "obj" / source.relative_to(ROOT).with_suffix(".o")
                        for source in sources(*PRODUCT)], "--extern-only")
    linked = symbols([*BIN.iterdir(), *BUILD.glob("lib/*.so.*"), BUILD / "lib/spank_dcprof.so"])
    tests = "".join(source.read_text() for source in sources("tests/unit"))
    assert len(exported) > 100
    assert exported - linked - set(re.findall(r"\w+_(?:destroy|free)\b", tests)) == set()


def test_every_setting_is_read():
    keys = {key for section in (ROOT / "lib/config/sections").iterdir()
            for key in re.findall(r"\bX\(\w+, (\w+),", section.read_text())}
    code = "".join(source.read_text() for source in sources(*PRODUCT))
    assert len(keys) > 50
    assert keys - set(re.findall(r"(?:\.|->)(\w+)", code)) == set()
