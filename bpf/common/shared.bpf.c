/* Only the shared maps. They are made first, so that all other objects can load side by side. */
#include "bpf/common/member.bpf.h"
