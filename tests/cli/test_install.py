"""make install and uninstall, and what they put in place."""
import os
import subprocess

import pytest

from container_runtime import container_runtime
from harness import BUILD, ROOT
from prerequisites import skip_unless_ci

pytestmark = pytest.mark.slow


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
    libraries = output("ldd", BUILD / "bin/dcprof")
    assert "libc.so" in libraries
    assert not [name for name in ("libslurm", "libmpi", "libpmix", "libbpf") if name in libraries]


def test_the_plugin_needs_only_libc_and_exports_only_its_hooks(prefix):
    plugin = prefix / "lib/dcprof/spank_dcprof.so"
    needed = [line.split()[1] for line in output("objdump", "-p", plugin).splitlines()
              if "NEEDED" in line]
    assert needed == ["libc.so.6"] or "libasan" in needed[0]
    symbols = output("nm", "-D", "--format=just-symbols", plugin)
    assert "abort@" not in symbols
    defined = output("nm", "-D", "--defined-only", "--format=just-symbols", plugin).split()
    assert all(name.startswith(("plugin_", "slurm_spank_", "spank_")) for name in defined)


SEARCH_PATH = "/opt/compiler/bin:/usr/bin:/bin"
MODULE_SYSTEMS = {
    "tcl": ". /usr/share/modules/init/bash",
    "lua": f'module() {{ eval "$({BUILD}/lmod/usr/share/lmod/lmod/libexec/lmod bash "$@")"; }}',
}


def with_module(prefix, language, script):
    """What the script prints in a shell that has loaded the module, by Modules or by Lmod."""
    if language == "lua" and not (BUILD / "lmod").exists():
        skip_unless_ci("it needs Lmod, which `make test-programs` fetches from Debian")
    return output("bash", "-c", f"""{MODULE_SYSTEMS[language]}
        export MODULEPATH={prefix}/share/dcprof/modulefiles/{language}
        module load dcprof || exit
        {script}""", env={"PATH": SEARCH_PATH, "HOME": prefix}).split()


@pytest.mark.parametrize("language", MODULE_SYSTEMS)
def test_the_module_brings_the_command_its_manual_and_completion(prefix, language):
    assert with_module(prefix, language, """command -v dcprof; man -w dcprof.conf man
        COMP_WORDS=(dcprof doc); COMP_CWORD=1; _dcprof; echo $COMPREPLY
        COMP_WORDS=(dcprof doctor --comp); COMP_CWORD=2; _dcprof; echo $COMPREPLY
        module unload dcprof; echo $PATH""") == [
        f"{prefix}/bin/dcprof", f"{prefix}/share/man/man5/dcprof.conf.5",
        output("man", "-w", "man").strip(), "doctor", "--compute", SEARCH_PATH]


def test_the_packages_module_does_not_put_the_systems_programs_first(tmp_path):
    make("install-client", f"DESTDIR={tmp_path}", "PREFIX=/usr")
    for language in MODULE_SYSTEMS:
        loaded, path = with_module(tmp_path / "usr", language, "echo $LOADEDMODULES $PATH")
        assert loaded.startswith("dcprof/") and path == SEARCH_PATH


def test_every_installed_program_is_in_a_manual_page(prefix):
    pages = {path.stem: path.read_text().replace("\\-", "-")
             for path in prefix.glob("share/man/*/*")}
    assert {path.name for path in prefix.glob("*bin/*")} <= set(pages)
    assert [path.name for path in prefix.glob("lib/dcprof/*")
            if os.access(path, os.X_OK) and path.name not in pages["dcprofd"]] == []


@pytest.mark.parametrize("page, expected", [
    ("man1/dcprof.1", "dcprof doctor [--login]"),
    ("man5/dcprof.conf.5", "summary_wait_s = 10"),
    ("man1/dcprof-gather.1", "--polling_interval S"),
    ("man8/dcprofd.8", "/etc/dcprof/dcprof.conf"),
    ("man8/dcprof-server.8", "--delete-user USER"),
])
def test_manual_pages_render(prefix, page, expected):
    assert expected in output("man", "-l", prefix / "share/man" / page, env={
        "PATH": os.defpath, "LC_ALL": "C"})


def test_bpf_programs_compile_for_aarch64_with_no_network_and_no_btf(tmp_path):
    names = [source.name.removesuffix(".bpf.c") for source in ROOT.glob("bpf/*/*.bpf.c")]
    output("unshare", "--net", "--mount", "sh", "-ec", 'mount -t tmpfs none /sys/kernel; "$@"', "-",
           "make", "-C", ROOT, f"B={tmp_path}", "BPF_ARCH=arm64",
           *(tmp_path / f"gen/{name}.skel.h" for name in names))
    assert names and all(f"{name}_bpf__open" in (tmp_path / f"gen/{name}.skel.h").read_text()
                         for name in names)


def test_the_distributions_flags_reach_every_compiler_and_linker(tmp_path):
    plan = make("-n", "install", f"B={tmp_path}", "V=1", "CC=the-cc", "CPPFLAGS=-DCPP",
                "CFLAGS=-DC1", "LDFLAGS=-Wl,-LD").replace("\\\n", "").splitlines()
    compiles = [line for line in plan if line.startswith("the-cc") and " -c " in line]
    links = [line for line in plan if line.startswith("the-cc") and " -c " not in line
             and " -E " not in line]
    assert compiles and links
    assert [line for line in compiles if not {"-DCPP", "-DC1"} <= set(line.split())] == []
    assert [line for line in links if "-Wl,-LD" not in line] == []


def test_a_site_can_rebuild_the_image_from_its_definition(prefix, tmp_path):
    runtime = container_runtime()
    options = {"cwd": tmp_path, "env": {"PATH": f"{os.path.dirname(runtime)}:{os.environ['PATH']}",
                                        "HOME": tmp_path}}
    (tmp_path / "build").symlink_to(BUILD)
    output(runtime, "build", "dcprof.sif", ROOT / "container/dcprof.def", **options)
    assert output(runtime, "exec", "--no-privs", "--contain", "dcprof.sif", "/usr/bin/dcprof",
                  "--version", **options) == output(prefix / "bin/dcprof", "--version")
