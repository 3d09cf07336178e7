#include "pipeline/sinks/zeromq/backlog.h"

#include <memory>
#include <span>
#include <utility>

namespace skysift {
namespace {

using Owner = std::shared_ptr<const void>;

zmq::message_t shared_part(std::span<const std::byte> bytes, const Owner& owner) {
  if (bytes.empty()) {
    return {};
  }
  const auto release = [](void* /*data*/, void* share) { delete static_cast<Owner*>(share); };
  return {const_cast<std::byte*>(bytes.data()), bytes.size(), release, new Owner(owner)};
}

}  // namespace

/// Counts as backlog while it lives. It is mostly destroyed in libzmq's I/O thread.
class Backlog::Loan {
 public:
  Loan(std::shared_ptr<Ledger> ledger, WireMessage message)
      : ledger_(std::move(ledger)), message_(std::move(message)) {
    const std::lock_guard lock(ledger_->mutex);
    ++ledger_->out.messages;
    ledger_->out.bytes += message_.bytes();
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    const std::lock_guard lock(ledger_->mutex);
    --ledger_->out.messages;
    ledger_->out.bytes -= message_.bytes();
    ledger_->shrunk.notify_one();
  }

  [[nodiscard]] const WireMessage& message() const { return message_; }

 private:
  std::shared_ptr<Ledger> ledger_;
  WireMessage message_;
};

std::vector<zmq::message_t> Backlog::lend(WireMessage message) {
  const auto loan = std::make_shared<const Loan>(ledger_, std::move(message));
  std::vector<zmq::message_t> parts;
  parts.push_back(shared_part(std::as_bytes(std::span(loan->message().topic)), loan));
  parts.push_back(shared_part(std::as_bytes(std::span(loan->message().header)), loan));
  for (const auto array : loan->message().arrays) {
    parts.push_back(shared_part(array, loan));
  }
  return parts;
}

bool Backlog::is_within(Amount limit) const {
  const std::lock_guard lock(ledger_->mutex);
  return ledger_->is_within(limit);
}

void Backlog::wait_until_within(Amount limit, std::chrono::milliseconds timeout) const {
  std::unique_lock lock(ledger_->mutex);
  ledger_->shrunk.wait_for(lock, timeout, [&] { return ledger_->is_within(limit); });
}

}  // namespace skysift
