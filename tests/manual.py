"""The manual's shell examples, for the tests that run them as they are written."""
import re
import textwrap

from harness import ROOT

# An indented block that begins otherwise is output or a setting.
COMMAND = re.compile(r" {4}(dcprof|srun|sbatch|sudo|module|strace|mpirun) ")
PIECES = re.compile(r"^#+ (?P<heading>.*)|^```(?P<language>\w*)\n(?P<fenced>(?:.*\n)*?)```"
                    r"|(?<=\n\n)(?P<indented>(?: {4}.*\n)+)", re.MULTILINE)


def shell_blocks(page, heading=""):
    """The page's blocks of commands; with a heading, those of the section that begins with it."""
    blocks, section = [], ""
    for piece in PIECES.finditer((ROOT / page).read_text()):
        section = piece["heading"] or section
        if not section.startswith(heading):
            continue
        if piece["language"] == "sh":
            blocks.append(piece["fenced"])
        elif COMMAND.match(piece["indented"] or ""):
            blocks.append(textwrap.dedent(piece["indented"]))
    return blocks
