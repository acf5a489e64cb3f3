#include "server/heap.h"

#include <jemalloc/jemalloc.h>
#include <stdint.h>

__attribute__((visibility("default"))) const char *malloc_conf =
    "narenas:1,"              /* each would keep the memory of its own uploads and merges */
    "dirty_decay_ms:3000,"    /* free memory goes back after this long, */
    "background_thread:true," /* even in an idle server */
    "oversize_threshold:0,"   /* an upload's buffer is used again, like any other memory */
    "thp:always,"             /* merging jumps about, so small pages would miss in the TLB */
    "tcache:false";

/* In jemalloc 5.3 the first arena exists before oversize_threshold takes effect. */
void heap_init(void)
{
    mallctl("arena.0.oversize_threshold", NULL, NULL, &(size_t){SIZE_MAX}, sizeof(size_t));
}

bool heap_set_cache(bool wanted)
{
    bool had = false;

    mallctl("thread.tcache.enabled", &had, &(size_t){sizeof had}, &wanted, sizeof wanted);
    return had;
}
