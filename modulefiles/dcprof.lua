help("Add --dcprof to srun, sbatch or salloc, then run `dcprof report JOB`. See dcprof(1).")
whatis("dcprof @VERSION@: shows where a Slurm job's time, traffic and I/O go")

local root = "@PREFIX@"
-- The system's own folders are searched already, and in front they would hide other modules'.
if root ~= "/usr" and root ~= "/usr/local" then
    prepend_path("PATH", pathJoin(root, "bin"))
    prepend_path("MANPATH", pathJoin(root, "share/man"))
    prepend_path("PKG_CONFIG_PATH", pathJoin(root, "lib/pkgconfig"))
    -- An empty entry keeps the system's own manual pages.
    append_path("MANPATH", ":")
end

local completion = pathJoin(root, "share/bash-completion/completions/dcprof")
if myShellName() == "bash" and isFile(completion) then
    execute({cmd = "source '" .. completion .. "'", modeA = {"load"}})
end
