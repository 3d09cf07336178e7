#pragma once

#include <concepts>
#include <functional>
#include <typeindex>
#include <unordered_map>

#include "pipeline/core/device.h"

namespace skysift {

/// An operation that computes each output pixel on its own. Both back ends launch it as it stands.
/// Any other operation has a kernel written for each.
template <class Op>
concept Pointwise = requires(const Op op) {
  *op.out.row(0, 0) = op(/*x=*/0, /*y=*/0, /*frame=*/0);
};

/// A back end's kernels, by the type of operation. An operation is a plain struct of views and parameters.
class Kernels {
 public:
  template <class Op>
  void add(void (*kernel)(const Op&, int frames, Queue&)) {
    table_[typeid(Op)] = [kernel](const void* op, int frames, Queue& queue) {
      kernel(*static_cast<const Op*>(op), frames, queue);
    };
  }

  template <class Op>
  void launch(const Op& op, int frames, Queue& queue) const {
    table_.at(typeid(Op))(&op, frames, queue);
  }

 private:
  std::unordered_map<std::type_index, std::function<void(const void*, int, Queue&)>> table_;
};

}  // namespace skysift
