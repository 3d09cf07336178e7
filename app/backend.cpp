#include "app/backend.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "app/choose_card.h"
#include "pipeline/core/host_device.h"
#include "stages/cpu/cpu_kernels.h"

#ifdef SKYSIFT_WITH_CUDA
#include "cuda/cuda_backend.h"
#endif

namespace skysift {

std::string Backend::description() const {
  if (device->is_host()) {
    const std::string vectors = cpu_instruction_set();  // By Highway's name for them.
    return fmt::format("{} with {}", device->name(), vectors.starts_with("AVX3") ? "AVX-512" : vectors);
  }
  return fmt::format("{}; {}", device->name(),
                     hardware ? hardware->description() : "decoding in software, since " + hardware_absence);
}

Backend open_cpu_backend() {
  return {"cpu", make_host_device(), make_cpu_kernels(), nullptr, ""};
}

Backend open_cuda_backend() {
#ifdef SKYSIFT_WITH_CUDA
  Backend backend{"cuda", make_cuda_device(), make_cuda_kernels(), nullptr, ""};
  try {
    backend.hardware = make_nvdec();
  } catch (const Error& error) {
    backend.hardware_absence = error.what();
  }
  return backend;
#else
  throw Error(
      "this build has no CUDA back end; use the GPU image, or install the CUDA Toolkit and build again");
#endif
}

Backend open_backend(const std::string& choice, std::optional<int> card) {
  const std::string option = card ? fmt::format("--device {}", *card) : "--backend cuda";
  if (card) {
    if (choice == "cpu") {
      throw UsageError(option + ": it picks a GPU, and --backend cpu uses none");
    }
    choose_card(*card);
  }
  std::string no_gpu;
  if (choice != "cpu") {
    try {
      Backend backend = open_cuda_backend();
      spdlog::info("Back end cuda{}: {}", card ? fmt::format(", device {}", *card) : "",
                   backend.description());
      return backend;
    } catch (const Error& error) {
      if (choice == "cuda" || card) {
        throw UsageError(fmt::format("{}: {}", option, error.what()));
      }
      no_gpu = fmt::format(" (no GPU: {})", error.what());
    }
  }
  Backend backend = open_cpu_backend();
  spdlog::info("Back end cpu: {}{}", backend.description(), no_gpu);
  return backend;
}

}  // namespace skysift
