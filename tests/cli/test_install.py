"""make install and uninstall, and what they put in place."""
import os
import subprocess

import pytest

from harness import BUILD, ROOT


def output(*command, **options):
    result = subprocess.run(command, text=True, capture_output=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def make(*arguments):
    return output("flock", BUILD / "sandbox.lock", "make", "-s", "-C", ROOT, *arguments)


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={folder}")
    return folder


def test_destdir_is_honoured_and_uninstall_spares_the_configuration(tmp_path):
    settings = [f"DESTDIR={tmp_path}", "PREFIX=/opt/x"]
    make("install", "install-config", *settings)
    plugstack = (tmp_path / "opt/x/share/dcprof/slurm.conf.d/plugstack.conf").read_text()
    assert "optional /opt/x/lib/dcprof/spank_dcprof.so config=/etc/dcprof/dcprof.conf" in plugstack
    (tmp_path / "etc/dcprof/dcprof.conf").write_text("# mine\n")
    make("install-config", "uninstall", *settings)
    assert files(tmp_path) == ["etc/dcprof/dcprof.conf"]
    assert (tmp_path / "etc/dcprof/dcprof.conf").read_text() == "# mine\n"


def test_the_client_builds_without_slurm_mpi_or_bpf(tmp_path):
    plan = make("-n", "install-client", f"B={tmp_path}", "V=1")
    assert "cli/main.c" in plan
    assert not [word for word in ("spank/", ".bpf.c", "openmpi", "-lbpf", "pmix") if word in plan]


def test_the_plugin_needs_only_libc_and_exports_only_its_hooks(prefix):
    plugin = prefix / "lib/dcprof/spank_dcprof.so"
    needed = [line.split()[1] for line in output("objdump", "-p", plugin).splitlines()
              if "NEEDED" in line]
    assert needed == ["libc.so.6"] or "libasan" in needed[0]
    symbols = output("nm", "-D", "--format=just-symbols", plugin)
    assert "abort@" not in symbols
    defined = output("nm", "-D", "--defined-only", "--format=just-symbols", plugin).split()
    assert all(name.startswith(("plugin_", "slurm_spank_", "spank_")) for name in defined)


def test_the_module_brings_the_command_its_manual_and_completion(prefix):
    script = f""". /usr/share/modules/init/bash
        module use {prefix}/share/dcprof/modulefiles/tcl; module load dcprof
        command -v dcprof; man -w dcprof.conf
        COMP_WORDS=(dcprof doc); COMP_CWORD=1; _dcprof; echo $COMPREPLY
        COMP_WORDS=(dcprof doctor --comp); COMP_CWORD=2; _dcprof; echo $COMPREPLY"""
    assert output("bash", "-c", script, env={"PATH": os.defpath}).split() == [
        f"{prefix}/bin/dcprof", f"{prefix}/share/man/man5/dcprof.conf.5", "doctor", "--compute"]


@pytest.mark.parametrize("page, expected", [
    ("man1/dcprof.1", "dcprof doctor [--login]"),
    ("man5/dcprof.conf.5", "summary_wait_s = 10"),
    ("man8/dcprof-server.8", "/etc/dcprof/dcprof.conf"),
])
def test_manual_pages_render(prefix, page, expected):
    assert expected in output("man", "-l", prefix / "share/man" / page, env={
        "PATH": os.defpath, "LC_ALL": "C"})


def test_bpf_programs_compile_for_aarch64(tmp_path):
    objects = [tmp_path / f"obj/bpf/{source.stem}.o" for source in ROOT.glob("bpf/*.bpf.c")]
    make(f"B={tmp_path}", "BPF_ARCH=arm64", *objects)
    assert objects and all(path.stat().st_size for path in objects)
