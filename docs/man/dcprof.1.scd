dcprof(1)

# NAME

dcprof - show where a Slurm job's time, traffic and I/O go

# SYNOPSIS

*srun*|*sbatch*|*salloc* *--dcprof*[=_LIST_] ...

*dcprof* _COMMAND_ [_OPTION_]...

# DESCRIPTION

With *--dcprof*, every node of a job records what the job's processes do. The
program needs no change. srun ends with a summary on standard error, and a batch
job's output with the command that prints its report. If no profile can be made,
the job runs all the same, and one line says why.

The flag also works in *#SBATCH*, and the steps of a job inherit it. _LIST_ is
separated by commas, and measures every layer unless it names some:

*net*, *time*, *node*, *io*, *syscalls*
	The layers: TCP traffic; where the time goes; the nodes' load; files; system calls.

*exact*
	Trace every system call, whatever it costs. The site decides who may.

*quiet*
	No closing summary, and no wait for it.

*interval*=_SECONDS_
	How often the nodes report while the job runs. The default is 5.

*off*
	No profile, even if the job or the site asked for one.

A _JOB_ is named as Slurm names it: 123, 123.0, 123.batch, 123\_4 or 123+1. A job
ID without a step means all of the job's steps together.

# COMMANDS

GENERATED

# OUTPUT FILES

*-o* _FILE_ replaces a regular file only once the new one is complete, so a full disk
leaves the old one as it was. Its owner, mode and links are kept. Pipes, devices and
empty files are written to directly.

# COMPLETION

The module and the packages include bash completion for commands, options, their
values and your jobs. *dcprof --complete* _OPTION_ prints the values of an option such
as *--section*, for other shells.

# ENVIRONMENT

*DCPROF*
	A _LIST_, for the same effect as the flag; *all* asks for every layer. A flag
	on the same command wins.

*DCPROF_CONF*
	The configuration that *dcprof* reads, instead of @SYSCONFDIR@/dcprof/dcprof.conf.

# EXIT STATUS

0 when done, 1 on failure, 2 for wrong usage. Results go to standard output, and
all else to standard error.

# SEE ALSO

*dcprof.conf*(5), *dcprofd*(8), *dcprof-server*(8), *srun*(1), *sbatch*(1)

The manual is in @PREFIX@/share/doc/dcprof; begin with user/guide.md.
