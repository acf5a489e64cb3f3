"""Makes the inputs of the pairs, from fixed seeds. Each function fills the folder it is given."""
import shutil
import subprocess
from pathlib import Path

import numpy as np

PROGRAMS = Path(__file__).parent / "programs"
PYTORCH = Path("/opt/dcprof-pytorch")


def shell(folder, script):
    result = subprocess.run(["bash", "-ec", script], cwd=folder, text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert result.returncode == 0, f"{script}:\n{result.stdout}"


def lammps(folder):
    """Like the next three, only brings the program into the page cache, so that the first run of a
    pair is not the slower for it."""
    shell(folder, "lmp -help")


def espresso(folder):
    shell(folder, "pw.x </dev/null || true")


def pytorch(folder):
    shell(folder, f"{PYTORCH}/bin/python -c 'import torch._dynamo'")


def python(folder):
    shell(folder, "/usr/bin/python3 -c 'import h5py, pandas'")


def water(folder):
    shutil.copy(PROGRAMS / "water.top", folder)
    shell(folder, f"""gmx solvate -cs spc216 -box 4 -o water.gro -p water.top
        gmx grompp -f {PROGRAMS}/water.mdp -c water.gro -p water.top -o water.tpr""")


def tuned_blas(folder):
    """Only MKL: the rest of PyTorch's folder would replace the system's."""
    (folder / "mkl").mkdir()
    for pattern in ("libblas.so.3", "liblapack.so.3", "libmkl_*", "libiomp5.so"):
        for library in (PYTORCH / "lib").glob(pattern):
            (folder / "mkl" / library.name).symlink_to(library)


def orders(folder):
    dice, count = np.random.default_rng(1), 400_000
    rows = zip(dice.integers(10_000, size=count).tolist(), dice.uniform(1, 100, count).tolist(),
               dice.integers(1, 20, count).tolist())
    lines = (f"c{customer},{price:.2f},{amount}\n" for customer, price, amount in rows)
    (folder / "orders.csv").write_text("customer,price,amount\n" + "".join(lines))


def sequences(folder):
    """A random genome with its index, reads of it with errors, and their true alignments."""
    dice, bases = np.random.default_rng(1), np.frombuffer(b"ACGT", "u1")
    genome, length = dice.choice(bases, 2_000_000), 150
    (folder / "genome.fa").write_bytes(b">chr1\n" + genome.tobytes() + b"\n")
    shell(folder, "bwa index genome.fa")
    with open(folder / "reads.fq", "wb") as fastq, open(folder / "reads.sam", "wb") as sam:
        sam.write(b"@SQ\tSN:chr1\tLN:%d\n" % len(genome))
        starts = dice.integers(len(genome) - length, size=1_700_000)
        reads = np.lib.stride_tricks.sliding_window_view(genome, length)[starts]
        errors = dice.integers(50, size=reads.shape, dtype="u1") == 0
        reads[errors] = dice.choice(bases, errors.sum())
        scores = dice.integers(ord("5"), ord("J"), size=reads.shape, dtype="u1")
        for number, (start, read, score) in enumerate(zip(starts, reads, scores)):
            read, score = read.tobytes(), score.tobytes()
            sam.write(b"r%d\t0\tchr1\t%d\t60\t%dM\t*\t0\t0\t%s\t%s\n"
                      % (number, start + 1, length, read, score))
            if number < 110_000:
                fastq.write(b"@r%d\n%s\n+\n%s\n" % (number, read, score))


def kmers(folder):
    shell(folder, f"javac -d . {PROGRAMS}/Kmers.java")
