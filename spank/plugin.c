/* The option, the plugin's own arguments, and small services for every context. */
#include "spank/plugin.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "lib/util/clock.h"
#include "lib/wire/layer_table.h"

struct plugin plugin;

/* The list is checked once all options are in, by whichever context acts on it. */
static int on_flag(int value, const char *list, int remote)
{
    (void)value, (void)remote;
    plugin.has_flag = true;
    /* Slurm writes a missing argument into the environment as "(null)". */
    bool is_bare = !list || !*list || strcmp(list, "(null)") == 0;
    snprintf(plugin.flag, sizeof plugin.flag, "%s", is_bare ? "all" : list);
    return ESPANK_SUCCESS;
}

void plugin_init(spank_t spank, int argc, char **argv)
{
    static char usage[512];
    static struct spank_option option = {
        .name = "dcprof",
        .arginfo = "LIST",
        .usage = usage,
        .has_arg = 2,
        .cb = on_flag,
    };
    static const char config_key[] = "config=";

    snprintf(usage, sizeof usage,
             "Profile the job. LIST is optional and may hold the layers %s (default: all), and "
             "exact, quiet, interval=SECONDS or off.",
             layer_list_names(" and ").text);
    snprintf(plugin.config_path, sizeof plugin.config_path, "%s", config_default_path);
    for (int i = 0; i < argc; i++) {
        if (strncmp(argv[i], config_key, strlen(config_key)) == 0)
            snprintf(plugin.config_path, sizeof plugin.config_path, "%s",
                     argv[i] + strlen(config_key));
        else if (spank_context() == S_CTX_SLURMD)
            slurm_error("dcprof: plugstack.conf: '%s' is not config=FILE; ignored", argv[i]);
    }
    spank_option_register(spank, &option);
}

int plugin_find_file(const char *name, char path[PATH_MAX], struct error *error)
{
    Dl_info self;

    if (!dladdr(&plugin, &self) || !realpath(self.dli_fname, path))
        return error_errno(error, "cannot find the plugin's own folder");
    char *file = strrchr(path, '/') + 1;
    snprintf(file, PATH_MAX - (size_t)(file - path), "%s", name);
    return 0;
}

void plugin_print(const char *format, ...)
{
    char line[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *c = line; *c; c++)
        if (*c < ' ' || *c > '~')
            *c = '?';
    slurm_spank_log("dcprof: %s", line);
}

bool plugin_has_own_endpoint(void)
{
    return plugin.config.reporter.token_file[0] != '\0';
}

void plugin_print_location(const char *job, const char *remark)
{
    static const char placeholder[] = "{job}";
    const struct site_config *site = &plugin.config.site;
    const char *link = site->job_link[0] ? site->job_link : site->url;
    const char *place = strstr(link, placeholder);

    if (!plugin_has_own_endpoint())
        plugin_print("for this job's profile%s, run: dcprof report %s", remark, job);
    else if (place)
        plugin_print("this job's profile%s goes to %.*s%s%s", remark, (int)(place - link), link,
                     job, place + strlen(placeholder));
    else
        plugin_print("the profile of job %s%s goes to %s", job, remark, link);
}

void plugin_make_run_id(char *run, size_t size)
{
    uint64_t bits = 0;

    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) < 0)
        bits = (uint64_t)clock_read_ns(CLOCK_REALTIME);
    snprintf(run, size, "%016" PRIx64, bits);
}
