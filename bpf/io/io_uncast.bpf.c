/* The same programs for kernels before Linux 6.2, which lack bpf_rdonly_cast. It takes an object of
 * its own: libbpf looks for a missing function in the kernel's modules, which needs CAP_SYS_ADMIN.
 */
#define WITHOUT_CASTS
#include "bpf/io/io.bpf.c" // NOLINT(bugprone-suspicious-include)
