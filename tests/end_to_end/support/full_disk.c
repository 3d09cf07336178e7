// Preloaded, it shows every disk as one of 1 TB, with 4 GB free while the file $FULL_WHILE exists, and else 6
// GB.

#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

int statvfs(const char* path, struct statvfs* disk) {
  (void)path;
  const fsblkcnt_t free_blocks = access(getenv("FULL_WHILE"), F_OK) == 0 ? 4000 : 6000;
  *disk = (struct statvfs){
      .f_frsize = 1000000, .f_blocks = 1000000, .f_bfree = free_blocks, .f_bavail = free_blocks};
  return 0;
}
