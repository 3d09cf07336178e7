#include <spdlog/spdlog.h>

#include "app/command_line.h"
#include "app/log/console.h"
#include "pipeline/core/error.h"

int main(int argc, char** argv) {
  try {
    skysift::set_up_log();
    return skysift::run_command_line(argc, argv);
  } catch (const skysift::UsageError& error) {
    spdlog::error("{}", error.what());
    return skysift::kUsageFailure;
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
    return skysift::kInputFailure;
  }
}
