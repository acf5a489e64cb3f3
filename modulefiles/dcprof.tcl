#%Module1.0
proc ModulesHelp {} {
    puts stderr "Add --dcprof to srun, sbatch or salloc, then run `dcprof report JOB`. See dcprof(1)."
}
module-whatis "dcprof @VERSION@: shows where a Slurm job's time, traffic and I/O go"

set root {@PREFIX@}
# The system's own folders are searched already, and in front they would hide other modules'.
if {$root ni {/usr /usr/local}} {
    prepend-path PATH $root/bin
    prepend-path MANPATH $root/share/man
    prepend-path PKG_CONFIG_PATH $root/lib/pkgconfig
    # An empty entry keeps the system's own manual pages.
    append-path MANPATH {}
}

set completion $root/share/bash-completion/completions/dcprof
if {[module-info mode load] && [module-info shell bash] && [file exists $completion]} {
    puts stdout "source '$completion';"
}
