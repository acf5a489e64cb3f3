/* Preloaded into srun, it stands in for a user's own build of it: wherever srun sets NAME in a
 * step's environment, the step gets the value of FORGED_NAME. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static const char *forge(const char *name, const char *value)
{
    char forged_name[256];

    snprintf(forged_name, sizeof forged_name, "FORGED_%s", name);
    return getenv(forged_name) ?: value;
}

/* Slurm's own function, through which all of them pass. */
int env_array_overwrite(char ***array, const char *name, const char *value)
{
    int (*real)(char ***, const char *, const char *) = dlsym(RTLD_NEXT, "env_array_overwrite");

    return real(array, name, forge(name, value));
}
