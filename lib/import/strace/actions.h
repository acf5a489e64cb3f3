/* What each system call does to the replayed processes, descriptors and files. */
#pragma once

#include "lib/import/strace/trace.h"

/* Ends with NULL names. */
extern const struct call_spec strace_calls[];

/* act_files.c */
void act_open(struct call *call);
void act_read(struct call *call);
void act_write(struct call *call);
void act_read_messages(struct call *call);
void act_write_messages(struct call *call);
void act_sendfile(struct call *call);
void act_copy(struct call *call);
void act_seek(struct call *call);
void act_stat(struct call *call);
void act_metadata(struct call *call);
void act_fail_on_file(struct call *call); /* after a failure on a descriptor */
void act_sync(struct call *call);
void act_map(struct call *call);
void act_io_uring(struct call *call);
void act_aio(struct call *call);

/* act_names.c */
void act_make_node(struct call *call);
void act_unlink(struct call *call);
void act_rename(struct call *call);

/* act_descriptors.c */
void act_close(struct call *call);
void act_close_range(struct call *call);
void act_dup(struct call *call);
void act_fcntl(struct call *call);
void act_ioctl(struct call *call);
void act_new_descriptor(struct call *call);
void act_new_pair(struct call *call);

/* act_sockets.c */
void act_socket(struct call *call);
void act_bind(struct call *call);
void act_connect(struct call *call); /* after a failure too */
void act_accept(struct call *call);
void act_getsockopt(struct call *call);

/* act_processes.c */
void act_clone(struct call *call);
void act_exec(struct call *call);
void act_chdir(struct call *call);
void act_learn_pid(struct call *call);
void act_exit(struct call *call); /* has no result */
