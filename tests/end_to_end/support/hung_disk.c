// Preloaded, it makes fsync hang, as a lost network mount does, on files whose names hold $HUNG_NAME and
// for as long as the file $HUNG_WHILE exists.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int descriptor) {
  char link[64];
  char path[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, getenv("HUNG_NAME"))) {
    while (access(getenv("HUNG_WHILE"), F_OK) == 0) {
      usleep(10000);
    }
  }
  return (int)syscall(SYS_fsync, descriptor);
}
