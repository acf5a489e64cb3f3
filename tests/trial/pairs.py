"""The pairs: a job with a mistake that users make, and the same job repaired.

A pair's `causes` are the rules whose finding would lead its owner to that repair. They follow from
the mistake, never from what dcprof happens to say, and a pair that dcprof gets wrong stays.
"""
import inputs
from definitions import NEEDS_STACKS, Pair, sbatch, srun

UNUSED_CPUS = ("serial_code", "idle_cores")

LAMMPS = "lmp -in programs/melt.lammps"
MPI = "-n2 --mpi=pmix"
MDRUN = "mdrun -s inputs/water.tpr"
PW = "pw.x -in programs/silicon.pwi"
PYTHON = "/usr/bin/python3 programs"
TORCH = f"{inputs.PYTORCH}/bin/python programs"
ALIGN = "inputs/genome.fa inputs/reads.fq | samtools view -b -o reads.bam"
SORT = "-o sorted.bam inputs/reads.sam"
MAKE = "make -f programs/googletest.mk"

PAIRS = [
    Pair("lammps-imbalance", "half of the box is vacuum, and one rank has all of the atoms",
         ("imbalance",), (inputs.lammps,),
         srun(MPI, f"{LAMMPS} -var length 2"),
         srun(MPI, f"{LAMMPS} -var length 2 -var balance yes")),
    Pair("lammps-binding", "both ranks are bound to one core",
         ("shared_cores",), (inputs.lammps,),
         srun(f"{MPI} --cpu-bind=map_cpu:0", f"{LAMMPS} -var steps 300"),
         srun(f"{MPI} --cpu-bind=cores", f"{LAMMPS} -var steps 300")),
    Pair("lammps-dump", "every other step is dumped as text",
         NEEDS_STACKS, (inputs.lammps,),
         srun(MPI, f"{LAMMPS} -var dump_every 2"),
         srun(MPI, f"{LAMMPS} -var dump_every 100")),
    Pair("gromacs-threads", "a script for a larger node starts 16 threads on 2 CPUs",
         ("shared_cores",), (inputs.water,),
         srun("-c2", f"gmx {MDRUN} -nsteps 800 -ntmpi 1 -ntomp 16"),
         srun("-c2", f"gmx {MDRUN} -nsteps 800 -ntmpi 1 -ntomp 2")),
    Pair("gromacs-mpirun", "mpirun binds the rank, and so both of its threads, to one core",
         ("shared_cores",), (inputs.water,),
         sbatch("-c2", f"mpirun -np 1 gmx_mpi {MDRUN} -nsteps 800 -ntomp 2"),
         sbatch("-c2", f"mpirun -np 1 --bind-to none gmx_mpi {MDRUN} -nsteps 800 -ntomp 2")),
    Pair("espresso-no-launcher", "the script asks for two tasks and starts pw.x without mpirun",
         UNUSED_CPUS, (inputs.espresso,),
         sbatch("-n2", PW),
         sbatch("-n2", f"mpirun {PW} -npool 2")),
    Pair("h5py-strided", "the ranks own columns of a shared dataset, so their writes interleave",
         ("small_io",), (inputs.python,),
         srun(MPI, f"{PYTHON}/h5py_snapshots.py columns", "H5PY_ALWAYS_USE_MPI=1"),
         srun(MPI, f"{PYTHON}/h5py_snapshots.py rows", "H5PY_ALWAYS_USE_MPI=1")),
    Pair("h5py-chunks", "the chunks hold 64 bytes",
         ("small_io",), (inputs.python,),
         srun("-c1", f"{PYTHON}/h5py_frames.py 4"),
         srun("-c1", f"{PYTHON}/h5py_frames.py 512")),
    Pair("numpy-rows", "each row is written by itself",
         ("small_io",), (inputs.python,),
         srun("-c1", f"{PYTHON}/numpy_walk.py rows"),
         srun("-c1", f"{PYTHON}/numpy_walk.py blocks")),
    Pair("numpy-blas", "NumPy runs on the reference BLAS",
         NEEDS_STACKS, (inputs.python, inputs.tuned_blas),
         srun("-c1", f"{PYTHON}/numpy_regression.py"),
         srun("-c1", f"{PYTHON}/numpy_regression.py", "LD_LIBRARY_PATH=inputs/mkl")),
    Pair("numpy-serial", "a program with one thread asks for two CPUs",
         UNUSED_CPUS, (inputs.python,),
         srun("-c2", f"{PYTHON}/numpy_heat.py 1000 3000"),
         srun("-c1", f"{PYTHON}/numpy_heat.py 1000 3000")),
    Pair("numpy-much-memory", "a job that needs 0.3 GB asks for 12",
         ("memory_unused",), (inputs.python,),
         srun("-c1 --mem=12G", f"{PYTHON}/numpy_heat.py 4000 70"),
         srun("-c1 --mem=500M", f"{PYTHON}/numpy_heat.py 4000 70")),
    Pair("numpy-little-memory", "the request covers the grid, but not NumPy's temporary copy",
         ("out_of_memory",), (inputs.python,),
         srun("-c1 --mem=700M", f"{PYTHON}/numpy_heat.py 8000 4"),
         srun("-c1 --mem=1500M", f"{PYTHON}/numpy_heat.py 8000 4"), is_fatal=True),
    Pair("pandas-iterrows", "a sum is taken row by row",
         NEEDS_STACKS, (inputs.python, inputs.orders),
         srun("-c1", f"{PYTHON}/pandas_revenue.py iterrows"),
         srun("-c1", f"{PYTHON}/pandas_revenue.py columns")),
    Pair("pandas-commits", "each record is committed to SQLite, which syncs it",
         ("fsync_storm",), (inputs.python, inputs.orders),
         srun("-c1", f"{PYTHON}/pandas_database.py each"),
         srun("-c1", f"{PYTHON}/pandas_database.py once")),
    Pair("pandas-steps", "each sample is a step, which spends its time starting Python",
         ("repeated_startup",), (inputs.python,),
         sbatch("-c1", f"for i in $(seq 16); do srun {PYTHON}/pandas_samples.py $i; done"),
         sbatch("-c1", f"srun {PYTHON}/pandas_samples.py $(seq 16)")),
    Pair("pytorch-augment", "one loader worker does heavy augmentation",
         ("starved_main",), (inputs.pytorch,),
         srun("-c2", f"{TORCH}/torch_train.py 1 augment"),
         srun("-c2", f"{TORCH}/torch_train.py 2 augment")),
    Pair("pytorch-fetch", "one loader worker waits for each image in turn",
         ("starved_main",), (inputs.pytorch,),
         srun("-c2", f"{TORCH}/torch_train.py 1 fetch"),
         srun("-c2", f"{TORCH}/torch_train.py 8 fetch")),
    Pair("pytorch-leak", "validation without no_grad keeps every batch's activations",
         ("memory_growth",), (inputs.pytorch,),
         srun("-c1", f"{TORCH}/torch_validate.py grad"),
         srun("-c1", f"{TORCH}/torch_validate.py no_grad")),
    Pair("bwa-threads", "bwa is not told of the second CPU",
         UNUSED_CPUS, (inputs.sequences,),
         sbatch("-c2", f"bwa mem {ALIGN}"),
         sbatch("-c2", f"bwa mem -t 2 {ALIGN}")),
    Pair("samtools-threads", "samtools is not told of the second CPU",
         UNUSED_CPUS, (inputs.sequences,),
         srun("-c2", f"samtools sort {SORT}"),
         srun("-c2", f"samtools sort -@ 2 {SORT}")),
    Pair("make-jobs", "make runs without -j",
         UNUSED_CPUS, (),
         srun("-c2", MAKE),
         srun("-c2", f"{MAKE} -j2")),
    Pair("java-heap", "the heap barely holds the live data",
         NEEDS_STACKS, (inputs.kmers,),
         srun("-c1", "java -Xmx96m -cp inputs Kmers"),
         srun("-c1", "java -Xmx1g -cp inputs Kmers")),
]
