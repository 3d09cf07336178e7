#include "pipeline/run/result_copier.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "pipeline/core/host_device.h"
#include "pipeline/threads/in_parallel.h"

namespace skysift {
namespace {

constexpr std::size_t kIdleStorageBytes = std::size_t{64} << 20;
/// Less is not worth a thread.
constexpr std::size_t kPartBytes = std::size_t{4} << 20;

}  // namespace

ResultCopier::ResultCopier() : host_(make_host_device()), storage_(*host_, kIdleStorageBytes) {}

std::shared_ptr<Message> ResultCopier::add(const PortData& results, int frame) {
  const Port& port = *results.port;
  Buffer storage = storage_.take(port.bytes());
  auto message = std::make_shared<Message>();
  for (std::size_t index = 0; index < port.arrays().size(); ++index) {
    ArraySpec spec = port.arrays()[index];
    if (port.is_list(index)) {
      spec.shape[0] = *results.length()[frame];
    }
    const std::byte* from = results.array<std::byte>(index)[frame];
    const std::span<std::byte> to(storage.get() + port.offset(index), spec.bytes());
    for (std::size_t offset = 0; offset < to.size(); offset += kPartBytes) {
      parts_.push_back({from + offset, to.subspan(offset, std::min(kPartBytes, to.size() - offset))});
    }
    bytes_ += to.size();
    message->arrays.push_back({std::move(spec), to});
  }
  message->storage = std::move(storage);
  return message;
}

void ResultCopier::copy_all() {
  static const int most_threads = std::clamp(available_cores() / 3, 1, 6);
  const int threads = std::min(static_cast<int>(divide_up(bytes_, kPartBytes)), most_threads);
  in_parallel(static_cast<int>(parts_.size()), threads, [&](int index, int /*thread*/) {
    const Part& part = parts_[index];
    std::memcpy(part.to.data(), part.from, part.to.size());
  });
  parts_.clear();
  bytes_ = 0;
}

}  // namespace skysift
