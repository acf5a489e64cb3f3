#include "daemon/collector/shared_maps.h"

#include <sys/mman.h>

static void *map_array(int fd, size_t entry_size)
{
    void *memory = mmap(NULL, STEP_SLOTS * entry_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    return memory == MAP_FAILED ? NULL : memory;
}

int shared_maps_open(struct shared_maps *maps, const struct loader *loader, struct error *error)
{
    maps->steps = map_array(loader_shared_map_fd(loader, "steps"), sizeof *maps->steps);
    maps->users = map_array(loader_shared_map_fd(loader, "users"), sizeof *maps->users);
    return maps->steps && maps->users ? 0 : error_errno(error, "cannot map the table of steps");
}

void shared_maps_close(struct shared_maps *maps)
{
    if (maps->steps)
        munmap((void *)maps->steps, STEP_SLOTS * sizeof *maps->steps);
    if (maps->users)
        munmap((void *)maps->users, STEP_SLOTS * sizeof *maps->users);
    *maps = (struct shared_maps){0};
}
