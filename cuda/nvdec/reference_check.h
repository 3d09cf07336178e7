#pragma once

#include <optional>

#include "cuda/nvdec/nvdec_api.h"

namespace skysift::cuda {

/// Notices a picture that is built on one that never came. The driver's parser puts another in its place,
/// and the engine then reports no error.
class ReferenceCheck {
 public:
  /// Takes each picture in the order of decoding.
  bool lacks_reference(cudaVideoCodec codec, const CUVIDPICPARAMS& picture);
  /// The next picture need not follow on from the last.
  void restart() { last_reference_.reset(); }

 private:
  struct Reference {
    int frame_num;
    int surface;
  };

  bool follows_gap_in_h264(const CUVIDPICPARAMS& picture);

  std::optional<Reference> last_reference_;  ///< Of H.264.
};

}  // namespace skysift::cuda
