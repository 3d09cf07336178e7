#pragma once

#include <optional>
#include <vector>

#include "pipeline/sources/libav/demuxer.h"
#include "pipeline/sources/video/nal_units.h"
#include "pipeline/sources/video/parameter_sets.h"

namespace skysift {

/// A run of packets in Annex B form. The pictures of all pieces, in order, are those of the stream.
struct Piece {
  std::vector<av::Owned<AVPacket>> packets;
  bool opens = false;   ///< It needs nothing from the piece before.
  bool closes = false;  ///< The next piece needs nothing from it.
};

/// Cuts an H.264 or HEVC stream at its key frames, so that several sessions can decode it at once.
///
/// Each piece that opens begins with all parameter sets seen so far. At an open GOP of HEVC, the leading
/// pictures stay with the earlier piece, which borrows the key frame. H.264 is cut at IDR pictures only,
/// since its other key frames do not promise exact pictures.
class PieceCutter {
 public:
  explicit PieceCutter(Demuxer& demuxer);

  /// Nothing at the end.
  std::optional<Piece> next();

 private:
  struct Unit {
    av::Owned<AVPacket> packet;
    PictureRole role;
  };

  std::optional<Unit> read_unit();
  std::optional<Unit> take_unit();
  void cut_before(Unit start, Piece& piece);

  Demuxer& demuxer_;
  bool is_hevc_;
  ParameterSets parameter_sets_;
  std::optional<Unit> peeked_;
  Piece upcoming_;
  bool at_start_ = true;
  bool drop_straddling_ = true;  ///< Those of the stream's first key frame refer to pictures that it lacks.
};

}  // namespace skysift
