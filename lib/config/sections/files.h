/* [files]: how the io layer names files. */
#pragma once

#define FILES_KEYS(X)                                                                        \
    X(TEXT, hide, "",                                                                        \
      "Directories, as absolute patterns with spaces between, whose contents go unnamed.")   \
    X(TEXT, shared_types,                                                                    \
      "nfs nfs4 lustre gpfs beegfs ceph cifs smb3 panfs wekafs pvfs2 dvs afs gfs2 ocfs2 9p " \
      "virtiofs fuse squashfs erofs",                                                        \
      "File system types on which one path is one file on every node.")
