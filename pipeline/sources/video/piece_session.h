#pragma once

#include <functional>
#include <memory>

#include "pipeline/sources/video/decoder_choice.h"
#include "pipeline/sources/video/piece_cutter.h"

namespace skysift {

/// Decodes one piece after another, and goes on in software if the hardware refuses.
class PieceSession {
 public:
  /// `on_ready` is called once, when the decoder has been set up and has taken its first packet.
  PieceSession(DecoderChoice& choice, std::function<void()> on_ready)
      : choice_(choice), on_ready_(std::move(on_ready)) {}

  /// A piece that does not open must follow the one that it continues.
  void decode(const Piece& piece, const DecodedHandler& handle);

 private:
  void send(const Piece& piece, const DecodedHandler& handle);

  DecoderChoice& choice_;
  std::function<void()> on_ready_;
  std::unique_ptr<Decoder> decoder_;
};

}  // namespace skysift
