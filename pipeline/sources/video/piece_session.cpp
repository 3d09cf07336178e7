#include "pipeline/sources/video/piece_session.h"

#include <utility>

namespace skysift {
namespace {

/// The pictures that lead an open GOP cannot be decoded from its key frame, and belong to the piece before.
/// So word of damage is passed over, as long as that key frame is the first picture to come out.
class LeadInFilter {
 public:
  LeadInFilter(std::optional<std::int64_t> key, const DecodedHandler& handle) : key_(key), handle_(handle) {}

  void take(Decoded decoded) {
    if (key_ && !decoded.picture && decoded.timestamp < key_) {
      return;
    }
    if (decoded.picture && decoded.timestamp == key_) {
      key_.reset();
    } else if (decoded.picture) {
      finish();
    }
    handle_(std::move(decoded));
  }

  void finish() {
    if (std::exchange(key_, std::nullopt)) {
      handle_({});
    }
  }

 private:
  std::optional<std::int64_t> key_;  ///< Its timestamp, until it has come out.
  const DecodedHandler& handle_;
};

}  // namespace

void PieceSession::decode(const Piece& piece, const DecodedHandler& handle) {
  int given = 0;
  const DecodedHandler count = [&](Decoded decoded) {
    ++given;
    handle(std::move(decoded));
  };
  if (choice_.attempt(decoder_, [&](Decoder& /*decoder*/) { send(piece, count); })) {
    return;
  }
  if (!piece.opens) {
    handle({});  // The pictures that the rest of this GOP is built on went with the hardware's session.
    given = 0;
  }
  send(piece, [&](Decoded decoded) {
    if (--given < 0) {
      handle(std::move(decoded));
    }
  });
}

void PieceSession::send(const Piece& piece, const DecodedHandler& handle) {
  LeadInFilter filter(piece.led_key, handle);
  const DecodedHandler take = std::bind_front(&LeadInFilter::take, &filter);
  for (const av::Owned<AVPacket>& packet : piece.packets) {
    decoder_->send(*packet, take);
    if (on_ready_) {
      std::exchange(on_ready_, nullptr)();
    }
  }
  if (piece.closes) {
    decoder_->drain(take);
  }
  filter.finish();
}

}  // namespace skysift
