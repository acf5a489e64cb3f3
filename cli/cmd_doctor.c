/* dcprof doctor: works out what this machine is for, and runs the checks in doctor/ that apply. */
#include <getopt.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/doctor/probe.h"
#include "lib/findings/findings.h"
#include "lib/util/alloc.h"
#include "lib/util/text.h"

enum role {
    ROLE_LOGIN = 1 << 0,
    ROLE_COMPUTE = 1 << 1,
    ROLE_SERVER = 1 << 2,
};

static const struct {
    const char *title;
    int roles;
    const struct check *checks;
} groups[] = {
    {"every machine", ROLE_LOGIN | ROLE_COMPUTE | ROLE_SERVER, site_checks},
    {"login or compute node", ROLE_LOGIN | ROLE_COMPUTE, plugin_checks},
    {"compute node", ROLE_COMPUTE, compute_checks},
    {"compute node's uploads", ROLE_COMPUTE, reporter_checks},
    {"server", ROLE_SERVER, server_checks},
};

static void print_line(const char *label, const char *name, const char *text)
{
    struct buffer safe = {0};

    text_append_printable(&safe, text, false);
    printf("  %-5s %-12s %s\n", label, name, safe.data ? safe.data : "");
    buffer_free(&safe);
}

/* Returns whether it failed. */
static bool run_check(const struct check *check, const struct installation *here)
{
    static const char *const labels[] = {"ok", "skip", "warn", "FAIL"};
    struct diagnosis diagnosis = {0};
    enum verdict verdict = check->run(here, &diagnosis);

    print_line(labels[verdict], check->name, diagnosis.seen.text);
    if (verdict >= VERDICT_WARNING)
        print_line("", "  fix:", diagnosis.fix.text);
    fflush(stdout);
    return verdict == VERDICT_FAILED;
}

static bool succeeds(const char *const *argv)
{
    bool succeeded;

    free(probe_command(argv, &succeeded));
    return succeeded;
}

/* Slurm's packages install every daemon on every machine, so the role follows from which daemons
 * run. */
static int guess_roles(const struct config *config)
{
    int roles = 0;

    if (succeeds((const char *[]){"sh", "-c", "pgrep -x --ns $$ --nslist uts slurmd", NULL}))
        roles |= ROLE_COMPUTE;
    if (probe_port_is_taken(config->server.port) ||
        succeeds((const char *[]){"systemctl", "is-enabled", "dcprof-server", NULL}) ||
        (!roles && access(config->server.database, F_OK) == 0))
        roles |= ROLE_SERVER;
    if (!roles || succeeds((const char *[]){"srun", "--version", NULL}))
        roles |= ROLE_LOGIN;
    return roles;
}

static char *find_node_folder(void)
{
    char *self = realpath("/proc/self/exe", NULL);
    char *folder = xasprintf("%s/lib/dcprof", self ? dirname(dirname(self)) : "/usr");

    free(self);
    return folder;
}

static int examine(struct installation *here, int roles)
{
    struct error error;
    int failures = 0;

    if (config_load(&here->config, here->config_path, &error) < 0 ||
        findings_check_config(&here->config.findings, &error) < 0) {
        print_line("FAIL", "config", error.text);
        print_line("", "  fix:", "correct it; `man dcprof.conf` has every key");
        return EXIT_FAILURE;
    }
    /* The BPF check runs this program again. */
    setenv("DCPROF_CONF", here->config_path, true);
    roles = roles ? roles : guess_roles(&here->config);
    here->node_folder = find_node_folder();
    for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
        if (!(groups[i].roles & roles))
            continue;
        printf("%s:\n", groups[i].title);
        for (const struct check *check = groups[i].checks; check->name; check++)
            failures += run_check(check, here);
    }
    free(here->node_folder);
    printf("%d %s failed\n", failures, failures == 1 ? "check" : "checks");
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"login", no_argument, NULL, ROLE_LOGIN},
        {"compute", no_argument, NULL, ROLE_COMPUTE},
        {"server", no_argument, NULL, ROLE_SERVER},
        {"config", required_argument, NULL, 'c'},
        {0},
    };
    static struct installation here;
    const char *from_environment = getenv("DCPROF_CONF");
    int roles = 0;

    here.config_path =
        from_environment && *from_environment ? from_environment : config_default_path;
    for (int option; (option = getopt_long(argc, argv, ":", options, NULL)) != -1;) {
        if (option == '?' || option == ':')
            return option_error(option, argv);
        if (option == 'c')
            here.config_path = optarg;
        else
            roles |= option;
    }
    if (optind < argc)
        return usage_error("doctor takes no argument, but got '%s'", argv[optind]);
    return examine(&here, roles);
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "check this machine's installation, and name the fix for each failure",
    .help =
        "usage: dcprof doctor [--login] [--compute] [--server] [--config FILE]\n\n"
        "Checks what this machine needs for its part, which it guesses unless told. As root it\n"
        "also loads the BPF programs and starts the image. Exits with 1 if a check fails.\n\n"
        "  --login        the configuration, MUNGE, the server, the plugin and Slurm's version\n"
        "  --compute      also the kernel, the runtime, the image, the ports and the spool\n"
        "  --server       the certificate, the database, the web pages and the port\n"
        "  --config FILE  instead of " DCPROF_SYSCONFDIR "/dcprof/dcprof.conf\n\n"
        "example:\n  sudo dcprof doctor --compute\n",
    .run = run,
};
