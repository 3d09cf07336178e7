#include "app/signals.h"

#include <spdlog/spdlog.h>

#include <csignal>
#include <cstdlib>
#include <thread>

namespace skysift {

std::stop_source stop_on_signal() {
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit then shows as a failed write.

  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  std::stop_source stop;
  std::thread([signals, stop = stop]() mutable {
    int received = 0;
    sigwait(&signals, &received);
    spdlog::info("Stopping");
    stop.request_stop();
    sigwait(&signals, &received);
    std::_Exit(128 + received);
  }).detach();
  return stop;
}

}  // namespace skysift
